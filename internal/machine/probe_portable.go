//go:build purego

package machine

import "errors"

// CheckPinning returns why no thread can be pinned: this build cannot suspend a task on a locked thread.
func CheckPinning() error { return errors.New("a purego build cannot pin workers") }
