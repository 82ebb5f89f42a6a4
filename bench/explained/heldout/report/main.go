// Report builds each page by adding to a string. The repair uses a strings.Builder.
package main

import (
	"flag"
	"fmt"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

func cell(page, row int) string {
	return strconv.FormatFloat(math.Sqrt(float64(page*row)), 'f', 20, 64)
}

func concatenate(page int) string {
	text := ""
	for row := range 400 {
		text += "<tr><td>" + cell(page, row) + "</td></tr>\n" // cause: allocation
	}
	return text
}

func build(page int) string {
	var text strings.Builder
	text.Grow(20 << 10)
	for row := range 400 {
		text.WriteString("<tr><td>" + cell(page, row) + "</td></tr>\n")
	}
	return text.String()
}

func main() {
	n := flag.Int("n", 130, "number of pages")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	render := concatenate
	if *repaired {
		render = build
	}
	var size atomic.Int64
	forEach(*n, func(page int) { size.Add(int64(len(render(page)))) })
	fmt.Println(size.Load())
}

// forEach calls body for each index below n, on a goroutine for each CPU.
func forEach(n int, body func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				body(i)
			}
		})
	}
	wg.Wait()
}
