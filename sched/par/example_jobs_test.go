package par_test

import (
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"github.com/spindle/spindle/sched/par"
)

func ExamplePipeline() {
	fields := par.Source("split", func(yield func(string, error) bool) {
		for field := range strings.FieldsSeq("3 1 4") {
			if !yield(field, nil) {
				return
			}
		}
	})
	parsed := par.Pipe(fields, "parse", par.Parallel, func(_ context.Context, field string) (int, error) {
		return strconv.Atoi(field)
	})
	printed := par.Sink(parsed, "print", par.SerialInOrder, func(_ context.Context, n int) error {
		_, err := fmt.Println(n * n)
		return err
	})
	fmt.Println(printed.Run(context.Background(), 8))
	// Output:
	// 9
	// 1
	// 16
	// <nil>
}

func ExampleCountByKey() {
	counts, err := par.CountByKey(context.Background(), []string{"Warp", "weft", "warp"}, strings.ToLower)
	fmt.Println(maps.Collect(counts.All()), err)
	// Output: map[warp:2 weft:1] <nil>
}

func ExampleReduceByKey() {
	lines := []string{"wool 3", "silk 1", "wool 4"}
	totals, err := par.ReduceByKey(context.Background(), lines, func(line string, emit func(string, int)) error {
		yarn, amount, _ := strings.Cut(line, " ")
		n, err := strconv.Atoi(amount)
		emit(yarn, n)
		return err
	}, func(a, b int) int { return a + b })
	fmt.Println(maps.Collect(totals.All()), err)
	// Output: map[silk:1 wool:7] <nil>
}

func ExampleOnceMap() {
	needs := map[string][]string{"app": {"net", "os"}, "net": {"os"}, "hen": {"egg"}, "egg": {"hen"}}
	var builds *par.OnceMap[string, string]
	builds = par.NewOnceMap(func(ctx context.Context, name string) (string, error) {
		parts, err := builds.GetAll(ctx, needs[name])
		return fmt.Sprint(name, parts), err
	})
	fmt.Println(builds.Get(context.Background(), "app"))
	_, err := builds.Get(context.Background(), "hen")
	fmt.Println(err)
	// Output:
	// app[net[os[]] os[]] <nil>
	// par: dependency cycle: "hen" -> "egg" -> "hen"
}
