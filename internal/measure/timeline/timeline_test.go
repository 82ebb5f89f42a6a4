package timeline

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func TestAFullTrackKeepsTotalsLongSlicesAndTheEnd(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 0))
		capacity := 96 + random.IntN(200)
		track := newTrack(capacity)
		var want slice
		const steps, long = 5000, int64(1e12)
		for i := range steps {
			step := Step{From: want.to, Kind: Kind(random.IntN(int(kinds))), Fresh: true}
			length := random.Int64N(1 << random.IntN(20))
			if i == 100 {
				step.Kind, step.Name, length = Task, "long", long
			}
			if step.To = step.From + length; step.Kind == Task {
				step.Finished = random.Int64N(9)
			}
			track.Add(step)
			want.to, want.finished = step.To, want.finished+step.Finished
			want.times[step.Kind] += length
			if i%7 == 0 {
				track.Steal(1, 2)
				want.stolen += 2
			}
		}
		require.Equal(t, capacity, cap(track.slices))
		var got slice
		for i, s := range track.slices {
			require.Equal(t, got.to, s.from)
			if s.parts > 1 {
				require.LessOrEqual(t, s.to-s.from, track.grain)
				require.Less(t, i, len(track.slices)-capacity/4)
			}
			got.absorb(&s)
		}
		require.Equal(t, slice{
			to: want.to, times: want.times, finished: want.finished, stolen: want.stolen, parts: steps, longest: long, name: "long",
		}, got)
	}
}

func TestMemoryIsWithinTheStatedBound(t *testing.T) {
	for _, workers := range []int{1, 13, 4096} {
		line, held := newTimeline(workers), 0
		for _, track := range line.workers {
			held += cap(track.slices)
		}
		require.LessOrEqual(t, (held+perWorker)*int(unsafe.Sizeof(slice{})), 64<<20) // one more track while it is written
	}
}

func TestTheFileSaysWhatItLacksAndNamesStayText(t *testing.T) {
	line := newTimeline(1)
	track := line.Worker(0)
	for i := range int64(perWorker + 1) {
		track.Add(Step{From: line.origin + i, To: line.origin + i + 1, Name: "<script>\"\x1b\xff", Fresh: true})
	}
	var text bytes.Buffer
	notes, err := line.write(&text)
	require.NoError(t, err)
	var file struct {
		TraceEvents []struct{ Name string }
		OtherData   struct{ Notes []string }
	}
	require.NoError(t, json.Unmarshal(text.Bytes(), &file))
	require.Equal(t, notes, file.OtherData.Notes)
	require.Contains(t, notes[0], "24576 short slices were merged")
	require.Contains(t, file.TraceEvents, struct{ Name string }{`<script>\x22\x1b\xff`})
	require.NotContains(t, text.String(), "<script>")
}

func TestOpenHarmsNoFileAndRuntimesDoNotShareOne(t *testing.T) {
	dir := t.TempDir()
	for _, bad := range []string{dir, filepath.Join(dir, "missing", "a.json")} {
		_, err := Open(bad, 0, 1)
		require.ErrorContains(t, err, "cannot write the timeline")
	}
	path := filepath.Join(dir, "a.json")
	require.NoError(t, os.WriteFile(path, []byte(opening+"old"), 0o600))
	_, err := Open(path, 0, 1)
	require.NoError(t, err)
	second, err := Open(path, 0, 1)
	require.NoError(t, err)
	require.NoFileExists(t, filepath.Join(dir, "a.2.json"))
	notes, err := second.Save()
	require.NoError(t, err)
	require.Contains(t, notes[0], "a.2.json")
	kept, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, opening+"old", string(kept))
}

func TestATimelineReplacesOnlyATimeline(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("input.txt", []byte("data"), 0o600))
	_, err := Open("input.txt", 0, 1)
	require.ErrorContains(t, err, "is no timeline")

	timeline, err := Open("out.json", 0, 1)
	require.NoError(t, err)
	for range 2 {
		notes, err := timeline.Save()
		require.NoError(t, err)
		require.Empty(t, notes)
	}
	require.NoError(t, os.Rename("input.txt", "out.json"))
	notes, err := timeline.Save()
	require.NoError(t, err)
	require.Contains(t, notes[0], "out.2.json")
	kept, err := os.ReadFile("out.json")
	require.NoError(t, err)
	require.Equal(t, "data", string(kept))
}
