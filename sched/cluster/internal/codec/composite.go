package codec

import (
	"fmt"
	"reflect"

	"github.com/spindle/spindle/internal/measure/wire"
)

// padding stands for a value that has nothing to send.
var padding = coder{
	func(to []byte, _ reflect.Value, _ int) []byte { return append(to, 0) },
	func(in *wire.Reader, _ reflect.Value, _ int) { in.Byte() },
}

func leftOut(f reflect.StructField) bool { return f.Name == "_" || f.Tag.Get("cbor") == "-" }

func (known coders) structure(t reflect.Type) coder {
	type field struct {
		index int
		*coder
	}
	var fields []field
	for f := range t.Fields() {
		what := fmt.Sprintf("field %s of %v", f.Name, t)
		switch {
		case leftOut(f):
			continue
		case !f.IsExported() && (!f.Anonymous || f.Type.Kind() != reflect.Struct || marshalsItself(f.Type)):
			refuseOn(fmt.Errorf("%s is not exported; export it, tag it `cbor:\"-\"` to leave it out, "+
				"or give the type MarshalBinary and UnmarshalBinary, and embed no other that has them", what))
		}
		fields = append(fields, field{f.Index[0], known.of(f.Type, what)})
	}
	if fields == nil {
		return padding
	}
	return coder{
		func(to []byte, v reflect.Value, depth int) []byte {
			for _, f := range fields {
				to = f.write(to, v.Field(f.index), depth)
			}
			return to
		},
		func(in *wire.Reader, v reflect.Value, depth int) {
			for _, f := range fields {
				f.read(in, v.Field(f.index), depth)
			}
		},
	}
}

// descend returns the depth behind a pointer, a slice or a map.
func descend(depth int, written []byte) int {
	switch {
	case depth == MaxDepth:
		refuseOn(errTooDeep)
	case len(written) > maxBytes:
		refuseOn(errTooLong)
	}
	return depth + 1
}

func pointer(target *coder) coder {
	return coder{
		func(to []byte, v reflect.Value, depth int) []byte {
			if to = appendBool(to, !v.IsNil()); v.IsNil() {
				return to
			}
			return target.write(to, v.Elem(), descend(depth, to))
		},
		func(in *wire.Reader, v reflect.Value, depth int) {
			if in.Byte() != 0 {
				v.Set(reflect.New(v.Type().Elem()))
				target.read(in, v.Elem(), descend(depth, nil))
			}
		},
	}
}

// elements codes those of an array, or of a slice that has its length already.
func (known coders) elements(t reflect.Type, what string) coder {
	element := known.of(t.Elem(), what)
	switch {
	case t.Kind() == reflect.Array && t.Len() == 0:
		return padding
	case t.Elem() == reflect.TypeFor[byte]():
		return coder{
			func(to []byte, v reflect.Value, _ int) []byte { return append(to, v.Bytes()...) },
			func(in *wire.Reader, v reflect.Value, _ int) { copy(v.Bytes(), in.Bytes(v.Len())) },
		}
	}
	return coder{
		func(to []byte, v reflect.Value, depth int) []byte {
			for i := range v.Len() {
				to = element.write(to, v.Index(i), depth)
			}
			return to
		},
		func(in *wire.Reader, v reflect.Value, depth int) {
			for i := range v.Len() {
				element.read(in, v.Index(i), depth)
			}
		},
	}
}

// appendLength writes 0 for nil, so that an empty slice or map stays apart from it.
func appendLength(to []byte, v reflect.Value) []byte {
	if v.IsNil() {
		return append(to, 0)
	}
	return wire.AppendInt(to, v.Len()+1)
}

// readLength returns -1 for nil.
func readLength(in *wire.Reader) int {
	n := in.Int() - 1
	if n > in.Len() {
		refuseOn(errLength)
	}
	return n
}

func slice(elements coder) coder {
	return coder{
		func(to []byte, v reflect.Value, depth int) []byte {
			if to = appendLength(to, v); v.Len() == 0 {
				return to
			}
			return elements.write(to, v, descend(depth, to))
		},
		func(in *wire.Reader, v reflect.Value, depth int) {
			switch n := readLength(in); {
			case n == 0:
				v.Set(reflect.MakeSlice(v.Type(), 0, 0))
			case n > 0:
				v.Grow(n)
				v.SetLen(n)
				elements.read(in, v, descend(depth, nil))
			}
		},
	}
}

func mapping(t reflect.Type, key, element *coder) coder {
	checkKeys := !copiesEqual(t.Key())
	return coder{
		func(to []byte, v reflect.Value, depth int) []byte {
			if to = appendLength(to, v); v.Len() == 0 {
				return to
			}
			depth = descend(depth, to)
			k, e := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			for entry := v.MapRange(); entry.Next(); {
				k.SetIterKey(entry)
				e.SetIterValue(entry)
				start := len(to)
				if to = key.write(to, k, depth); checkKeys {
					checkKey(key, k, to[start:])
				}
				to = element.write(to, e, depth)
			}
			return to
		},
		func(in *wire.Reader, v reflect.Value, depth int) {
			n := readLength(in)
			if n < 0 {
				return
			}
			v.Set(reflect.MakeMapWithSize(t, n))
			k, e := reflect.New(t.Key()).Elem(), reflect.New(t.Elem()).Elem()
			for range n {
				key.read(in, k, descend(depth, nil))
				element.read(in, e, depth+1)
				v.SetMapIndex(k, e)
				k.SetZero()
				e.SetZero()
			}
		},
	}
}

// copiesEqual reports whether == holds between every value of a key's type and what arrives of it.
func copiesEqual(t reflect.Type) bool {
	switch {
	case hasMethods(t), t.Kind() == reflect.Pointer:
		return false
	case t.Kind() == reflect.Array:
		return copiesEqual(t.Elem())
	case t.Kind() == reflect.Struct:
		for f := range t.Fields() {
			if leftOut(f) || !copiesEqual(f.Type) {
				return false
			}
		}
	}
	return true
}

// checkKey refuses a key that would no longer find its entry, and might replace another's.
func checkKey(c *coder, key reflect.Value, encoded []byte) {
	arrived := reflect.New(key.Type()).Elem()
	if c.read(wire.Read(encoded), arrived, 0); !arrived.Equal(key) {
		refuseOn(fmt.Errorf("a copy of the map key %.80q would not be == to it; keep pointers out of keys, and give times in UTC", fmt.Sprint(key)))
	}
}
