package codec

import (
	"encoding"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/spindle/spindle/internal/measure/wire"
)

// Limits of a value.
const (
	MaxDepth = 10_000  // of pointers, slices and maps inside each other
	maxBytes = 1 << 30 // ends the walk of pointers that share their targets many times over
)

var (
	errTooDeep = fmt.Errorf("the value holds a cycle, or nests more than %d deep", MaxDepth)
	errTooLong = errors.New("the value holds a cycle, or takes more than 1 GiB")
)

// A coder writes and reads addressable values of one type. Each takes a byte or more, so
// a length can be checked against the data that is there. read is given a zero value.
//
// Both fail by panicking with a [refusal], which [survive] returns.
type coder struct {
	write func(to []byte, v reflect.Value, depth int) []byte
	read  func(in *wire.Reader, v reflect.Value, depth int)
}

type refusal struct{ error }

func refuseOn(err error) {
	if err != nil {
		panic(refusal{err})
	}
}

// survive also catches the panic of a type's own method, for the caller may be no task.
func survive(err *error) {
	switch value := recover().(type) {
	case nil:
	case refusal:
		*err = value.error
	default:
		*err = fmt.Errorf("panic: %v", value)
	}
}

// general returns the codec of any type that can be sent.
func general[T any]() (_ *Codec[T], err error) {
	defer survive(&err)
	c := coders{}.of(reflect.TypeFor[T](), "it")
	return &Codec[T]{
		func(to []byte, value T) (_ []byte, err error) {
			defer survive(&err)
			return c.write(to, reflect.ValueOf(&value).Elem(), 0), nil
		},
		func(data []byte) (value T, err error) {
			defer survive(&err)
			in := wire.Read(data)
			if c.read(in, reflect.ValueOf(&value).Elem(), 0); !in.OK() || in.More() {
				err = errLength
			}
			return value, err
		},
	}, nil
}

// coders holds a coder from before it is filled in, so that a recursive type finds its own.
type coders map[reflect.Type]*coder

// of returns the coder of a type, of which a refusal speaks as what.
func (known coders) of(t reflect.Type, what string) *coder {
	if known[t] == nil {
		c := new(coder)
		known[t] = c
		*c = known.compile(t, what)
	}
	return known[t]
}

func (known coders) compile(t reflect.Type, what string) coder {
	switch t {
	case reflect.TypeFor[time.Time]():
		return timeCoder
	case reflect.TypeFor[big.Int](), reflect.TypeFor[big.Rat](), reflect.TypeFor[big.Float]():
		return byMethods(bigNumber.GobEncode, bigNumber.GobDecode)
	}
	if marshalsItself(t) {
		if has[encoding.BinaryMarshaler](t) != has[encoding.BinaryUnmarshaler](t) {
			refuseOn(fmt.Errorf("%v has a method to marshal or to unmarshal it, but not both", t))
		}
		return byMethods(encoding.BinaryMarshaler.MarshalBinary, encoding.BinaryUnmarshaler.UnmarshalBinary)
	}
	switch t.Kind() {
	case reflect.Struct:
		return known.structure(t)
	case reflect.Pointer:
		return pointer(known.of(t.Elem(), what))
	case reflect.Array:
		return known.elements(t, what)
	case reflect.Slice:
		return slice(known.elements(t, what))
	case reflect.Map:
		if t.Key().Kind() == reflect.Pointer {
			refuseOn(fmt.Errorf("%s has a map whose keys are pointers", what))
		}
		return mapping(t, known.of(t.Key(), what), known.of(t.Elem(), what))
	case reflect.Interface:
		refuseOn(fmt.Errorf("%s has the interface %v, whose value would lose its type; use a concrete type", what, t))
	}
	c, ok := scalar(t)
	if !ok {
		refuseOn(fmt.Errorf("%s has a %v, which has no encoding", what, t))
	}
	return c
}

type bigNumber interface {
	GobEncode() ([]byte, error)
	GobDecode([]byte) error
}

func has[I any](t reflect.Type) bool {
	return t.Implements(reflect.TypeFor[I]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

func hasMethods(t reflect.Type) bool {
	return has[encoding.BinaryMarshaler](t) || has[encoding.BinaryUnmarshaler](t)
}

// marshalsItself is false for a struct that may owe its methods to one of its fields, as
// one that embeds a time.Time does. They would leave out the other fields.
func marshalsItself(t reflect.Type) bool {
	if t.Kind() == reflect.Pointer || t.Kind() == reflect.Interface || !hasMethods(t) {
		return false
	}
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && hasMethods(f.Type) {
				return t.NumField() == 1 && !f.IsExported() && marshalsItself(f.Type) // reflect cannot call that field's own
			}
		}
	}
	return true
}

