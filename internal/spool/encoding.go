package spool

// This file is the encoding, which only the process that wrote it reads. It is not encoding/gob because a copy must be
// exact: gob turns a pointer to zero, such as an event's stream 0, into nil, and an empty list too.
//
//	the whole     the value; then for each layout, in 8 bytes, how many of its values lie behind pointers and in slices
//	value         for each field that is not zero, its number from 1 and its content; then 0
//	number        its bits, as a varint
//	string        the number, from 1, of an earlier equal string; or 0, the length and the bytes
//	pointer       the value
//	slice, map    the length, and the values

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

type encoder struct {
	out     []byte
	strings map[string]uint64 // The number of each string that has been written.
	counts  []uint64          // By layout.
}

// encode appends the value of the schema's type that lies at some address.
func (s schema) encode(out []byte, value unsafe.Pointer) []byte {
	e := encoder{out: out, strings: map[string]uint64{}, counts: make([]uint64, len(s))}
	e.writeValue(s[0], value)
	for _, count := range e.counts {
		e.out = binary.LittleEndian.AppendUint64(e.out, count)
	}
	return e.out
}

func (e *encoder) write(number uint64) { e.out = binary.AppendUvarint(e.out, number) }

func (e *encoder) writeValue(l *layout, value unsafe.Pointer) {
	for i := range l.fields {
		f := &l.fields[i]
		address := unsafe.Add(value, f.offset)
		if bits := f.kind.bitsAt(address); bits != 0 {
			e.write(uint64(i + 1))
			e.writeField(f, address, bits)
		}
	}
	e.write(0)
}

// bitsAt returns the bits of a number. For other fields it returns something that is 0 only for their zero value.
func (k fieldKind) bitsAt(address unsafe.Pointer) uint64 {
	switch k {
	case bits64:
		return *(*uint64)(address)
	case text:
		return uint64(len(*(*string)(address)))
	case bits8:
		return uint64(*(*uint8)(address))
	case bits16:
		return uint64(*(*uint16)(address))
	case bits32:
		return uint64(*(*uint32)(address))
	default:
		return uint64(uintptr(*(*unsafe.Pointer)(address))) // Slices and maps begin with a pointer.
	}
}

func (e *encoder) writeField(f *field, address unsafe.Pointer, bits uint64) {
	switch f.kind {
	case text:
		e.writeString(*(*string)(address))
	case pointer:
		e.writeArray(f.element, *(*unsafe.Pointer)(address), 1)
	case slice:
		header := (*sliceHeader)(address)
		e.write(uint64(header.length))
		e.writeArray(f.element, header.array, header.length)
	case dictionary:
		e.writeMap(f, reflect.NewAt(f.typ, address).Elem())
	default:
		e.write(bits)
	}
}

func (e *encoder) writeString(s string) {
	number := e.strings[s]
	e.write(number)
	if number == 0 {
		e.strings[s] = uint64(len(e.strings) + 1)
		e.write(uint64(len(s)))
		e.out = append(e.out, s...)
	}
}

func (e *encoder) writeArray(l *layout, array unsafe.Pointer, length int) {
	e.counts[l.number] += uint64(length)
	for i := range length {
		e.writeValue(l, l.at(array, i))
	}
}

func (e *encoder) writeMap(f *field, m reflect.Value) {
	e.write(uint64(m.Len()))
	key := reflect.New(f.key.typ)
	element := reflect.New(f.element.typ)
	for entry := m.MapRange(); entry.Next(); {
		key.Elem().SetIterKey(entry)
		element.Elem().SetIterValue(entry)
		e.writeValue(f.key, key.UnsafePointer())
		e.writeValue(f.element, element.UnsafePointer())
	}
}

type decoder struct {
	in      []byte
	offset  int
	strings []string // Those that have been read.
	arenas  []arena  // By layout.
}

// An arena is one allocation for all values of a layout that lie behind pointers and in slices.
type arena struct {
	array unsafe.Pointer
	used  int
}

// decode takes the address of a zero value of the schema's type, and fills it.
func (s schema) decode(encoded []byte, value unsafe.Pointer) {
	d := decoder{in: encoded, arenas: make([]arena, len(s))}
	counts := encoded[len(encoded)-8*len(s):]
	for i, l := range s {
		count := int(binary.LittleEndian.Uint64(counts[8*i:]))
		d.arenas[i].array = reflect.MakeSlice(reflect.SliceOf(l.typ), count, count).UnsafePointer()
	}
	d.readValue(s[0], value)
}

func (d *decoder) read() uint64 {
	var number uint64
	for shift := uint(0); ; shift += 7 {
		next := d.in[d.offset]
		d.offset++
		number |= uint64(next&0x7f) << (shift & 63)
		if next < 0x80 {
			return number
		}
	}
}

func (d *decoder) readValue(l *layout, value unsafe.Pointer) {
	for number := d.read(); number != 0; number = d.read() {
		f := &l.fields[number-1]
		address := unsafe.Add(value, f.offset)
		switch f.kind {
		case bits8:
			*(*uint8)(address) = uint8(d.read())
		case bits16:
			*(*uint16)(address) = uint16(d.read())
		case bits32:
			*(*uint32)(address) = uint32(d.read())
		case bits64:
			*(*uint64)(address) = d.read()
		case text:
			*(*string)(address) = d.readString()
		case pointer:
			*(*unsafe.Pointer)(address) = d.readArray(f.element, 1)
		case slice:
			length := int(d.read())
			*(*sliceHeader)(address) = sliceHeader{array: d.readArray(f.element, length), length: length, capacity: length}
		case dictionary:
			reflect.NewAt(f.typ, address).Elem().Set(d.readMap(f))
		}
	}
}

func (d *decoder) readString() string {
	number := d.read()
	if number != 0 {
		return d.strings[number-1]
	}
	length := int(d.read())
	s := string(d.in[d.offset:][:length])
	d.offset += length
	d.strings = append(d.strings, s)
	return s
}

func (d *decoder) readArray(l *layout, length int) unsafe.Pointer {
	a := &d.arenas[l.number]
	if length == 0 {
		return a.array // Go allows no pointer past the end of an allocation.
	}
	array := l.at(a.array, a.used)
	a.used += length
	for i := range length {
		d.readValue(l, l.at(array, i))
	}
	return array
}

func (d *decoder) readMap(f *field) reflect.Value {
	length := int(d.read())
	m := reflect.MakeMapWithSize(f.typ, length)
	for range length {
		key := reflect.New(f.key.typ)
		d.readValue(f.key, key.UnsafePointer())
		element := reflect.New(f.element.typ)
		d.readValue(f.element, element.UnsafePointer())
		m.SetMapIndex(key.Elem(), element.Elem())
	}
	return m
}
