// Heat relaxes rods in rounds, and waits for all of them after each. It scales.
package main

import (
	"flag"
	"fmt"
	"sync"
)

func relax(rod []float64) {
	for range 300 {
		for i := 1; i < len(rod)-1; i++ {
			rod[i] = (rod[i-1] + rod[i+1]) / 2
		}
	}
}

func main() {
	n := flag.Int("n", 5, "number of rounds")
	flag.Parse()
	rods := make([][]float64, 64)
	for i := range rods {
		rods[i] = make([]float64, 400)
		rods[i][0] = float64(i)
	}
	for range *n {
		var wg sync.WaitGroup
		for _, rod := range rods {
			wg.Go(func() { relax(rod) })
		}
		wg.Wait()
	}
	fmt.Println(rods[63][20])
}
