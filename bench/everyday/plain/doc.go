// Package plain holds the examples pargzip, wordcount and depgraph as they are written with
// goroutines and errgroup, for comparing their length.
package plain
