package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
)

var (
	errEmpty = cluster.DeclareError(errors.New("the text is empty"))

	countWords = cluster.NewAction("count words", func(_ *sched.Task, text string) (int, error) {
		if text == "" {
			return 0, errEmpty
		}
		return len(strings.Fields(text)), nil
	}, cluster.Repeatable())
)

// The same program runs alone, or as "spindle run -n 4 -- PROGRAM".
func ExampleMain() {
	cluster.Main(func(t *sched.Task) error {
		last := cluster.Size(t.Context()) - 1
		words, err := countWords.Async(t, last, "to be or not to be").Get(t.Context())
		fmt.Println("locality", last, "has counted", words)
		return err
	})
}

func ExampleAction_Async() {
	err := cluster.Run(context.Background(), nil, func(t *sched.Task) error {
		first := countWords.Async(t, cluster.Anywhere, "to be or not to be")
		second := countWords.Async(t, cluster.Anywhere, "that is the question")
		counts, err := sched.WhenAll(first, second).Get(t.Context())
		fmt.Println(counts)
		return err
	})
	fmt.Println(err)
	// Output:
	// [6 4]
	// <nil>
}

func ExampleAction_Call() {
	_, err := countWords.Call(context.Background(), 0, "")
	fmt.Println(err)
	fmt.Println(errors.Is(err, errEmpty))
	// Output:
	// action "count words" on locality 0: the text is empty
	// true
}

// An action that names itself is assigned in an init function.
var countDown *cluster.Action[int, struct{}]

func init() {
	countDown = cluster.NewAction("count down", func(t *sched.Task, n int) (struct{}, error) {
		if fmt.Println(n); n > 1 {
			countDown.Apply(t, n%cluster.Size(t.Context()), n-1)
		}
		return struct{}{}, nil
	})
}

// A Run waits for the actions that it applies, and for those that they apply.
func ExampleAction_Apply() {
	err := sched.Run(context.Background(), func(t *sched.Task) error {
		countDown.Apply(t, 0, 3)
		return nil
	})
	fmt.Println("ended:", err)
	// Output:
	// 3
	// 2
	// 1
	// ended: <nil>
}

func ExampleMap() {
	lines := []string{"to be or not to be", "that is", "the question"}
	fmt.Println(cluster.Map(context.Background(), lines, countWords))
	// Output: [6 2 2] <nil>
}

var cube = cluster.NewAction("cube", func(_ *sched.Task, i int) (int, error) { return i * i * i, nil }, cluster.Repeatable())

func ExampleMapRange() {
	fmt.Println(cluster.MapRange(context.Background(), 5, cube))
	// Output: [0 1 8 27 64] <nil>
}
