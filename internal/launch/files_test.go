//go:build unix

package launch

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/spindle/spindle/internal/testing/testenv"
)

var (
	ourJob  = Identity{Size: 4, Job: "ours"}
	address = Address{URL: "nats://127.0.0.1:1", Secret: "swordfish"}
)

func fileWith(t *testing.T, content string, mode os.FileMode) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	require.NoError(t, os.Chmod(path, mode))
	return path
}

func publish(t *testing.T, path string, id Identity, a Address) func() {
	t.Helper()
	withdraw, err := Publish(path, id, a)
	require.NoError(t, err)
	t.Cleanup(withdraw)
	return withdraw
}

func await(path string, id Identity, limit time.Duration) (Address, error) {
	ctx, cancel := context.WithTimeout(context.Background(), limit)
	defer cancel()
	return Await(ctx, path, id)
}

func TestReadersGetTheAddressAndNothingIsLeft(t *testing.T) {
	path := filepath.Join(t.TempDir(), "rendezvous")
	found := make(chan error)
	read := func() {
		got, err := await(path, ourJob, testenv.Patience)
		if err == nil && got != address {
			err = fmt.Errorf("got %v", got)
		}
		found <- err
	}
	go read()
	withdraw := publish(t, path, ourJob, address)
	for range 8 {
		go read()
	}
	for range 9 {
		require.NoError(t, <-found)
	}
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.Equal(t, os.FileMode(0o600), info.Mode())

	_, err = await(path, Identity{Size: 3, Job: "ours"}, testenv.Patience)
	require.ErrorContains(t, err, "a job of 4 localities, and this one has 3")
	_, err = await(path, Identity{Size: 4, Job: "theirs"}, 30*time.Millisecond)
	require.ErrorContains(t, err, "belongs to another job")

	withdraw()
	left, err := os.ReadDir(filepath.Dir(path))
	require.NoError(t, err)
	require.Empty(t, left)
	_, err = await(path, ourJob, 0)
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.ErrorContains(t, err, "locality 0 has not written")
}

func TestTheFileOfAKilledJobOfTheSameNameIsNotUsed(t *testing.T) {
	// This text is format 1, which every release must read.
	path := fileWith(t, `{"spindle_rendezvous":1,"job":"ours","size":4,"url":"nats://127.0.0.1:2","secret":"old","beat":7}`, 0o600)
	_, err := await(path, ourJob, 50*time.Millisecond)
	require.ErrorContains(t, err, "left by an earlier job")

	publish(t, path, ourJob, address)
	got, err := await(path, ourJob, testenv.Patience)
	require.NoError(t, err)
	require.Equal(t, address, got)
}

func TestAnEmptyFileIsReplaced(t *testing.T) {
	path := fileWith(t, "", 0o644)
	publish(t, path, ourJob, address)
	got, err := await(path, ourJob, testenv.Patience)
	require.NoError(t, err)
	require.Equal(t, address, got)
}

func TestOtherFilesAreRefusedAndKept(t *testing.T) {
	good := `{"spindle_rendezvous":1,"job":"ours","size":4,"url":"u","secret":"swordfish"}`
	link, pipe := filepath.Join(t.TempDir(), "link"), filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, os.Symlink(fileWith(t, good, 0o600), link))
	require.NoError(t, syscall.Mkfifo(pipe, 0o600))
	cases := map[string]string{
		fileWith(t, "my thesis", 0o600):                         "no rendezvous file",
		fileWith(t, `{"url":"u"}`, 0o600):                       "no rendezvous file",
		fileWith(t, good[:len(good)-2], 0o600):                  "no rendezvous file",
		fileWith(t, strings.Repeat("[", maxFileSize), 0o600):    "no rendezvous file",
		fileWith(t, `{"spindle_rendezvous":2,"url":[]}`, 0o600): "format 2, from a newer Spindle",
		fileWith(t, strings.Repeat(" ", maxFileSize+1), 0o600):  "larger than 64 KiB",
		fileWith(t, good, 0o620):                                "other users can write it (mode 0620)",
		fileWith(t, good, 0o602):                                "other users can write it",
		t.TempDir():                                             "must be a plain file",
		link:                                                    "must be a plain file",
		pipe:                                                    "must be a plain file",
	}
	if strangers := fileWith(t, good, 0o600); os.Geteuid() == 0 && os.Chown(strangers, 12345, 12345) == nil {
		cases[strangers] = "belongs to another user (12345)"
	}
	for path, want := range cases {
		before, err := os.Lstat(path)
		require.NoError(t, err)
		_, readErr := await(path, ourJob, testenv.Patience)
		_, writeErr := Publish(path, ourJob, address)
		for _, err := range []error{readErr, writeErr} {
			require.ErrorContains(t, err, want)
			require.ErrorContains(t, err, path)
			require.NotContains(t, err.Error(), "swordfish")
		}
		after, err := os.Lstat(path)
		require.NoError(t, err)
		require.True(t, os.SameFile(before, after), path)
	}
	_, err := Publish(filepath.Join(t.TempDir(), "no", "file"), ourJob, address)
	require.ErrorContains(t, err, "no such file or directory")
}

func TestAnAddressPrintsWithoutItsSecret(t *testing.T) {
	require.NotContains(t, fmt.Sprintf("%v %+v %#v %s %q", address, &address, address, address, []Address{address}), address.Secret)
}

func TestSecretsAsPeopleSaveThem(t *testing.T) {
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("swordfish\r\n")
	require.NoError(t, err)
	t.Setenv(SecretVariable, " from the variable\n")
	for _, content := range []string{"swordfish", "swordfish\n", "\n swordfish \r\n\r\n", "\ufeffswordfish\n", wide} {
		secret, err := Secret(fileWith(t, content, 0o644))
		require.NoError(t, err)
		require.Equal(t, "swordfish", secret)
	}
	secret, err := Secret("")
	require.NoError(t, err)
	require.Equal(t, "from the variable", secret)

	for path, want := range map[string]string{
		fileWith(t, " \n", 0o600):                               "is empty",
		fileWith(t, "# ours\nswordfish\n", 0o600):               "several lines",
		fileWith(t, "swordfish\x00\xff", 0o600):                 "printable ASCII",
		fileWith(t, "swordfish", 0o666):                         "other users can write it",
		fileWith(t, strings.Repeat("swordfish", 10_000), 0o600): "larger than 64 KiB",
		t.TempDir():                          "is a directory",
		filepath.Join(t.TempDir(), "absent"): "no such file",
	} {
		_, err := Secret(path)
		require.ErrorContains(t, err, want)
		require.NotContains(t, err.Error(), "swordfish")
	}
}

func TestTheDefaultRendezvousIsWhereNoOtherUserCanWrite(t *testing.T) {
	session, runtimeDir, temporary, cache, home := t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temporary)
	t.Setenv("XDG_CACHE_HOME", cache)
	t.Setenv("HOME", home)
	dirs := []string{session, runtimeDir, temporary, home}
	if known, _ := os.UserCacheDir(); known == cache {
		dirs = []string{session, runtimeDir, temporary, cache, home}
	}
	env := openMPI + "PMIX_SERVER_TMPDIR=" + session + " XDG_RUNTIME_DIR=" + runtimeDir
	for _, dir := range dirs {
		require.NoError(t, os.Chmod(dir, 0o755))
		require.Equal(t, dir, filepath.Dir(identityOf(t, env).Rendezvous))
		require.NoError(t, os.Chmod(dir, 0o777))
	}
	require.Empty(t, identityOf(t, env).Rendezvous)
}
