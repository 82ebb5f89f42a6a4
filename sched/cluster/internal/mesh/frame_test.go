package mesh

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

// takeFrames gives locality 0 of 2 some frames that bear the job's seal, and checks
// that its windows stay true and its memory in proportion.
func takeFrames(t *testing.T, bodies ...[]byte) Traffic {
	m, err := newMesh(Config{Size: 2, Secret: "s"})
	require.NoError(t, err)
	m.seal, _ = newSeal("s", "", false)
	m.lease.extend(math.MaxInt64)
	l := m.links[1]
	l.out.publishing = true // there is no connection
	var delivered Volume
	handler := func(_ int, message []byte) { delivered.add(Volume{1, int64(len(message))}) }
	for c := range Channels {
		m.handler[c].Store(&handler)
	}
	total := 0
	for i, body := range bodies {
		frame := make([]byte, envelopeSize)
		envelope{1, 0, linkFrame, uint64(i + 1)}.put(frame)
		m.receive(m.seal.close(append(frame, body...)))
		total += len(body)
	}
	require.Equal(t, delivered, m.Traffic().Received.Total())
	require.LessOrEqual(t, cap(l.in.assembly.data), 17*total)
	return m.Traffic()
}

func body(s status, records ...record) []byte {
	b := make([]byte, statusSize)
	s.window = max(s.window, 1)
	s.put(b)
	for _, r := range records {
		b = appendRecord(b, r)
	}
	return b
}

var (
	whole = record{Windows, 0, []byte("whole")}
	begun = record{Actions, 3, []byte("be")}
)

func TestAMalformedFrameHasNoEffect(t *testing.T) {
	good := body(status{}, whole, begun, record{Actions, 0, []byte("gun")})
	for name, bad := range map[string][]byte{
		"no status":             good[:statusSize-1],
		"cut short":             good[:len(good)-1],
		"only a channel":        append(body(status{}, whole), 0),
		"no such channel":       body(status{}, whole, record{channel: Channels}),
		"too long":              body(status{}, record{Actions, MaxMessage, []byte("x")}),
		"an endless number":     append(body(status{}), 0, 0, 255, 255, 255, 255, 255, 255, 255, 255, 255, 1),
		"a part too many":       body(status{}, begun, record{Actions, 0, []byte("guns")}),
		"a change of channel":   body(status{}, begun, record{Job, 0, []byte("gun")}),
		"acknowledges too much": body(status{received: 1}, whole),
		"releases too much":     body(status{released: [Channels]int64{Job: 1}}, whole),
		"a negative offset":     body(status{offset: -1}, whole),
	} {
		traffic := takeFrames(t, bad, good)
		require.EqualValues(t, 1, traffic.Refused, name)
		require.Equal(t, Volume{2, 10}, traffic.Received.Total(), name)
	}
}

func TestDamagedFramesKeepTheCountsTrue(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		first := body(status{}, whole, begun)
		second := body(status{offset: weight(len(first) - statusSize)}, record{Actions, 0, []byte("gun")}, whole)
		for _, b := range [][]byte{first, second}[random.IntN(2):] {
			b[len(b)-1-random.IntN(len(b)>>random.IntN(3))] = byte(random.Uint32() >> random.IntN(32))
		}
		takeFrames(t, first, second)
	}
}

func FuzzFrames(f *testing.F) {
	f.Add(body(status{}, whole, begun), body(status{offset: weight(13)}, record{Actions, 0, []byte("gun")}))
	f.Add(body(status{}, record{Actions, MaxMessage - 1, []byte("x")}), body(status{flags: wantsAnswer}))
	f.Fuzz(func(t *testing.T, first, second []byte) { takeFrames(t, first, second) })
}
