// Geocode waits for a lookup in each body of a parallel loop. The repair makes the lookups beforehand,
// many at once.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"math"
	"slices"
	"time"

	"github.com/spindle/spindle/sched/par"
)

// lookUp stands for a service that answers in 2 ms.
func lookUp(address int) float64 {
	time.Sleep(2 * time.Millisecond) // cause: blocking
	return float64(address%90) * math.Pi / 180
}

func nearestDepot(latitude float64) float64 {
	nearest := math.Inf(1)
	for depot := range 20_000 {
		nearest = min(nearest, math.Acos(math.Cos(latitude)*math.Cos(float64(depot))))
	}
	return nearest
}

func main() {
	n := flag.Int("n", 100, "number of addresses")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	ctx := context.Background()
	latitude := lookUp
	if *repaired {
		known := make([]float64, *n)
		var g par.Group
		for i := range known {
			g.Go(func() error {
				known[i] = lookUp(i)
				return nil
			})
		}
		if err := g.Wait(); err != nil {
			log.Fatal(err)
		}
		latitude = func(i int) float64 { return known[i] }
	}
	distances := make([]float64, *n)
	if err := par.For(ctx, *n, func(i int) { distances[i] = nearestDepot(latitude(i)) }); err != nil {
		log.Fatal(err)
	}
	fmt.Println(slices.Max(distances))
}
