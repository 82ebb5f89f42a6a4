package sched

import (
	"cmp"
	"fmt"
	"io"
	"os"

	"github.com/spindle/spindle/internal/config"
)

// settle chooses the clock and prints the settings, once the workers are placed.
// asked is what they were before that.
func (c *setup) settle(asked config.Settings) error {
	if err := config.ChooseClock(c.Settings); err != nil {
		return err
	}
	if !c.PrintConfig {
		return nil
	}
	if _, err := io.WriteString(os.Stdout, c.describe(asked)); err != nil {
		return fmt.Errorf("print the settings: %w", err)
	}
	if c.onlyPrintsConfig() {
		return errConfigPrinted
	}
	return nil
}

// describe shows what a cluster has filled in as the defaults that they are.
func (c *setup) describe(asked config.Settings) string {
	outcomes := c.outcomes(asked)
	if c.beforeHost == nil {
		return asked.Describe(outcomes)
	}
	if asked.Threads != c.beforeHost.Threads {
		outcomes["threads"] = config.Outcome{Default: fmt.Sprint(asked.Threads), Reason: "this locality's share of the CPUs"}
	}
	if asked.Bind != c.beforeHost.Bind {
		outcomes["bind"] = config.Outcome{Default: asked.Bind, Reason: "this locality has one CPU, or shares one"}
	}
	return c.beforeHost.Describe(outcomes)
}

// onlyPrintsConfig holds only under Main, since nothing else may exit.
func (c *setup) onlyPrintsConfig() bool { return c.OnlyPrintConfig && c.abort != nil }

// outcomes says what the machine has made of the settings that depend on it.
func (c *setup) outcomes(asked config.Settings) map[string]config.Outcome {
	plan := c.placing.plan
	threads := config.Outcome{Default: fmt.Sprint(plan.Workers), Reason: cmp.Or(plan.Why, "as many as GOMAXPROCS")}
	switch {
	case asked.Threads > 0:
		threads.Reason = ""
	case asked.Threads < 0:
		threads.Reason = fmt.Sprintf("that is %d here", plan.Workers)
	case plan.Named:
		threads.Reason = "as many as the binding names"
	}
	var bind config.Outcome
	if _, why := c.placing.unpinned(); why != nil && asked.Bind != string(BindNone) {
		bind.Reason = "unpinned, since " + why.Error()
	}
	outcomes := map[string]config.Outcome{"threads": threads, "bind": bind}
	c.addPoolOutcomes(outcomes)
	return outcomes
}
