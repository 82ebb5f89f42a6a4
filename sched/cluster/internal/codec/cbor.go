package codec

import (
	"bytes"
	"fmt"
	"math"
	"reflect"
	"sync"

	"github.com/fxamacker/cbor/v2"
)

// MaxDepth is how deep the values of a recursive type may nest.
const MaxDepth = 10_000

var errTooDeep = fmt.Errorf("the value holds a cycle, or nests more than %d deep", MaxDepth)

// The options keep every value as it is, and lift the limits that are meant for
// strangers' data. The decoder still checks each length against the data that is there.
var (
	encoder = sync.OnceValues(cbor.EncOptions{
		Time: cbor.TimeRFC3339Nano, NaNConvert: cbor.NaNConvertNone, InfConvert: cbor.InfConvertNone,
	}.UserBufferEncMode)
	decoder = sync.OnceValues(cbor.DecOptions{
		MaxNestedLevels: math.MaxUint16, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
		UTF8: cbor.UTF8DecodeInvalid, FieldNameMatching: cbor.FieldNameMatchingCaseSensitive,
		ExtraReturnErrors: cbor.ExtraDecErrorUnknownField,
	}.DecMode)
)

func general[T any](recursive bool) *Codec[T] {
	return &Codec[T]{
		func(to []byte, value T) (_ []byte, err error) {
			defer survive(&err)
			mode, err := encoder()
			switch {
			case err != nil:
				return nil, err
			case recursive && tooDeep(reflect.ValueOf(&value).Elem(), MaxDepth):
				return nil, errTooDeep // the encoder would overflow the stack
			}
			buffer := bytes.NewBuffer(to)
			err = mode.MarshalToBuffer(&value, buffer)
			return buffer.Bytes(), err
		},
		func(data []byte) (value T, err error) {
			defer survive(&err)
			mode, err := decoder()
			if err == nil {
				err = mode.Unmarshal(data, &value)
			}
			return value, err
		},
	}
}

// survive turns the panic of a type's own method into an error, for the caller may be no task.
func survive(err *error) {
	if value := recover(); value != nil {
		*err = fmt.Errorf("panic: %v", value)
	}
}

func tooDeep(v reflect.Value, left int) bool {
	kind := v.Kind()
	if isScalar(kind) || encodesItself(v.Type()) {
		return false
	}
	if kind == reflect.Pointer { // check has refused a pointer to a pointer, so this ends
		return !v.IsNil() && tooDeep(v.Elem(), left)
	}
	if left == 0 {
		return true
	}
	switch kind {
	case reflect.Struct:
		for i := range v.NumField() {
			if !leftOut(v.Type().Field(i)) && tooDeep(v.Field(i), left-1) {
				return true
			}
		}
	case reflect.Map:
		for _, value := range v.Seq2() {
			if tooDeep(value, left-1) {
				return true
			}
		}
	default:
		for i := 0; i < v.Len() && !isScalar(v.Type().Elem().Kind()); i++ {
			if tooDeep(v.Index(i), left-1) {
				return true
			}
		}
	}
	return false
}
