package jobtest_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/rma"
)

// roleVariable makes the test binary a NATS node, or a locality that plays one of the scenes.
const roleVariable = "JOBTEST_ROLE"

const (
	victim   = 2 // of three localities
	mapItems = 100

	// The processes of a job share a working directory, in which these files are events.
	heldFile    = "held"
	releaseFile = "release"
)

type none = struct{}

var scenes = map[string]func(*sched.Task) error{
	"sum":        everywhere(sum),
	"late":       everywhere(sum),
	"stranger":   everywhere(sum),
	"collective": everywhere(collective),
	"lock":       everywhere(locking),
	"parent":     everywhere(parent),
	"map":        mapping(cluster.NewAction("square", square, cluster.Repeatable())),
	"map once":   mapping(cluster.NewAction("square once", square)),
	"root":       func(t *sched.Task) error { return hold(t.Context()) },
	"call": func(t *sched.Task) error {
		_, err := holding.Call(t.Context(), victim, none{})
		return err
	},
	"apply": func(t *sched.Task) error {
		holding.Apply(t, victim, none{})
		return nil
	},
}

func play(role string) {
	switch role {
	case "nats":
		serveNATS(os.Args[1:])
	case "loopback":
		log.Fatal(execOnLoopback(os.Args[1:]))
	case "stranger":
		cluster.NewAction("of its own", square)
	case "late":
		if os.Getenv(launch.RankVariable) != "0" {
			fmt.Println("rendezvous", os.Getenv(launch.RendezvousVariable))
			_ = awaitFile(context.Background(), releaseFile) // the context never ends
		}
	}
	fmt.Printf("process %s %d\n", os.Getenv(launch.RankVariable), os.Getpid())
	cluster.Main(func(t *sched.Task) error {
		err := scenes[role](t)
		fmt.Println("root:", err)
		return err
	})
}

func awaitFile(ctx context.Context, name string) error {
	for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
		if _, err := os.Stat(name); err == nil {
			return nil
		}
	}
	return context.Cause(ctx)
}

// hold tells the test that the moment for its fault has come, and stays there.
func hold(ctx context.Context) error {
	if err := os.WriteFile(heldFile, nil, 0o600); err != nil {
		return err
	}
	fmt.Println("holding")
	return awaitFile(ctx, releaseFile)
}

var holding = cluster.NewAction("hold", func(t *sched.Task, _ none) (none, error) { return none{}, hold(t.Context()) })

func everywhere(action *cluster.Action[none, none]) func(*sched.Task) error {
	return func(t *sched.Task) error {
		_, err := action.Everywhere(t.Context(), none{})
		return err
	}
}

// reporting prints each locality's own outcome, which another's failure does not cancel.
func reporting(name string, f func(context.Context) (any, error)) *cluster.Action[none, none] {
	return cluster.NewAction(name, func(t *sched.Task, _ none) (none, error) {
		result, err := f(context.WithoutCancel(t.Context()))
		if err != nil {
			result = err
		}
		fmt.Printf("%s on %d of %d: %v\n", name, cluster.Here(t.Context()), cluster.Size(t.Context()), result)
		return none{}, err
	})
}

func add(a, b int) int { return a + b }

var sum = reporting("sum", func(ctx context.Context) (any, error) {
	return cluster.AllReduce(ctx, cluster.Here(ctx)+1, add)
})

var collective = reporting("collective", func(ctx context.Context) (any, error) {
	if err := cluster.Barrier(ctx); err != nil {
		return nil, err
	}
	if cluster.Here(ctx) == victim {
		return nil, hold(ctx)
	}
	return cluster.AllReduce(ctx, 1, add)
})

var locking = reporting("lock", func(ctx context.Context) (any, error) {
	window, err := rma.NewWindow(ctx, "cell", make([]int, 1))
	if err == nil && cluster.Here(ctx) == victim {
		if _, err = window.Lock(ctx, 1, rma.Exclusive); err == nil {
			err = hold(ctx)
		}
		return nil, err
	}
	if err = errors.Join(err, awaitFile(ctx, heldFile)); err == nil {
		_, err = window.Lock(ctx, 1, rma.Exclusive)
	}
	return "granted", err
})

var parent = reporting("parent", func(ctx context.Context) (any, error) {
	child := exec.CommandContext(ctx, self)
	child.Env = append(os.Environ(), roleVariable+"=sum")
	out, err := child.CombinedOutput()
	return strings.ReplaceAll(string(out), "\n", " "), err
})

// square makes sure that the victim has an item when it is lost.
func square(t *sched.Task, i int) (int, error) {
	if cluster.Here(t.Context()) == victim {
		return i * i, hold(t.Context())
	}
	return i * i, awaitFile(t.Context(), heldFile)
}

func mapping(action *cluster.Action[int, int]) func(*sched.Task) error {
	return func(t *sched.Task) error {
		squares, err := cluster.MapRange(t.Context(), mapItems, action)
		if err == nil {
			fmt.Println("squares", squares)
		}
		return err
	}
}

// execOnLoopback brings up the one interface of a new network namespace, and becomes a command.
func execOnLoopback(command []string) error {
	socket, socketErr := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	request, requestErr := unix.NewIfreq("lo")
	path, pathErr := exec.LookPath(command[0])
	if err := errors.Join(socketErr, requestErr, pathErr); err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request); err != nil {
		return err
	}
	return unix.Exec(path, command, os.Environ())
}

// serveNATS is one node of a cluster of three, with routes to the nodes that started earlier.
func serveNATS(routes []string) {
	options := &server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, Authorization: natsToken,
		Cluster: server.ClusterOpts{Name: "three", Host: "127.0.0.1", Port: server.RANDOM_PORT, PoolSize: -1},
	}
	for _, route := range routes {
		options.Routes = append(options.Routes, &url.URL{Scheme: "nats-route", Host: route})
	}
	s, err := server.NewServer(options)
	if err != nil {
		log.Fatal(err)
	}
	if s.Start(); !s.ReadyForConnections(testenv.Patience) {
		log.Fatal("the node did not start")
	}
	fmt.Println("listening", s.ClientURL(), s.ClusterAddr())
	for s.NumRemotes() < 2 {
		time.Sleep(10 * time.Millisecond)
	}
	fmt.Println("routed")
	for busy := false; !busy; time.Sleep(10 * time.Millisecond) {
		clients, err := s.Connz(nil)
		busy = err == nil && len(clients.Conns) > 0 && clients.Conns[0].InMsgs >= 20
	}
	fmt.Println("busy")
	select {}
}
