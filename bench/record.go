package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
)

// A record is what -json prints and -from reads.
type record struct {
	Machine machine   `json:"machine"`
	Cases   []*result `json:"cases"`
	Targets []verdict `json:"targets"` // judged afresh when it is read
}

// mostRecordBytes is some thirty times a run of everything for seven rounds.
const mostRecordBytes = 128 << 20

func (rec *record) write(out io.Writer) error {
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(rec)
}

// readRecords joins the parts of a run. It takes each case whole from one of
// them, since only rows that took turns can be compared.
func readRecords(paths []string, warnings io.Writer) (*record, error) {
	all := &record{}
	for i, path := range paths {
		part, err := readRecord(path)
		if err != nil {
			return nil, fmt.Errorf("-from %s: %w", path, err)
		}
		if i > 0 && part.Machine != all.Machine {
			return nil, fmt.Errorf("-from %s is from %v, but %s is from %v", path, part.Machine, paths[0], all.Machine)
		}
		all.Machine = part.Machine
		for _, r := range part.Cases {
			if at := slices.IndexFunc(all.Cases, func(old *result) bool { return old.Name == r.Name }); at >= 0 {
				_, _ = fmt.Fprintf(warnings, "bench: %s replaces the earlier %q\n", path, r.Name)
				all.Cases[at] = r
			} else {
				all.Cases = append(all.Cases, r)
			}
		}
	}
	return all, nil
}

func readRecord(path string) (*record, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, mostRecordBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > mostRecordBytes {
		return nil, fmt.Errorf("over %d MiB", mostRecordBytes>>20)
	}
	rec := &record{}
	if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), rec); err != nil {
		return nil, fmt.Errorf("not the output of -json, in UTF-8: %w", err)
	}
	if len(rec.Cases) == 0 {
		return nil, errors.New("it has no cases")
	}
	for _, r := range rec.Cases {
		if r == nil || r.Name == "" || slices.Contains(r.Rows, nil) {
			return nil, errors.New("a case or a row is empty")
		}
		r.restore()
	}
	return rec, nil
}

// restore fills in what is not saved.
func (r *result) restore() {
	var counts []int
	for _, row := range r.Rows {
		row.of = r
		row.who = cmp.Or(findContender(row.Contender), &contender{name: row.Contender, role: reference})
		if !row.who.oneWorker {
			counts = append(counts, row.Workers)
		}
	}
	if r.Workers == nil {
		slices.Sort(counts)
		r.Workers = slices.Compact(counts)
	}
}

// family returns the cases of a workload, a sweep in the order of its lengths.
func (rec *record) family(workload string) []*result {
	family := slices.DeleteFunc(slices.Clone(rec.Cases), func(r *result) bool { return r.Workload != workload })
	slices.SortStableFunc(family, func(a, b *result) int { return cmp.Compare(a.taskNanoseconds(), b.taskNanoseconds()) })
	relate(family)
	return family
}
