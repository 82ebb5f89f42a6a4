package work

// The kinds of job that take several processes. Their answer's Tasks counts only what arrived right.
const (
	RemoteCall  Kind = "remote-call"  // the first process asks the second for a number's successor, Tasks times in a row
	RemoteApply Kind = "remote-apply" // it sends Tasks numbers, which the second adds up, and waits for the last
	RemoteMap   Kind = "remote-map"   // all processes share Tasks items, which each spin FreeSteps
	RemoteBulk  Kind = "remote-bulk"  // the first passes one argument of Tasks bytes to the second
)
