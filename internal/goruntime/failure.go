package goruntime

import (
	"bytes"
	"fmt"
	"runtime/debug"
)

// FailingStack returns the caller's stack from the function that panicked with
// value or, if that is nil, called Goexit. A deferred function calls it. The
// frames of the recovery are left out, so that the user's own come first.
func FailingStack(value any) []byte {
	header, frames, _ := bytes.Cut(debug.Stack(), []byte("\n"))
	cause := "\npanic("
	if value == nil {
		cause = "\nruntime.Goexit("
	}
	if _, rest, found := bytes.Cut(frames, []byte(cause)); found {
		if lines := bytes.SplitN(rest, []byte("\n"), 3); len(lines) == 3 {
			frames = lines[2]
		}
	}
	return fmt.Appendf(nil, "%s\n%s", header, bytes.TrimSpace(frames))
}
