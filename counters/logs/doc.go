// Package logs writes counter logs, and reads them back, HPX's included.
//
// A [Writer] prints one snapshot at a time in a [Format]. [Read] takes a log as
// people hand it over, and returns its runs and what it could not read.
//
//	log, err := logs.Read(file)
//	figures, _ := log.Runs[0].Final()
//
// docs/logs.md specifies the formats.
package logs
