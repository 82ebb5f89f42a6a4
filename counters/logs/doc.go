// Package logs writes counter logs, and reads them back, HPX's included.
//
// A [Writer] prints one snapshot at a time in a [Format]. [Read] takes a log as
// people hand it over, and returns its runs and what it could not read.
//
//	log, err := logs.Read(file)
//	figures, _ := log.Runs[0].Final()
//
// In every format, what is not printable is written as a Go escape. In normal and
// CSV, a label or caption that begins with =, +, - or @ gets a ' before it, and such a
// sign after a semicolon is written like \u003d, so that no spreadsheet sees a formula.
//
// # normal
//
// A line is as in [counters.Sample.String], and a caption has a line of its own. Nothing
// marks where a run ends: a new one begins where sequence numbers or times start again.
// So repeated calls of [counters.Snapshot.WriteTo] read as separate runs, and the
// readings of a [counters.Reader] as one.
//
// # csv and csv-short
//
// The first snapshot fixes the columns. A counter that is absent has an empty cell; for
// one that appears later, see [Options.Growing]. Where a label covers several counters,
// each column adds what differs, as in wait@queue. A counter without a label has its
// name. A title that would come twice begins with "2:" the second time.
//
// # json
//
// A line is one snapshot, so its totals add up, and one that is cut short cannot pass
// for a whole one:
//
//	{"spindle":1,"sequence":2,"time":1.5,"counters":[{"name":"...","value":923,"unit":"0.01%"}]}
//
// The version, spindle, is always first, and rises only if an older reader would misread
// the line. Ignore members that you do not know. A line may have a caption, and one without
// counters has no sequence or time. A value is a number, "NaN", "+Inf" or "-Inf". A counter
// may also have unit, label, reset and cumulative, as in [counters.Sample], and a histogram:
// count, max, significant digits, and buckets, each the highest duration in ns and a count.
// Its value is then the mean.
//
// # table
//
// Workers, task names and locks are rows, and - marks no figure. A name that is too long
// stands above its figures. Times and bytes keep four digits, and read back so rounded.
// Histograms do not read back.
//
// # hdr
//
// This is version 1.3 of HdrHistogram's interval log. Each histogram has a line for what
// it gained since the snapshot before; after its first, empty ones are left out. The tag
// is its name, with percent signs, commas and spaces escaped as in a URL. Values are
// nanoseconds, and Interval_Max is milliseconds. Other counters are comments: "# " and a
// line of normal.
package logs
