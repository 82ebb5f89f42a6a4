// Package inline gets a fast path compiled into its caller.
//
// Go inlines a function only if it is tiny, but a function literal that is called
// once may be ten times as large. So a function that only passes a literal to this
// package is inlined, and then the literal is too. There a generic function knows
// its types, and calls its function arguments directly. A compiler that does
// neither still makes correct code; TestFastPathsAreInlined watches ours.
//
// Go does not inline a function into itself, so these calls must not be nested.
package inline

// Do calls body.
func Do(body func()) { body() }

// Value returns the result of body.
func Value[T any](body func() T) T { return body() }

// Pair returns the results of body.
func Pair[A, B any](body func() (A, B)) (A, B) { return body() }
