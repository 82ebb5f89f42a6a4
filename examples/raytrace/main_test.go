package main

import (
	"image/png"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// A sphere of radius r at distance d fills a cone whose slope is r/√(d²−r²).
func TestASphereCoversTheAreaThatGeometryGives(t *testing.T) {
	const side = 200
	red := scene{{vector{z: 5}, 1, surface{colour: vector{x: 1}}}}
	picture, err := render(t.Context(), red, camera{side, side, 1})
	require.NoError(t, err)
	covered := 0
	for i := range side * side {
		if c := picture.RGBAAt(i%side, i/side); c.R > 0 && c.G == 0 {
			covered++
		}
	}
	radius := focalLength * side / math.Sqrt(5*5-1)
	require.InEpsilon(t, math.Pi*radius*radius, covered, 0.01)
}

func TestTheFileHoldsWhatASerialLoopDraws(t *testing.T) {
	child := testenv.NewChild(t, main, "--width=61", "--height=37", "--grid=2", "--threads=2", "--print-counter=/threads/time/cumulative@*")
	child.Dir = t.TempDir()
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.Regexp(t, `(?s)@encode,.*@trace,`, got.Stdout)

	file, err := os.Open(filepath.Join(child.Dir, "spheres.png"))
	require.NoError(t, err)
	defer file.Close()
	picture, err := png.Decode(file)
	require.NoError(t, err)
	c, s := camera{61, 37, 2}, stillLife()
	for y := range c.height {
		for x := range c.width {
			require.Equal(t, c.pixel(s, x, y), picture.At(x, y), "pixel %d, %d", x, y)
		}
	}
}

func TestBadArgumentsAreRefused(t *testing.T) {
	for arg, want := range map[string]string{
		"--width=0": "from 1 to 16384", "--height=16385": "from 1 to 16384", "--grid=0": "from 1 to 16",
		"--out=.": "--out: open .", "a.png": "as --out=FILE",
	} {
		t.Run(arg, func(t *testing.T) {
			got := testenv.NewChild(t, main, "--width=2", "--height=2", arg).Outcome(t)
			require.Equal(t, 1, got.Status)
			require.Contains(t, got.Stderr, want)
		})
	}
}
