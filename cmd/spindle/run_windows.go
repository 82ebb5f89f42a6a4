package main

import (
	"os"

	"github.com/spindle/spindle/cmd/spindle/internal/child"
)

var passingSignals []os.Signal

func pass(*child.Job, os.Signal, bool) bool { return false }

func inputForChild() (*os.File, error) { return os.Stdin, nil }
