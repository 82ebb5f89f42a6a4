package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"sync/atomic"

	"github.com/spf13/cobra"

	"github.com/spindle/spindle/sched/par"
)

func primesCommand() *cobra.Command {
	var below int
	command := &cobra.Command{
		Use:   "primes",
		Short: "Count the primes below a bound",
		Args:  cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var primes atomic.Int64
			err := par.For(command.Context(), max(below, 0), func(n int) {
				if big.NewInt(int64(n)).ProbablyPrime(0) { // exact below 2^64
					primes.Add(1)
				}
			})
			if err == nil {
				_, err = fmt.Printf("%d primes below %d\n", primes.Load(), below)
			}
			return err
		},
	}
	command.Flags().IntVar(&below, "below", 1_000_000, "the bound")
	return command
}

func digestCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "digest FILE...",
		Short: "Print the SHA-256 digest of each file",
		Args:  cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, paths []string) error {
			sums, failures := make([][]byte, len(paths)), make([]error, len(paths))
			if err := par.For(command.Context(), len(paths), func(i int) { sums[i], failures[i] = digest(paths[i]) }); err != nil {
				return err
			}
			for i, path := range paths {
				if failures[i] == nil {
					_, failures[i] = fmt.Printf("%x  %s\n", sums[i], path)
				}
			}
			return errors.Join(failures...)
		},
	}
}

func digest(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hash.Sum(nil), err
}
