package parts

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errNoGPU = errors.New("there is no GPU")

var link = Part[int]{Name: "link", Candidates: []Candidate[int]{
	{Name: "tcp", Priority: 10, Value: 1, Tunables: []Tunable{Int("eager", 64, 1, 100, ""), Switch("delay", true, "")}},
	{Name: "gpu", Priority: 90, Value: 2, Probe: func(Values) error { return errNoGPU }},
	{Name: "shm", Priority: 50, Value: 3, Tunables: []Tunable{Int("eager", 4, 1, 100, ""), Duration("poll", time.Second, 0, time.Minute, "")}},
}}

func TestChoose(t *testing.T) {
	for want, outcome := range map[string]Choice[int]{
		"":          {Name: "shm", Value: 3, Refusal: errNoGPU},
		"auto":      {Name: "shm", Value: 3, Refusal: errNoGPU},
		"tcp":       {Name: "tcp", Value: 1, Forced: true},
		"tcp, shm":  {Name: "tcp", Value: 1},
		"gpu,tcp":   {Name: "tcp", Value: 1, Forced: true, Refusal: errNoGPU},
		"^gpu":      {Name: "shm", Value: 3},
		"^gpu, shm": {Name: "tcp", Value: 1, Forced: true},
	} {
		got, err := link.Choose(Values{"link": want})
		require.NoError(t, err, want)
		got.Tuning = nil
		assert.Equal(t, outcome, got, want)
	}
}

func TestNothingFallsBackSilently(t *testing.T) {
	for want, message := range map[string]string{
		"gpu":          "the link gpu cannot work: there is no GPU",
		"^shm,tcp":     "the link gpu cannot work: there is no GPU",
		"^gpu,shm,tcp": "bars every link",
		"tcpp":         `there is no link "tcpp"; the nearest is tcp (of gpu, shm, tcp, auto)`,
		"^shmm":        `there is no link "shmm"; the nearest is shm (of gpu, shm, tcp)`,
		"tcp,":         `there is no link ""`,
		"tcp,^shm":     "one ^ at the start bars the whole list",
	} {
		_, err := link.Choose(Values{"link": want})
		assert.ErrorContains(t, err, message)
	}
	assert.NoError(t, link.Check("gpu"), "another machine may have one")
}

func TestEachCandidateHasItsOwnTunables(t *testing.T) {
	values := Values{"link-tcp-eager": "9", "link-tcp-delay": "false", "link-shm-poll": "2ms"}
	shm, err := link.Choose(values)
	require.NoError(t, err)
	assert.Equal(t, 4, shm.Tuning.Int("eager"))
	assert.Equal(t, 2*time.Millisecond, shm.Tuning.Duration("poll"))

	values["link"] = "tcp"
	tcp, err := link.Choose(values)
	require.NoError(t, err)
	assert.Equal(t, 9, tcp.Tuning.Int("eager"))
	assert.False(t, tcp.Tuning.On("delay"))

	values["link-tcp-eager"] = "101"
	_, err = link.Choose(values)
	assert.EqualError(t, err, `link-tcp-eager: "101" is not a whole number from 1 to 100`)
}

func TestEveryCandidateGetsAVerdict(t *testing.T) {
	for want, reasons := range map[string][]string{
		"auto": {
			"gpu: it cannot work: there is no GPU", "shm: its priority, 50, is the highest that is allowed and works",
			"tcp: its priority is 10, and shm has 50",
		},
		"tcp,shm":  {"tcp: it was asked for", "shm: tcp comes before it in the list", "gpu: it was not asked for"},
		"^shm,tcp": {"gpu: it cannot work: there is no GPU", "shm: it is barred", "tcp: it is barred"},
	} {
		var got []string
		for _, v := range link.Explain(Values{"link": want}) {
			got = append(got, v.Candidate+": "+v.Reason)
		}
		assert.Equal(t, reasons, got)
	}
}
