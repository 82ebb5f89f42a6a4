// Service is an HTTP service that counts the words of the texts posted to it,
// in parallel, and shows Spindle's counters to Prometheus.
//
// Every line of every text goes through one lock, which is the mistake that the
// metrics are there to find:
//
//	go run ./examples/service --listen=:8080 &
//	curl --data-binary @README.md localhost:8080/texts
//	curl localhost:8080/words/the
//	curl -s localhost:8080/metrics | grep lock_wait_seconds_total
//	curl 'localhost:8080/counters?counter=/user/*'
//
// On SIGINT or SIGTERM it ends the requests in progress, and then prints the
// counters that its flags ask for.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/signal"
	"syscall"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/prom"
	"github.com/spindle/spindle/counters/web"
	"github.com/spindle/spindle/sched"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "service:", err)
		os.Exit(1)
	}
}

// run uses RegisterFlags and not Main, because a service handles its own signals.
func run() (err error) {
	address := flag.String("listen", ":8080", "`address` to listen on; without a host, loopback")
	flags := sched.RegisterFlags(flag.CommandLine)
	if flag.Parse(); flag.NArg() > 0 {
		return fmt.Errorf("unexpected argument %q: give the address as --listen=:8080", flag.Arg(0))
	}
	stop, err := flags.Start()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, stop()) }()

	prometheus.MustRegister(prom.NewCollector(counters.Read))
	routes := http.NewServeMux()
	newIndex().addRoutes(routes)
	routes.Handle("GET /metrics", promhttp.Handler())
	routes.Handle("GET /counters", web.Handler(counters.Read))

	ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer release()
	context.AfterFunc(ctx, release) // a second signal ends the process at once
	listener, err := web.Listen(*address)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "listening on http://%s\n", listener.Addr())
	return web.Serve(ctx, listener, routes)
}
