package codec

import (
	"cmp"
	"encoding"
	"fmt"
	"math/big"
	"reflect"
	"strings"

	"github.com/fxamacker/cbor/v2"
)

// A checker walks a type for what CBOR would drop or change without a word.
type checker struct {
	open      map[reflect.Type]bool // true while the walk is inside the type
	recursive bool
}

func check(t reflect.Type) (recursive bool, err error) {
	c := checker{open: map[reflect.Type]bool{}}
	if err := c.walk(t, "it"); err != nil {
		return false, fmt.Errorf("a %v cannot be sent: %w", t, err)
	}
	return c.recursive, nil
}

func isScalar(k reflect.Kind) bool {
	return k >= reflect.Bool && k <= reflect.Uint64 || k == reflect.Float32 || k == reflect.Float64 || k == reflect.String
}

func has[I any](t reflect.Type) bool { return reflect.PointerTo(t).Implements(reflect.TypeFor[I]()) }

func encodesItself(t reflect.Type) bool {
	return has[cbor.Marshaler](t) || has[encoding.BinaryMarshaler](t) || t == reflect.TypeFor[big.Int]()
}

func leftOut(f reflect.StructField) bool { return f.Name == "_" || f.Tag.Get("cbor") == "-" }

// walk checks a type, of which errors speak as what.
func (c *checker) walk(t reflect.Type, what string) error {
	if inside, seen := c.open[t]; seen {
		c.recursive = c.recursive || inside
		return nil
	}
	c.open[t] = true
	defer func() { c.open[t] = false }()

	kind := t.Kind()
	switch {
	case has[cbor.Marshaler](t) != has[cbor.Unmarshaler](t), has[encoding.BinaryMarshaler](t) != has[encoding.BinaryUnmarshaler](t):
		return fmt.Errorf("%v has a method to marshal or to unmarshal it, but not both", t)
	case encodesItself(t):
		return checkPromotion(t)
	case isScalar(kind):
		return nil
	case kind == reflect.Struct:
		return c.walkFields(t, map[string]bool{})
	case kind == reflect.Pointer && t.Elem().Kind() == reflect.Pointer:
		return fmt.Errorf("%s has a pointer to a pointer", what)
	case kind == reflect.Map:
		if t.Key().Kind() == reflect.Pointer {
			return fmt.Errorf("%s has a map whose keys are pointers", what)
		}
		return cmp.Or(c.walk(t.Key(), what), c.walk(t.Elem(), what))
	case kind == reflect.Pointer, kind == reflect.Slice, kind == reflect.Array:
		return c.walk(t.Elem(), what)
	case kind == reflect.Interface:
		return fmt.Errorf("%s has the interface %v, whose value would lose its type; use a concrete type", what, t)
	}
	return fmt.Errorf("%s has a %v, which has no encoding", what, t)
}

// checkPromotion refuses a struct that may owe its methods to one field of several,
// as one that embeds a time.Time does.
func checkPromotion(t reflect.Type) error {
	if t.Kind() != reflect.Struct || t.NumField() < 2 {
		return nil
	}
	for f := range t.Fields() {
		if f.Anonymous && encodesItself(pointee(f.Type)) {
			return fmt.Errorf("%v embeds %v, whose encoding would leave out the other fields; give that field a name", t, f.Type)
		}
	}
	return nil
}

func pointee(t reflect.Type) reflect.Type {
	if t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// walkFields checks a struct. The fields of those that it embeds share its names.
func (c *checker) walkFields(t reflect.Type, names map[string]bool) error {
	for f := range t.Fields() {
		what := fmt.Sprintf("field %s of %v", f.Name, t)
		tag := cmp.Or(f.Tag.Get("cbor"), f.Tag.Get("json"))
		tagName, _, _ := strings.Cut(tag, ",")
		name := cmp.Or(tagName, f.Name)
		var err error
		switch {
		case leftOut(f):
			continue
		case tag == "-":
			return fmt.Errorf("%s is tagged `json:\"-\"`; add `cbor:%q` to send it, or `cbor:\"-\"` to leave it out", what, f.Name)
		case !f.IsExported() && (!f.Anonymous || f.Type.Kind() != reflect.Struct):
			return fmt.Errorf("%s is not exported; export it, tag it `cbor:\"-\"` to leave it out, "+
				"or give the type MarshalBinary and UnmarshalBinary", what)
		case names[name]:
			return fmt.Errorf("%s has the name %q, which another field has too", what, name)
		case f.Anonymous && tagName == "" && pointee(f.Type).Kind() == reflect.Struct:
			names[name] = true
			err = c.walkFields(pointee(f.Type), names)
		default:
			names[name] = true
			err = c.walk(f.Type, what)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
