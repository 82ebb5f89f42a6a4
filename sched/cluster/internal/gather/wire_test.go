package gather

import (
	"errors"
	"io"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// fill gives every field a value, so that one which cannot cross the wire shows.
func fill(t *testing.T, v reflect.Value, name string, next func() int64) {
	switch target := v.Addr().Interface().(type) {
	case *hist.Counts:
		recorder := hist.Recorder{Precision: hist.Fine}
		if name == "WaitTimes" {
			recorder.Precision = hist.Coarse
		}
		for _, nanos := range []int64{next(), next() * 1000, 2 * hist.Highest} {
			recorder.Record(nanos, next())
		}
		*target = recorder.Counts()
		return
	case *reading.Waits:
		*target = reading.WaitsOf(map[reading.WorkerID]int64{reading.External: next(), {Index: 40}: next(), {Pool: 1}: next()})
		return
	case *reading.System:
		target.Set(reading.CPUUser, next(), nil)
		target.Set(reading.Throttled, 0, errors.New("no cgroup"))
		return
	case *error:
		*target = errors.New("no schedstat")
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			if !slices.Contains([]string{"Others", "Absent", "Kinds", "Kind", "Untimed", "Unpinned"}, field.Name) {
				require.True(t, field.IsExported(), "gob would drop %s", field.Name)
				fill(t, value, field.Name, next)
			}
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem(), name, next)
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(t, v.Index(i), name, next)
		}
	case reflect.Map:
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		fill(t, key, name, next)
		fill(t, value, name, next)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(key, value)
	case reflect.String:
		v.SetString("n" + string(rune(0x4e00+next())))
	case reflect.Bool:
		v.SetBool(true)
	default:
		v.Set(reflect.ValueOf(next()).Convert(v.Type()))
	}
}

func fullReading(t *testing.T) *reading.Process {
	var n int64
	p := new(reading.Process)
	fill(t, reflect.ValueOf(p).Elem(), "", func() int64 { n++; return n })
	p.Locality, p.Localities = 1, 2
	p.Users[1].Kind, p.Users[1].Real = reading.UserTimer, nil
	p.Locks[0].Name = "\x1b\xff,*" // a lock's name is any text
	return p
}

// everything returns what all kinds of pattern give, as text.
func everything(p *reading.Process) (lines []string) {
	s := reading.Seal[counters.Snapshot](p)
	for _, pattern := range []string{"/*", "/*@*", "/*histogram", "/*histogram@*", "/threads{locality#*/pool#*}/*", "/threads/count/context-switches", "/runtime/time/throttled", "/arithmetics/add@/user/*"} {
		samples, err := s.Select(pattern)
		for _, sample := range samples {
			lines = append(lines, sample.String())
		}
		if err != nil {
			lines = append(lines, err.Error())
		}
	}
	return lines
}

func TestAReadingCrossesTheWireWhole(t *testing.T) {
	p := fullReading(t)
	data, err := encode(nil, p)
	require.NoError(t, err)
	back, err := decode(data, 1)
	require.NoError(t, err)
	require.Greater(t, len(everything(p)), 400)
	require.Equal(t, everything(p), everything(back))
	require.Equal(t, p.Locks[1].InstanceWait, back.Locks[1].InstanceWait)

	_, err = decode(data, 0)
	require.ErrorContains(t, err, "no reading of that locality")
}

func TestReadingsThatBreakAPromiseAreRefused(t *testing.T) {
	for name, spoil := range map[string]func(*reading.Process){
		"two pools of one ID": func(p *reading.Process) { p.Pools[1].ID = p.Pools[0].ID },
		"an escape in a pool": func(p *reading.Process) { p.Pools[0].Name = "a\x1b[2J" },
		"a negative lock":     func(p *reading.Process) { p.Locks[0].Number = -1 },
		"mixed precisions":    func(p *reading.Process) { p.Locks[0].WaitTimes = p.Pools[0].External.Durations },
		"a line in a unit":    func(p *reading.Process) { p.Users[0].Unit = "x\n" },
		"time that runs back": func(p *reading.Process) { p.From = p.To + 1 },
	} {
		p := fullReading(t)
		spoil(p)
		data, err := encode(nil, p)
		require.NoError(t, err)
		_, err = decode(data, 1)
		require.Error(t, err, name)
	}
}

func TestDamagedBytesAreRefusedOrHarmless(t *testing.T) {
	whole := fullReading(t)
	data, err := encode(nil, whole)
	require.NoError(t, err)
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	for range 200 {
		damaged := slices.Clone(data)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		p, err := decode(damaged, 1)
		if err != nil {
			continue
		}
		accepted++
		for _, line := range slices.Concat(everything(p), everything(p.Since(whole))) {
			require.False(t, slices.ContainsFunc([]byte(line), func(b byte) bool { return b < ' ' }), "%q", line)
		}
		_, _ = reading.Seal[counters.Snapshot](p).WriteTo(io.Discard)
	}
	require.Greater(t, accepted, 5)
}
