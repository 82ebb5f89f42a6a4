package schedtest_test

import (
	"testing"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
	"github.com/spindle/spindle/sched/schedtest"
)

func ExampleNew() {
	_ = func(t *testing.T) { // func TestSort
		ctx, _ := schedtest.New(t, sched.Workers(4))
		if err := par.Sort(ctx, []int{3, 1, 2}); err != nil {
			t.Fatal(err)
		}
	}
}

func ExampleReport() {
	_ = func(b *testing.B) { // func BenchmarkSquares
		ctx, _ := schedtest.New(b)
		squares := make([]int, 1<<20)
		schedtest.Report(b)
		for b.Loop() {
			if err := par.For(ctx, len(squares), func(i int) { squares[i] = i * i }); err != nil {
				b.Fatal(err)
			}
		}
	}
}
