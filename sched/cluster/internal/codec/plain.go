package codec

import (
	"encoding/binary"
	"errors"
)

var errLength = errors.New("the data has the wrong length")

// plain returns a *Codec[T] that needs no reflection, or nil if T has none.
func plain[T any]() any {
	switch any((*T)(nil)).(type) {
	case *struct{}:
		return &Codec[struct{}]{
			func(to []byte, _ struct{}) ([]byte, error) { return to, nil },
			func(data []byte) (struct{}, error) { return struct{}{}, usedAll(data, 0) },
		}
	case *int:
		return integer[int]()
	case *int64:
		return integer[int64]()
	case *uint64:
		return integer[uint64]()
	case *string:
		return &Codec[string]{
			func(to []byte, s string) ([]byte, error) { return append(to, s...), nil },
			func(data []byte) (string, error) { return string(data), nil },
		}
	case *[]byte:
		return numbers[byte](1)
	case *[]int32:
		return numbers[int32](4)
	case *[]uint32:
		return numbers[uint32](4)
	case *[]float32:
		return numbers[float32](4)
	case *[]int64:
		return numbers[int64](8)
	case *[]uint64:
		return numbers[uint64](8)
	case *[]float64:
		return numbers[float64](8)
	}
	return nil
}

func usedAll(data []byte, used int) error {
	if used != len(data) {
		return errLength
	}
	return nil
}

func integer[T int | int64 | uint64]() *Codec[T] {
	return &Codec[T]{
		func(to []byte, n T) ([]byte, error) { return binary.AppendVarint(to, int64(n)), nil },
		func(data []byte) (T, error) {
			n, used := binary.Varint(data)
			switch {
			case used <= 0:
				return 0, errLength
			case int64(T(n)) != n:
				return 0, errors.New("the number is too large for this CPU")
			}
			return T(n), usedAll(data, used)
		},
	}
}

// numbers encodes a nil slice as nothing, and any other as one byte and its elements.
func numbers[E any](size int) *Codec[[]E] {
	return &Codec[[]E]{
		func(to []byte, s []E) ([]byte, error) {
			if s == nil {
				return to, nil
			}
			return binary.Append(append(to, 0), binary.LittleEndian, s)
		},
		func(data []byte) ([]E, error) {
			if len(data) == 0 {
				return nil, nil
			}
			s := make([]E, (len(data)-1)/size)
			used, err := binary.Decode(data[1:], binary.LittleEndian, s)
			return s, errors.Join(err, usedAll(data[1:], used))
		},
	}
}
