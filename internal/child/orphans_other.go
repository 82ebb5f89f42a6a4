//go:build unix && !linux

package child

import "syscall"

// An orphanage does nothing here: a descendant that leaves the group escapes.
type orphanage struct{}

func openOrphanage(*syscall.SysProcAttr) orphanage { return orphanage{} }

func (orphanage) close() {}
