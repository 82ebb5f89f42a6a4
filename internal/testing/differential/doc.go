// Package differential tests that random programs give the same result on Spindle as on goroutines.
//
//	go test ./internal/testing/differential -programs 2000
//	go test ./internal/testing/differential -run '/auto/2' -seed 417 -programs 1 -count 100
//
// A seed fixes the program but not its schedule, so a failure may take some repeats to show again.
//
// The programs rely on no more than is promised. The functions of a group may wait for each other,
// or compute until told to stop. Applied tasks may wait for each other, but only by blocking.
// The bodies of a loop and the halves of a fork never need each other to start.
// iter.Pull is used only where no binding was asked for by name.
//
// Reading order: differential_test.go, steps_test.go (what programs are made of), and
// forms_test.go (each construct on Spindle and on goroutines).
package differential
