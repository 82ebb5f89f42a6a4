package logs_test

import (
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

func ExampleWriter() {
	at := 2 * time.Second
	samples := []counters.Sample{ // as from a counters.Reader
		{Name: "/threads{locality#0/pool#default/worker-thread#0}/time/cumulative", Value: 1907690000, Unit: "ns", Time: at},
		{Name: "/threads{locality#0/pool#default/worker-thread#0}/idle-rate", Value: 462, Unit: "0.01%", Time: at},
		{Name: "/threads{locality#0/pool#default/worker-thread#1}/time/cumulative", Value: 479071000, Unit: "ns", Time: at},
		{Name: "/threads{locality#0/pool#default/worker-thread#1}/idle-rate", Value: 7605, Unit: "0.01%", Time: at},
	}
	if err := logs.NewWriter(os.Stdout, logs.Table, logs.Options{}).Write(samples); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Counters at 2.000000 s, reading 1
	//
	// worker  in tasks  idle-rate
	// 0        1.908 s      4.62%
	// 1       479.1 ms     76.05%
}

func ExampleRead() {
	mail := `> On two workers:
> /threads{locality#0/pool#default/worker-thread#1}/time/cumulative-
> overhead,1,1.5,[s],4.5e+08,[ns]
`
	found, err := logs.Read(strings.NewReader(mail))
	if err != nil {
		log.Fatal(err)
	}
	figures, _ := found.Runs[0].Final()
	name, err := logs.SplitName(figures[0].Name)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(name.Type, "of worker", name.Worker, "is", time.Duration(figures[0].Value))
	fmt.Println(found.Problems[0])
	// Output:
	// /threads/time/cumulative-overhead of worker 1 is 450ms
	// line 2: it was wrapped, and is rejoined with what follows up to line 3
}
