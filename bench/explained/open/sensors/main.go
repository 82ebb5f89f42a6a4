// Sensors parses blocks of readings and then smooths each. The repair parses in parallel too.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

func main() {
	n := flag.Int("n", 290, "number of blocks")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	var text []byte
	for i := range 4000 {
		text = fmt.Appendf(text, "%.6f\n", 20+math.Sin(float64(i)))
	}
	blocks := make([][]float32, *n)
	if *repaired {
		forEach(*n, func(i int) { blocks[i] = parse(string(text)) })
	} else {
		load(blocks, string(text))
	}
	var total atomic.Int64
	forEach(*n, func(i int) { total.Add(int64(smooth(blocks[i], 100+i%7))) })
	fmt.Println(total.Load())
}

func load(blocks [][]float32, text string) {
	for i := range blocks {
		blocks[i] = parse(text) // cause: serial
	}
}

func parse(text string) []float32 {
	values := make([]float32, 0, 4000)
	for line := range strings.Lines(text) {
		v, err := strconv.ParseFloat(strings.TrimSpace(line), 64) // cause: serial
		if err != nil {
			log.Fatal(err)
		}
		values = append(values, float32(v))
	}
	return values
}

func smooth(values []float32, window int) (peak float32) {
	for i := range len(values) - window {
		var sum float32
		for _, v := range values[i : i+window/2] {
			sum += v
		}
		peak = max(peak, sum)
	}
	return peak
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
