package spool

import (
	"reflect"
	"unsafe"
)

// A layout lists the fields of one type as they lie in memory, with nested structs and arrays spelled out. An event has
// some sixty fields, most of them zero. To ask package reflect about each would take as long as decoding its JSON.
type layout struct {
	number int // Among the layouts of a schema.
	typ    reflect.Type
	size   uintptr
	fields []field
}

// A field is a number, a string, a pointer, a slice or a map.
type field struct {
	offset  uintptr
	kind    fieldKind
	typ     reflect.Type
	key     *layout // Of a map.
	element *layout // Of a pointer, a slice or a map.
}

// A fieldKind says how a field is stored. Flags, integers and floats are all just so many bits.
type fieldKind uint8

const (
	bits8 fieldKind = iota
	bits16
	bits32
	bits64
	text
	pointer
	slice
	dictionary
)

// A schema has the layouts of a type, which comes first, and of all types that it refers to.
type schema []*layout

func newSchema(t reflect.Type) schema {
	var s schema
	s.layoutOf(t)
	return s
}

func (s *schema) layoutOf(t reflect.Type) *layout {
	for _, known := range *s {
		if known.typ == t {
			return known
		}
	}
	l := &layout{number: len(*s), typ: t, size: t.Size()}
	*s = append(*s, l) // A field may lead back to it.
	s.addFields(l, t, 0)
	return l
}

// addFields adds to a layout a value of some type at some offset.
func (s *schema) addFields(l *layout, t reflect.Type, offset uintptr) {
	f := field{offset: offset, typ: t}
	switch t.Kind() {
	case reflect.Struct:
		for member := range t.Fields() {
			s.addFields(l, member.Type, offset+member.Offset)
		}
		return
	case reflect.Array:
		for i := range uintptr(t.Len()) {
			s.addFields(l, t.Elem(), offset+i*t.Elem().Size())
		}
		return
	case reflect.Bool, reflect.Float32, reflect.Float64,
		reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64,
		reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		f.kind = map[uintptr]fieldKind{1: bits8, 2: bits16, 4: bits32, 8: bits64}[t.Size()]
	case reflect.String:
		f.kind = text
	case reflect.Pointer:
		f.kind = pointer
		f.element = s.layoutOf(t.Elem())
	case reflect.Slice:
		f.kind = slice
		f.element = s.layoutOf(t.Elem())
	case reflect.Map:
		f.kind = dictionary
		f.key = s.layoutOf(t.Key())
		f.element = s.layoutOf(t.Elem())
	default:
		panic("spool: " + t.String() + " is not plain data")
	}
	l.fields = append(l.fields, f)
}

// at returns the address of one value in an array.
func (l *layout) at(array unsafe.Pointer, index int) unsafe.Pointer {
	return unsafe.Add(array, uintptr(index)*l.size)
}

// A sliceHeader is a slice of any type, as Go keeps it.
type sliceHeader struct {
	array    unsafe.Pointer
	length   int
	capacity int
}
