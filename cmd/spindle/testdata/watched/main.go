// Command watched fights over a lock until it is stopped, or with an argument fails at once.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func main() {
	sched.Main(func(root *sched.Task) error {
		fmt.Println("process", os.Getpid())
		if flag.NArg() > 0 {
			return errors.New("planted")
		}
		mu := lock.NewMutex("\ahot")
		for range 2 {
			root.Named("fight").Apply(func(t *sched.Task) {
				for t.Context().Err() == nil {
					mu.Lock()
					time.Sleep(time.Millisecond)
					mu.Unlock()
				}
			})
		}
		return nil
	}, sched.Workers(2), sched.Bind(sched.BindNone))
}
