package logs_test

import (
	"log"
	"os"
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
	// /threads{locality#0}          time/cumulative  idle-rate
	// pool#default/worker-thread#0          1.908 s      4.62%
	// pool#default/worker-thread#1         479.1 ms     76.05%
}
