// Raytrace draws mirrored spheres on a chequered floor, and writes a PNG.
//
// A row of sky is cheap and a row of reflections is dear, and the loop over the
// rows evens that out with no chunk size. The encoder is serial, which the
// counters show as workers without work:
//
//	go run ./examples/raytrace --out=spheres.png --print-counters --print-counter='/threads/time/cumulative@*'
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"time"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

const (
	maxSide = 16_384 // a square picture then takes a gigabyte
	maxGrid = 16
)

func main() {
	width := flag.Int("width", 1280, "width of the picture in pixels")
	height := flag.Int("height", 720, "height of the picture in pixels")
	grid := flag.Int("grid", 2, "rays along each side of a pixel")
	out := flag.String("out", "spheres.png", "the `file` to write")
	sched.Main(func(t *sched.Task) error {
		switch {
		case flag.NArg() > 0:
			return fmt.Errorf("unexpected argument %q: give the file to write as --out=FILE", flag.Arg(0))
		case min(*width, *height) < 1 || max(*width, *height) > maxSide:
			return fmt.Errorf("--width=%d --height=%d: give each a number from 1 to %d", *width, *height, maxSide)
		case *grid < 1 || *grid > maxGrid:
			return fmt.Errorf("--grid=%d: give a number from 1 to %d", *grid, maxGrid)
		}
		start := time.Now()
		file, err := os.Create(*out) // first, so that a bad path wastes no work
		if err != nil {
			return fmt.Errorf("--out: %w", err)
		}
		if err := errors.Join(draw(t.Context(), file, camera{*width, *height, *grid}), file.Close()); err != nil {
			return err
		}
		fmt.Printf("wrote %q, %d×%d, in %.3f s\n", *out, *width, *height, time.Since(start).Seconds())
		return nil
	})
}

func draw(ctx context.Context, w io.Writer, c camera) error {
	picture, err := render(sched.WithName(ctx, "trace"), stillLife(), c)
	if err != nil {
		return err
	}
	return sched.Run(sched.WithName(ctx, "encode"), func(*sched.Task) error { return png.Encode(w, picture) })
}

func render(ctx context.Context, s scene, c camera) (*image.RGBA, error) {
	picture := image.NewRGBA(image.Rect(0, 0, c.width, c.height))
	err := par.For(ctx, c.height, func(y int) {
		for x := range c.width {
			picture.SetRGBA(x, y, c.pixel(s, x, y))
		}
	})
	return picture, err
}
