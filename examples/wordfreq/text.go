package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	errBinary   = errors.New("binary")
	errEncoding = errors.New("skipped, as it is neither UTF-8 nor UTF-16 with a byte order mark")
)

// headSize is how much of a file is searched for the NUL that marks it as binary.
const headSize = 8 << 10

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	var data bytes.Buffer
	if _, err := data.ReadFrom(io.LimitReader(file, headSize)); err != nil {
		return "", err
	}
	if strings.ContainsRune(decode(data.Bytes()), 0) {
		return "", errBinary
	}
	if _, err := data.ReadFrom(file); err != nil {
		return "", err
	}
	text := decode(data.Bytes())
	switch {
	case utf8.ValidString(text):
		return text, nil
	case strings.ContainsFunc(text, isControl):
		return "", errBinary
	}
	return "", errEncoding
}

func isControl(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }

// decode turns UTF-16 into UTF-8. A byte order mark stays, as it is no letter.
func decode(data []byte) string {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		if len(data) >= 2 && order.Uint16(data) == '\ufeff' {
			units := make([]uint16, len(data)/2)
			for i := range units {
				units[i] = order.Uint16(data[2*i:])
			}
			return string(utf16.Decode(units))
		}
	}
	return string(data)
}
