package mesh

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
)

var (
	// ErrLost matches every [LostError].
	ErrLost = errors.New("locality lost")
	// ErrLeft is the error of a mesh whose job has ended in good order.
	ErrLeft = errors.New("this locality has left the job")
	// ErrTooLarge is for a message of over MaxMessage bytes.
	ErrTooLarge = errors.New("message too large")
)

// A LostError says which locality is lost, and why.
type LostError struct {
	Rank   int
	Reason string
}

func (e *LostError) Error() string { return fmt.Sprintf("locality %d is lost: %s", e.Rank, e.Reason) }

// Is matches ErrLost.
func (e *LostError) Is(target error) bool { return target == ErrLost }

// As finds it as package cluster's LostError too, which has the same fields.
func (e *LostError) As(target any) bool {
	to, from := reflect.ValueOf(target).Elem(), reflect.ValueOf(new(*e))
	if !from.CanConvert(to.Type()) {
		return false
	}
	to.Set(from.Convert(to.Type()))
	return true
}

func noSuchLocality(rank, size int) error {
	return fmt.Errorf("there is no locality %d in a job of %d", rank, size)
}

// clip shortens a text that has to fit into a message.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "..."
}
