package launch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"
)

const (
	formatVersion = 1

	// The file is written and read at intervals of a tenth of the time so far, within these bounds.
	shortestPause = 5 * time.Millisecond
	longestPause  = time.Second
)

// An Address is how a locality reaches the job's server.
type Address struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
}

// Format leaves out the secret, whatever the verb.
func (a Address) Format(f fmt.State, _ rune) { fmt.Fprint(f, a.URL) }

// A notice is the content of a rendezvous file.
type notice struct {
	Version int    `json:"spindle_rendezvous"`
	Job     string `json:"job"`
	Size    int    `json:"size"`
	Address
	Beat int `json:"beat"`
}

var errForeign = errors.New("it is no rendezvous file of Spindle's")

// Publish writes the rendezvous file, which only this user can read. Call
// withdraw, which removes it, as soon as every locality has joined; it may be
// called again. A file of any other kind is never replaced.
//
// Until then the file is rewritten with a rising count. That tells it from one
// left by a killed job, even of the same name, without comparing two hosts' clocks.
func Publish(path string, id Identity, address Address) (withdraw func(), err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("cannot write the rendezvous file %q: %w", path, withoutPath(err))
		}
	}()
	absolute, err := filepath.Abs(path) // the program may change its directory
	if err != nil {
		return nil, err
	}
	if _, err := readNotice(absolute); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	n := notice{Version: formatVersion, Job: id.Job, Size: id.Size, Address: address}
	if err := n.write(absolute); err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	var beating sync.WaitGroup
	beating.Go(func() {
		for start := time.Now(); pause(ctx, start); {
			n.Beat++
			_ = n.write(absolute) // the next beat tries again, and Await reports a file that stands still
		}
	})
	return sync.OnceFunc(func() {
		stop()
		beating.Wait()
		if last, err := readNotice(absolute); err == nil && last.Address == address {
			_ = os.Remove(absolute) // one that stays is known to be stale
		}
	}), nil
}

// Await returns the address that this job's locality 0 is publishing. It waits
// until ctx is done, and its error then says what the file held.
func Await(ctx context.Context, path string, id Identity) (Address, error) {
	var first *notice // the zero notice if there was no file
	for start := time.Now(); ; {
		n, err := readNotice(path)
		var state string
		switch {
		case errors.Is(err, fs.ErrNotExist):
			state = "it is missing or empty; every host must see the same file"
		case isBusy(err):
			state = err.Error()
		case err != nil:
			return Address{}, fmt.Errorf("cannot use the rendezvous file %q: %w", path, withoutPath(err))
		case n.Job != id.Job:
			state = "it belongs to another job"
		case first == nil || n == *first:
			state = "it was left by an earlier job, or locality 0 has stopped"
		case n.Size != id.Size:
			return Address{}, fmt.Errorf("the rendezvous file %q is for a job of %d localities, and this one has %d", path, n.Size, id.Size)
		default:
			return n.Address, nil
		}
		if first == nil && !isBusy(err) {
			first = &n
		}
		if !pause(ctx, start) {
			return Address{}, fmt.Errorf("locality 0 has not written the rendezvous file %q (%s): %w", path, state, context.Cause(ctx))
		}
	}
}

func pause(ctx context.Context, start time.Time) (goOn bool) {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(min(max(time.Since(start)/10, shortestPause), longestPause)):
		return true
	}
}

func (n notice) write(path string) error {
	text, err := json.Marshal(n)
	if err != nil {
		return err
	}
	return writePrivate(path, append(text, '\n'))
}

// writePrivate replaces a file in one step, so that no reader sees a part of it.
func writePrivate(path string, text []byte) error {
	file, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	if err = checkPrivate(file); err == nil {
		_, err = file.Write(text)
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error says more
	}
	return err
}

func readPlainFile(path string) ([]byte, error) {
	// Opening a pipe would block, and a link may be a stranger's.
	if info, err := os.Lstat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errors.New("it is a directory, a link or a device, and must be a plain file")
	}
	return readTrusted(path, plainFileOnly)
}

// readNotice takes an empty file, as mktemp makes, for a missing one.
func readNotice(path string) (notice, error) {
	text, err := readPlainFile(path)
	if err != nil {
		return notice{}, err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return notice{}, fs.ErrNotExist
	}
	// The decoder's errors are dropped, since they may quote the secret.
	var n notice
	err = json.Unmarshal(text, &n)
	switch {
	case n.Version > formatVersion:
		return notice{}, fmt.Errorf("it has format %d, from a newer Spindle; this one reads format %d", n.Version, formatVersion)
	case err != nil || n.Version < 1 || n.URL == "":
		return notice{}, errForeign
	}
	return n, nil
}
