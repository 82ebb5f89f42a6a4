package testenv

import (
	"fmt"
	"os"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
)

// leaks has more patience than goleak, which gives goroutines under half a second to end.
func leaks(options []goleak.Option) error {
	for deadline := time.Now().Add(Patience); ; {
		if err := goleak.Find(options...); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}

// Goroutines counts them while the world is stopped. runtime.NumGoroutine would include
// those that have ended, if a collection is freeing their stacks.
func Goroutines() int {
	n, _ := runtime.GoroutineProfile(make([]runtime.StackRecord, 1)) // with no room it stops nothing
	return n
}

// AwaitNoLeaks waits until no goroutine is left but those of the test framework.
func AwaitNoLeaks(t testing.TB, options ...goleak.Option) {
	t.Helper()
	require.NoError(t, leaks(options))
}

// RunWithoutLeaks is a TestMain that fails if the tests leave a goroutine behind.
func RunWithoutLeaks(m *testing.M, options ...goleak.Option) {
	status := m.Run()
	if status == 0 {
		if err := leaks(options); err != nil {
			fmt.Fprintln(os.Stderr, "the tests have passed, but", err)
			status = 1
		}
	}
	os.Exit(status)
}
