// Package inlined is compiled to see which fast paths Go inlines into a user's code.
package inlined

import "github.com/spindle/spindle/sched"

func leaf(*sched.Task, int) {}

func use(t *sched.Task, n int) int {
	sched.Apply(t, leaf, t.Worker())
	a, b := sched.Fork(t, use, n-1, n-2)
	return a + b
}
