package testenv

import "context"

// WithUnheardCancel is [context.WithCancelCause] for a context whose children never
// learn that it is done. It holds open the moment in which Go has cancelled a context
// and not yet those made from it.
func WithUnheardCancel(parent context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	return unheard{ctx}, cancel
}

type unheard struct{ context.Context }

func (unheard) Done() <-chan struct{} { return nil }
