package main

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

//go:embed install-peers.sh native/*
var nativeSources embed.FS

var errNotBuilt = errors.New("not built from these sources; run bench/install-peers.sh")

// nativeProgram returns the path of a native peer's program.
func nativeProgram(name string) (string, error) {
	dir, err := nativeDir()
	if err != nil {
		return "", err
	}
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err != nil {
		return "", errNotBuilt
	}
	return path, nil
}

// nativeDir returns where install-peers.sh puts the programs. Its name is a
// digest of their sources, so a stale program is never found.
func nativeDir() (string, error) {
	cache, err := cacheDir()
	if err != nil {
		return "", err
	}
	digest := sha256.New()
	err = fs.WalkDir(nativeSources, ".", func(path string, entry fs.DirEntry, err error) error {
		// The script's glob passes over hidden files, such as an editor's.
		if err != nil || entry.IsDir() || entry.Name()[0] == '.' {
			return err
		}
		source, err := nativeSources.ReadFile(path)
		digest.Write(source)
		return err
	})
	return filepath.Join(cache, hex.EncodeToString(digest.Sum(nil)[:8])), err
}

func cacheDir() (string, error) {
	if dir := os.Getenv("SPINDLE_BENCH_CACHE"); dir != "" {
		return dir, nil
	}
	userCache, err := os.UserCacheDir()
	return filepath.Join(userCache, "spindle-bench"), err
}
