package logs

import (
	"bytes"
	"compress/zlib"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"net/url"
	"strconv"
	"strings"
	"time"

	hdr "github.com/HdrHistogram/hdrhistogram-go"

	"github.com/spindle/spindle/internal/measure/hist"
)

// hdrCookie begins every compressed histogram in base64.
const hdrCookie = ",HISTF"

func (p *parser) takeHDR(l line) int {
	var f Figure
	var err error
	comment, commented := strings.CutPrefix(l.text, "# ")
	switch {
	case strings.HasPrefix(l.text, "#[Histogram log format version"):
		p.inHDR, p.open = true, false
		return 1
	case p.inHDR && (strings.HasPrefix(l.text, "#[") || l.text == hdrLegend):
		return 1
	case p.inHDR && commented && !strings.Contains(comment, "[s]") && nameStart(comment) < 0:
		p.caption = comment
		return 1
	case p.inHDR && commented:
		r := findRecord(comment)
		if f, err = r.Figure, r.err; err == nil && l.open && f.Unit == "" {
			f.Line = l.number
			p.doubtEnd(&f)
		}
	case strings.HasPrefix(l.text, "Tag=/") || strings.Contains(l.text, hdrCookie) && nameStart(l.text) < 0 && p.table == nil:
		f, err = parseInterval(l.text)
	default:
		return 0
	}
	if err != nil {
		p.report(l.number, Skipped, "%v", err)
		return 1
	}
	f = p.keepFigure(f)
	f.Line = l.number
	// An interval's end is the sum of two rounded times.
	if !p.continues(HDR) {
		p.addReading(HDR, true, f)
	} else if after := f.Time - p.reading().Figures[0].Time; after.Abs() > time.Microsecond {
		p.addReading(HDR, after < 0, f)
	} else {
		p.reading().Figures = append(p.reading().Figures, f)
	}
	return 1
}

// parseInterval reads Tag=name,start,length,max,histogram.
func parseInterval(text string) (f Figure, err error) {
	fields := strings.Split(text, ",")
	tag, tagged := strings.CutPrefix(fields[0], "Tag=")
	if f.Name, err = url.PathUnescape(tag); !tagged || err != nil || !isName(f.Name) {
		return f, errors.New("the interval is not tagged with a counter's name")
	}
	if len(fields) != 5 {
		return f, errors.New("it is not a whole interval of five fields; it may be cut short")
	}
	start, startErr := parseSeconds(fields[1])
	length, lengthErr := parseSeconds(fields[2])
	millis, maxErr := strconv.ParseFloat(fields[3], 64)
	if _, ok := duration(millis / 1000); startErr != nil || lengthErr != nil || maxErr != nil || !ok {
		return f, errors.New("the interval's start, length or maximum is not a time")
	}
	d, err := decodeHistogram(fields[4])
	if err != nil {
		return f, fmt.Errorf("the histogram is damaged or cut short: %w", err)
	}
	d.Max = int64(math.Round(millis * float64(time.Millisecond)))
	if f.Histogram, err = d.histogram(); err != nil {
		return f, err
	}
	f.Sample = f.WithInt(hist.Open(f.Histogram).Mean())
	f.Unit, f.Time, f.Reset = "ns", start+length, true
	return f, nil
}

func decodeHistogram(payload string) (d distribution, err error) {
	// The library allocates all that the header asks for, so look at that first.
	raw, err := base64.StdEncoding.DecodeString(payload)
	if err != nil {
		return d, err
	}
	inflated, err := zlib.NewReader(bytes.NewReader(raw[min(8, len(raw)):]))
	if err != nil {
		return d, err
	}
	var header [16]byte
	if _, err = io.ReadFull(inflated, header[:]); err != nil {
		return d, err
	}
	digits := binary.BigEndian.Uint32(header[12:])
	if digits > uint32(hist.Fine) {
		return d, fmt.Errorf("it has %d digits, and at most %d are read", digits, hist.Fine)
	}
	h, err := hdr.Decode([]byte(payload))
	if err != nil {
		return d, err
	}
	d.Digits = hist.Precision(digits)
	for _, bar := range h.Distribution() {
		if bar.Count > 0 {
			d.Buckets = append(d.Buckets, [2]int64{bar.To, bar.Count})
		}
	}
	return d, nil
}
