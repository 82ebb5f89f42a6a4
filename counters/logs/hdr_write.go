package logs

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/text"
)

const (
	hdrVersion = "#[Histogram log format version 1.3]"
	hdrLegend  = `"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"`
)

// An hdrEncoder writes what each histogram has gained since the snapshot
// before, because the tools for this format add the intervals up. The library's
// own writer would cut the start time to whole seconds.
type hdrEncoder struct {
	since    time.Duration
	previous map[string]hist.Counts // nil until the first snapshot
}

func (e *hdrEncoder) encode(out []byte, caption string, samples []counters.Sample) ([]byte, error) {
	now := max(takenAt(samples), e.since)
	if e.previous == nil {
		e.previous = map[string]hist.Counts{}
		start := time.Now().Add(-now)
		seconds := float64(start.UnixMilli()) / 1000
		out = fmt.Appendf(out, "%s\n#[StartTime: %.3f (seconds since epoch), %s]\n#[BaseTime: %.3f (seconds since epoch)]\n%s\n",
			hdrVersion, seconds, start.UTC().Format(time.RFC3339), seconds, hdrLegend)
	}
	if caption != "" {
		out = fmt.Appendf(out, "# %s\n", commentText(inert(caption)))
	}
	var failures error
	written := map[string]bool{}
	for _, s := range samples {
		switch {
		case s.Histogram == nil:
			out = fmt.Appendf(out, "# %s\n", commentText(string(appendNormal(nil, s))))
		case !written[s.Name]: // with and without a reset, the interval is the same
			written[s.Name] = true
			var err error
			out, err = e.appendInterval(out, s, now)
			failures = errors.Join(failures, err)
		}
	}
	e.since = now
	return out, failures
}

func (e *hdrEncoder) appendInterval(out []byte, s counters.Sample, now time.Duration) ([]byte, error) {
	gained := hist.Open(s.Histogram)
	earlier, known := e.previous[s.Name]
	e.previous[s.Name] = gained
	if !s.Reset && earlier.Precision() == gained.Precision() {
		gained = gained.Minus(earlier)
	}
	if known && gained.Total() == 0 {
		return out, nil
	}
	payload, err := gained.HDR().EncodeV2()
	if err != nil {
		return out, fmt.Errorf("encode the histogram %s: %w", text.Printable(s.Name), err)
	}
	tag := strings.NewReplacer("%", "%25", ",", "%2C", " ", "%20").Replace(text.Printable(s.Name))
	return fmt.Appendf(out, "Tag=%s,%.6f,%.6f,%.6f,%s\n",
		tag, e.since.Seconds(), (now - e.since).Seconds(), float64(gained.Max())/float64(time.Millisecond), payload), nil
}

// commentText hides "#[", which readers take for a header wherever it stands.
func commentText(text string) string { return strings.ReplaceAll(text, "#[", `#\u005b`) }
