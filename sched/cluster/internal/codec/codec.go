// Package codec turns the values that cross between localities into bytes, and
// back. It refuses a type of which anything would be lost on the way.
//
// Both ends run one program, so the bytes follow the Go type part by part, name nothing,
// and are never saved. Gob, JSON and CBOR would not do: each confuses nil with zero or empty.
package codec

import (
	"fmt"
	"reflect"
	"sync"

	"github.com/spindle/spindle/internal/measure/clock"
)

// A Codec encodes and decodes the values of one type. Any goroutine may use it.
type Codec[T any] struct {
	encode func(to []byte, value T) ([]byte, error)
	decode func(data []byte) (T, error)
}

var codecs sync.Map // reflect.Type → *Codec of that type

// For returns the codec of a type, or says which part of it cannot be sent.
func For[T any]() (*Codec[T], error) {
	t := reflect.TypeFor[T]()
	known, _ := codecs.Load(t)
	if c, ok := known.(*Codec[T]); ok {
		return c, nil
	}
	c, ok := plain[T]().(*Codec[T])
	if !ok {
		var err error
		if c, err = general[T](); err != nil {
			return nil, fmt.Errorf("a %v cannot be sent: %w", t, err)
		}
	}
	codecs.Store(t, c)
	return c, nil
}

// Append adds a value to a message, and counts that in m, which may be nil.
func (c *Codec[T]) Append(m *Meter, message []byte, value T) ([]byte, error) {
	start := clock.Now()
	longer, err := c.encode(message, value)
	if err != nil {
		return message, fmt.Errorf("encoding a %v: %w", reflect.TypeFor[T](), err)
	}
	if m != nil {
		m.encoding.Add(since(start))
	}
	return longer, nil
}

// Decode returns the value that is all of data, and counts that in m, which may be
// nil. The value shares no memory with data.
func (c *Codec[T]) Decode(m *Meter, data []byte) (T, error) {
	start := clock.Now()
	value, err := c.decode(data)
	if err != nil {
		var none T
		return none, fmt.Errorf("decoding a %v: %w", reflect.TypeFor[T](), err)
	}
	if m != nil {
		m.decoding.Add(since(start))
	}
	return value, nil
}
