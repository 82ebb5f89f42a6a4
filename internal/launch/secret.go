package launch

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"unicode"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// SecretVariable may hold the job's secret.
const SecretVariable = "SPINDLE_SECRET"

// maxFileSize limits rendezvous and secret files.
const maxFileSize = 64 << 10

// NewSecret returns 128 random bits or more, as text.
func NewSecret() string { return rand.Text() }

// Secret returns the secret that the user chose: the one in the file at path, or
// in SPINDLE_SECRET if path is empty. With neither, it is empty. Space around it
// does not count, and no error quotes it.
func Secret(path string) (string, error) {
	source, text := SecretVariable, os.Getenv(SecretVariable)
	if path != "" {
		source = fmt.Sprintf("the secret file %q", path)
		content, err := readTrusted(path, 0)
		if err != nil {
			return "", fmt.Errorf("cannot use %s: %w", source, withoutPath(err))
		}
		text = string(content)
	}
	secret := strings.TrimSpace(text)
	switch {
	case secret == "" && path != "":
		return "", fmt.Errorf("%s is empty", source)
	case strings.ContainsAny(secret, "\r\n"):
		return "", fmt.Errorf("%s has several lines, and must hold only the secret", source)
	case strings.ContainsFunc(secret, func(r rune) bool { return r < ' ' || r >= unicode.MaxASCII }):
		return "", fmt.Errorf("%s must hold printable ASCII only; write random bytes in hex or base64", source)
	}
	return secret, nil
}

// readTrusted returns, as UTF-8, the text of a file that no other user can have written.
func readTrusted(path string, flags int) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|flags, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if err := checkTrusted(file); err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(file, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxFileSize {
		return nil, fmt.Errorf("it is larger than %d KiB", maxFileSize>>10)
	}
	content, _, err = transform.Bytes(encodings.BOMOverride(transform.Nop), content)
	return content, err
}

// withoutPath is for messages that name the file themselves.
func withoutPath(err error) error {
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		return inner.Err
	}
	return err
}