func byMethods[M, U any](marshal func(M) ([]byte, error), unmarshal func(U, []byte) error) coder {
	return coder{
		func(to []byte, v reflect.Value, _ int) []byte {
			m, _ := reflect.TypeAssert[M](v.Addr())
			data, err := marshal(m)
			refuseOn(err)
			return wire.AppendBlock(to, data)
		},
		func(in *wire.Reader, v reflect.Value, _ int) {
			u, _ := reflect.TypeAssert[U](v.Addr())
			refuseOn(unmarshal(u, append([]byte{}, in.Block()...))) // a copy, for some keep it
		},
	}
}

func scalar(t reflect.Type) (_ coder, ok bool) {
	var write func([]byte, reflect.Value, int) []byte
	var read func(*wire.Reader, reflect.Value, int)
	switch zero := reflect.Zero(t); {
	case t.Kind() == reflect.Bool:
		write = func(to []byte, v reflect.Value, _ int) []byte { return appendBool(to, v.Bool()) }
		read = func(in *wire.Reader, v reflect.Value, _ int) { v.SetBool(in.Byte() != 0) }
	case t.Kind() == reflect.String:
		write = func(to []byte, v reflect.Value, _ int) []byte { return wire.AppendBlock(to, v.String()) }
		read = func(in *wire.Reader, v reflect.Value, _ int) { v.SetString(string(in.Block())) }
	case zero.CanInt():
		write = func(to []byte, v reflect.Value, _ int) []byte { return binary.AppendVarint(to, v.Int()) }
		read = func(in *wire.Reader, v reflect.Value, _ int) { v.SetInt(in.Signed()) }
	case zero.CanUint() && t.Kind() != reflect.Uintptr:
		write = func(to []byte, v reflect.Value, _ int) []byte { return binary.AppendUvarint(to, v.Uint()) }
		read = func(in *wire.Reader, v reflect.Value, _ int) { v.SetUint(in.Uint()) }
	case t.Kind() == reflect.Float64:
		write = func(to []byte, v reflect.Value, _ int) []byte {
			return binary.LittleEndian.AppendUint64(to, math.Float64bits(v.Float()))
		}
		read = func(in *wire.Reader, v reflect.Value, _ int) { v.SetFloat(math.Float64frombits(in.Fixed64())) }
	case t.Kind() == reflect.Float32:
		write = func(to []byte, v reflect.Value, _ int) []byte { return appendFloat32(to, *as[float32](v)) }
		read = func(in *wire.Reader, v reflect.Value, _ int) { *as[float32](v) = math.Float32frombits(in.Fixed32()) }
	case t.Kind() == reflect.Complex128:
		write = func(to []byte, v reflect.Value, _ int) []byte {
			to = binary.LittleEndian.AppendUint64(to, math.Float64bits(real(v.Complex())))
			return binary.LittleEndian.AppendUint64(to, math.Float64bits(imag(v.Complex())))
		}
		read = func(in *wire.Reader, v reflect.Value, _ int) {
			v.SetComplex(complex(math.Float64frombits(in.Fixed64()), math.Float64frombits(in.Fixed64())))
		}
	case t.Kind() == reflect.Complex64:
		write = func(to []byte, v reflect.Value, _ int) []byte {
			c := *as[complex64](v)
			return appendFloat32(appendFloat32(to, real(c)), imag(c))
		}
		read = func(in *wire.Reader, v reflect.Value, _ int) {
			*as[complex64](v) = complex(math.Float32frombits(in.Fixed32()), math.Float32frombits(in.Fixed32()))
		}
	}
	return coder{write, read}, write != nil
}

// as returns the address of a value whose underlying type is T. Value.Float would
// widen a float32, and so change the bits of some NaNs.
func as[T any](v reflect.Value) *T {
	p, ok := reflect.TypeAssert[*T](v.Addr())
	if !ok {
		p, _ = reflect.TypeAssert[*T](v.Addr().Convert(reflect.TypeFor[*T]()))
	}
	return p
}

func appendFloat32(to []byte, f float32) []byte {
	return binary.LittleEndian.AppendUint32(to, math.Float32bits(f))
}

func appendBool(to []byte, b bool) []byte {
	if b {
		return append(to, 1)
	}
	return append(to, 0)
}
