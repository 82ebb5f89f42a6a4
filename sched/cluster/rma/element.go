package rma

import (
	"encoding/binary"
	"math"
	"reflect"
)

// Number is what a window can hold.
type Number interface {
	~int | ~int8 | ~int16 | ~int32 | ~int64 | ~uint | ~uint8 | ~uint16 | ~uint32 | ~uint64 | ~float32 | ~float64
}

// An Op says what becomes of an element, given a value.
type Op uint8

// The operations. Integers wrap around, and Min and Max are Go's min and max.
const (
	Sum Op = iota + 1
	Product
	Min
	Max
	And // of bits, so like Or and Xor it is for integers only
	Or
	Xor
	Replace // by the value
	NoOp    // leaves the element as it is

	swapIfEqual // has two values: the expected and the new
)

// A format is how elements of a type cross over: their bits, low byte first.
type format[T Number] struct {
	width int // in bytes
	float bool
}

func formatOf[T Number]() format[T] {
	t := reflect.TypeFor[T]()
	return format[T]{int(t.Size()), t.Kind() == reflect.Float32 || t.Kind() == reflect.Float64}
}

func (f format[T]) allows(op Op) bool {
	return op >= Sum && op <= NoOp && (!f.float || op != And && op != Or && op != Xor)
}

func (f format[T]) bits(v T) uint64 {
	switch {
	case !f.float:
		return uint64(v)
	case f.width == 4:
		return uint64(math.Float32bits(float32(v)))
	}
	return math.Float64bits(float64(v))
}

func (f format[T]) append(to []byte, values ...T) []byte {
	for _, v := range values {
		to = binary.LittleEndian.AppendUint64(to, f.bits(v))[:len(to)+f.width]
	}
	return to
}

// at returns element i of encoded ones.
func (f format[T]) at(data []byte, i int) T {
	switch {
	case f.width == 1:
		return T(data[i])
	case f.width == 2:
		return T(binary.LittleEndian.Uint16(data[2*i:]))
	case f.width == 4 && f.float:
		return T(math.Float32frombits(binary.LittleEndian.Uint32(data[4*i:])))
	case f.width == 4:
		return T(binary.LittleEndian.Uint32(data[4*i:]))
	case f.float:
		return T(math.Float64frombits(binary.LittleEndian.Uint64(data[8*i:])))
	}
	return T(binary.LittleEndian.Uint64(data[8*i:]))
}

// update applies an operation with its encoded values.
func (f format[T]) update(elements []T, op Op, values []byte) {
	switch op {
	case NoOp:
	case swapIfEqual:
		if f.bits(elements[0]) == f.bits(f.at(values, 0)) {
			elements[0] = f.at(values, 1)
		}
	default:
		for i, old := range elements {
			elements[i] = combine(op, old, f.at(values, i))
		}
	}
}

func combine[T Number](op Op, old, v T) T {
	switch op {
	case Sum:
		return old + v
	case Product:
		return old * v
	case Min:
		return min(old, v)
	case Max:
		return max(old, v)
	case And:
		return T(uint64(old) & uint64(v))
	case Or:
		return T(uint64(old) | uint64(v))
	case Xor:
		return T(uint64(old) ^ uint64(v))
	}
	return v
}
