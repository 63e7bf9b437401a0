// Package spool keeps values that would take too much memory as they are. It encodes them compactly, and moves them
// to a temporary file once there are many.
package spool

import (
	"errors"
	"fmt"
	"os"
	"reflect"
	"sync"
	"unsafe"
)

// maxHeldBytes is how much of a spool stays in memory. A small spool never needs a file.
const maxHeldBytes = 4 << 20

// A Spool holds values of one type, which must be plain data: numbers, strings, and slices, arrays, maps, pointers and
// structs of those, with no cycles. The zero value is empty and ready for use, and the methods may be called from
// several goroutines at once.
type Spool[T any] struct {
	mutex     sync.Mutex
	schema    schema   // It is set by the first Add.
	room      []byte   // For the value that is being added.
	held      []byte   // The first values.
	file      *os.File // The others. It is nil until there are any.
	fileBytes int64
}

// A Key finds a value in its spool.
type Key struct {
	inFile bool
	offset int64
	bytes  int
}

// Add stores a copy of a value.
func (s *Spool[T]) Add(value *T) (Key, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.schema == nil {
		s.schema = newSchema(reflect.TypeFor[T]())
	}
	encoded := s.schema.encode(s.room[:0], unsafe.Pointer(value))
	s.room = encoded
	if len(s.held)+len(encoded) <= maxHeldBytes {
		key := Key{offset: int64(len(s.held)), bytes: len(encoded)}
		s.held = append(s.held, encoded...)
		return key, nil
	}
	key := Key{inFile: true, offset: s.fileBytes, bytes: len(encoded)}
	if err := s.appendToFile(encoded); err != nil {
		return Key{}, fmt.Errorf("cannot write a temporary file (TMPDIR names another folder): %w", err)
	}
	return key, nil
}

func (s *Spool[T]) appendToFile(encoded []byte) error {
	if s.file == nil {
		file, err := os.CreateTemp("", "usmsim-spool")
		if err != nil {
			return err
		}
		// With no name, the file goes with the process however that ends. Windows refuses this, and waits for Close.
		_ = os.Remove(file.Name())
		s.file = file
	}
	if _, err := s.file.WriteAt(encoded, s.fileBytes); err != nil {
		return err
	}
	s.fileBytes += int64(len(encoded))
	return nil
}

// Get returns a new copy of a stored value.
func (s *Spool[T]) Get(key Key) (*T, error) {
	s.mutex.Lock()
	held := s.held
	file := s.file
	s.mutex.Unlock()

	var encoded []byte
	if key.inFile {
		encoded = make([]byte, key.bytes)
		if _, err := file.ReadAt(encoded, key.offset); err != nil {
			return nil, fmt.Errorf("cannot read a temporary file: %w", err)
		}
	} else {
		encoded = held[key.offset:][:key.bytes]
	}
	value := new(T)
	s.schema.decode(encoded, unsafe.Pointer(value))
	return value, nil
}

// Close empties the spool and removes its file. It must not be called while another method runs.
func (s *Spool[T]) Close() error {
	file := s.file
	*s = Spool[T]{}
	if file == nil {
		return nil
	}
	closeErr := file.Close()
	if err := os.Remove(file.Name()); !errors.Is(err, os.ErrNotExist) {
		return errors.Join(closeErr, err)
	}
	return closeErr
}
