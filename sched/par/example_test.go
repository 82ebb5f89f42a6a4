package par_test

import (
	"cmp"
	"context"
	"fmt"
	"log"
	"strconv"
	"strings"

	"github.com/spindle/spindle/sched/par"
)

func ExampleFor() {
	squares := make([]int, 6)
	err := par.For(context.Background(), len(squares), func(i int) { squares[i] = i * i })
	fmt.Println(squares, err)
	// Output: [0 1 4 9 16 25] <nil>
}

func ExampleGrain() {
	text := []byte("abcdefghij")
	err := par.Range(context.Background(), len(text), func(lo, hi int) {
		text[lo], text[hi-1] = '[', ']'
	}, par.Grain(4))
	fmt.Println(string(text), err)
	// Output: [bc][fg][] <nil>
}

func ExampleMap() {
	fmt.Println(par.Map(context.Background(), []string{"warp", "weft"}, strings.ToUpper))
	// Output: [WARP WEFT] <nil>
}

func ExampleTryMap() {
	parse := func(_ context.Context, text string) (int, error) { return strconv.Atoi(text) }
	fmt.Println(par.TryMap(context.Background(), []string{"1", "two", "3"}, parse))
	// Output: [] strconv.Atoi: parsing "two": invalid syntax
}

func ExampleMapSeq() {
	naturals := func(yield func(int) bool) {
		for i := 1; yield(i); i++ {
			continue
		}
	}
	for cube, err := range par.MapSeq(context.Background(), naturals, func(i int) int { return i * i * i }) {
		if err != nil {
			log.Fatal(err)
		}
		if cube > 50 {
			break
		}
		fmt.Println(cube)
	}
	// Output:
	// 1
	// 8
	// 27
}

func ExampleReduce() {
	fmt.Println(par.Reduce(context.Background(), []string{"a", "b", "c"}, ">", func(a, b string) string { return a + b }))
	// Output: >abc <nil>
}

func ExampleMapReduce() {
	const steps = 1_000_000
	pi, err := par.MapReduce(context.Background(), steps, 0,
		func(i int) float64 {
			x := (float64(i) + 0.5) / steps
			return 4 / (1 + x*x) / steps
		},
		func(a, b float64) float64 { return a + b })
	fmt.Printf("%.9f %v\n", pi, err)
	// Output: 3.141592654 <nil>
}

func ExampleScan() {
	fmt.Println(par.Scan(context.Background(), []int{3, 1, 4, 1, 5}, func(a, b int) int { return a + b }))
	// Output: [3 4 8 9 14] <nil>
}

func ExampleFilter() {
	fmt.Println(par.Filter(context.Background(), []int{3, 8, 5, 2, 6}, func(i int) bool { return i%2 == 0 }))
	// Output: [8 2 6] <nil>
}

func ExampleSort() {
	numbers := []float64{2.5, -1, 2}
	err := par.Sort(context.Background(), numbers)
	fmt.Println(numbers, err)
	// Output: [-1 2 2.5] <nil>
}

func ExampleSortStableFunc() {
	words := []string{"yarn", "spindle", "wool", "dye", "flax"}
	err := par.SortStableFunc(context.Background(), words, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	fmt.Println(words, err)
	// Output: [dye yarn wool flax spindle] <nil>
}

func ExampleGroup() {
	g, ctx := par.WithContext(context.Background())
	g.SetLimit(2)
	rows := [][]int{{3, 1, 2}, {9, 7}, {5, 6, 4}}
	for _, row := range rows {
		g.Go(func() error { return par.Sort(ctx, row) })
	}
	err := g.Wait()
	fmt.Println(rows, err)
	// Output: [[1 2 3] [7 9] [4 5 6]] <nil>
}
