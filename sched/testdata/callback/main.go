// Callback waits inside callbacks from C, where a task cannot be suspended.
package main

// void callBack(void);
// static int twice(int n) { return 2 * n; }
import "C"

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
)

var children atomic.Int32

//export inCallback
func inCallback() {
	err := sched.Run(context.Background(), func(*sched.Task) error {
		children.Add(1)
		return nil
	})
	if err != nil {
		panic(err)
	}
}

func main() {
	sched.Main(func(t *sched.Task) error {
		for range 10 {
			t.Apply(func(*sched.Task) {
				C.callBack()
				sched.Yield()          // back from C, it can be suspended again
				if C.twice(21) != 42 { // perhaps on another thread
					panic("C gave a wrong result")
				}
			})
		}
		return nil
	})
	fmt.Println(children.Load(), "children")
}
