//go:build !unix

package mesh

import "net"

func immediateWriter(net.Conn) func([]byte) int { return nil }
