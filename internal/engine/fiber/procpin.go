//go:build !purego

package fiber

import _ "unsafe" // for go:linkname

// CanLock says whether this build can switch fibers on a locked thread.
const CanLock = true

// The runtime's source promises to keep these two names and signatures.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()
