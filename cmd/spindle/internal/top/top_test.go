package top

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode"

	"github.com/rivo/uniseg"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/text"
)

// samples is the reading after some seconds. The first was all idle, and the others are split 5:1:2:1:1.
func samples(second, workers int, lock string) (all []counters.Sample) {
	add := func(name string, value int64) {
		all = append(all, counters.Sample{Name: name, Time: time.Duration(second) * time.Second, Sequence: second}.WithInt(value))
	}
	busy := int64(second - 1)
	for w := range workers {
		prefix := fmt.Sprintf("/threads{locality#0/pool#default/worker-thread#%d}/", w)
		add(prefix+"time/cumulative", busy*5e8)
		add(prefix+"time/overhead/scheduling", busy*1e8)
		add(prefix+"time/overhead/locks", busy*2e8)
		add(prefix+"time/overhead/blocked", busy*1e8)
		add(prefix+"time/overhead/no-work", 1e9+busy*1e8)
		add(prefix+"count/cumulative", busy*2000)
		add(prefix+"count/instantaneous/pending", 7)
	}
	add("/locks{locality#0/total/total}/time/idle-caused@cold", 1e9)
	add("/locks{locality#0/total/total}/time/idle-caused@"+text.Escape(lock), busy*6e8)
	add("/threads{locality#0/total/total}/time/cumulative@parse", busy*75e7)
	return all
}

func reading(samples []counters.Sample) (r logs.Reading) {
	for _, s := range samples {
		r.Figures = append(r.Figures, logs.Figure{Sample: s})
	}
	return r
}

func requireLastSecond(t *testing.T, v *Interval, err error) {
	t.Helper()
	require.NoError(t, err)
	text := Plain(State{Interval: v})
	require.Regexp(t, `(?m)^all +#+\++L+B+\.+ +50% +10% +20% +10% +10% +4000 +14$`, text)
	require.Regexp(t, `(?m)^1 +#{26}\+{5}L{11}B{5}\.{5} +50% +10% +20% +10% +10% +2000 +7$`, text)
	require.Regexp(t, `hot +0\.60 +- .*\ncold +0\.00`, text)
	require.Regexp(t, `parse +0\.75`, text)
}

func TestFramesFitAndHoldNoControlCharacters(t *testing.T) {
	const hostile = "<script>\x1b[2J\a\n\u009b\u202e\xff日本語"
	random := rand.New(rand.NewPCG(1, 2))
	for _, workers := range []int{0, 1, 9, 256} {
		v := between(reading(samples(1, workers, hostile)), reading(samples(2, workers, hostile)))
		state := State{Title: hostile, Problem: hostile, Interval: v}
		require.Contains(t, Plain(State{Interval: v}), `<script>\x1b[2J\a\n`)
		for range 60 {
			width, height := random.IntN(140), random.IntN(50)
			lines := frame(state, width, height)
			require.LessOrEqual(t, len(lines), height)
			for i := range lines {
				shown := strings.TrimSuffix(plain(lines[i:i+1]), "\n")
				require.LessOrEqual(t, uniseg.StringWidth(shown), width)
				require.Equal(t, -1, strings.IndexFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }), shown)
			}
		}
	}
}

func TestManyWorkersAllShowBesideTheLocks(t *testing.T) {
	state := State{Interval: between(reading(samples(1, 256, "hot")), reading(samples(2, 256, "hot")))}
	require.Equal(t, 256+1, strings.Count(plain(frame(state, 200, 60)), " ##"))
	small := plain(frame(state, 80, 24))
	t.Log("\n" + small)
	require.Regexp(t, `(?s) 0-\d+ #.*255 #.*\nhot `, small)
}

func TestALogOfAnyFormatIsFollowed(t *testing.T) {
	for _, format := range []logs.Format{logs.JSON, logs.Normal, logs.CSV} {
		log := &Log{Path: filepath.Join(t.TempDir(), "log")}
		file, err := os.Create(log.Path)
		require.NoError(t, err)
		writer := logs.NewWriter(file, format, logs.Options{})
		for second := 1; second < 600; second++ { // longer than the first window
			require.NoError(t, writer.Write(samples(second, 2, "hot")))
		}
		_, err = file.WriteString(`{"spindle":1,"seq`) // a write in progress
		require.NoError(t, err)
		require.NoError(t, file.Close())
		v, err := log.Poll(t.Context())
		requireLastSecond(t, v, err)
		v, err = log.Poll(t.Context())
		require.NoError(t, err)
		require.Nil(t, v)
	}
}

func record(t *testing.T, second int) []byte {
	var text bytes.Buffer
	require.NoError(t, logs.NewWriter(&text, logs.JSON, logs.Options{}).Write(samples(second, 2, "hot")))
	return text.Bytes()
}

func TestAPrivateLogIsEmptiedWithoutAGap(t *testing.T) {
	log := &Log{Path: filepath.Join(t.TempDir(), "log"), Private: true}
	text := bytes.Repeat([]byte("\n"), privateLimit)
	for second := 1; second <= 3; second++ {
		text = append(text, record(t, second)...)
	}
	require.NoError(t, os.WriteFile(log.Path, text, 0o600))
	_, err := log.Poll(t.Context())
	require.NoError(t, err)
	left, err := os.ReadFile(log.Path)
	require.NoError(t, err)
	require.Empty(t, left)
	require.NoError(t, os.WriteFile(log.Path, record(t, 4), 0o600))
	v, err := log.Poll(t.Context())
	requireLastSecond(t, v, err)
}

func TestAServerThatStallsAndEndsLeavesItsLastFigures(t *testing.T) {
	var requests atomic.Int32
	records := [][]byte{record(t, 1), record(t, 2)}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(records[min(requests.Add(1)-1, 1)])
	}))
	defer web.Close()
	address, err := url.Parse(web.URL)
	require.NoError(t, err)
	for state := range Watch(t.Context(), Server(address), 10*time.Millisecond, State{}) {
		if state.Problem != "" {
			requireLastSecond(t, state.Interval, nil)
			return
		}
		if state.Silence > 0 {
			require.Contains(t, Plain(state), "ended or stalled")
			web.Close()
		}
	}
}

func TestLocalitiesKeepTheirWorkersAndLocks(t *testing.T) {
	job := func(second int) logs.Reading {
		other := samples(second, 1, "hot")
		for i := range other {
			other[i].Name = strings.Replace(other[i].Name, "locality#0", "locality#1", 1)
		}
		return reading(append(other, samples(second, 2, "hot")...))
	}
	text := Plain(State{Interval: between(job(1), job(2))})
	require.Regexp(t, `(?m)^all .* 6000 +21\nL0 0 .*\nL0 1 .*\nL1 0 .* 2000 +7$`, text)
	require.Regexp(t, `L0 hot +0\.60 .*\nL1 hot +0\.60`, text)
	require.Regexp(t, `parse +1\.50`, text)
}
