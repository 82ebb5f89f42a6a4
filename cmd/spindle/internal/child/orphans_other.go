//go:build unix && !linux

package child

import "syscall"

// An orphanage does nothing here: a descendant that leaves the group escapes.
type orphanage struct{}

func apart() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

func openOrphanage() orphanage { return orphanage{} }

func (orphanage) close() {}

func stoppedGroups() []int { return nil }
