// Package cluster runs one program as several processes, called localities, on one
// machine or many. NATS carries their messages, and "spindle run", mpirun or srun
// starts them. Without a launcher the same program runs alone.
//
// Begin with [Main], and declare with [NewAction] each function that may run on
// another locality. A remote task belongs to the Run that started it, as a local one
// does: the Run waits for it, is failed by it, and cancels it. docs/cluster.md has
// the flags, the limits, and what happens when a locality is lost.
package cluster
