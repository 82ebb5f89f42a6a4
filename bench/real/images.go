package main

import (
	"context"
	"fmt"
	"hash/crc32"
	"image"
	"image/color"
	"math/rand/v2"

	"github.com/disintegration/imaging"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// prepareImages filters a picture many times over: a short parallel loop and a new picture each time.
func prepareImages(tiny bool) (work, error) {
	width, height, passes := 1024, 768, 30
	if tiny {
		width, height, passes = 40, 30, 3
	}
	picture := image.NewNRGBA(image.Rect(0, 0, width, height))
	_, err := rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	return work{
		plain: []func() error{func() error {
			for range passes {
				picture = imaging.AdjustFunc(picture, rotateHue)
			}
			return nil
		}},
		spindle: func(t *sched.Task) (err error) {
			for i := 0; i < passes && err == nil; i++ {
				picture, err = adjust(t.Context(), picture, rotateHue)
			}
			return err
		},
		result: func() string { return fmt.Sprint(crc32.ChecksumIEEE(picture.Pix)) },
	}, err
}

func rotateHue(c color.NRGBA) color.NRGBA {
	mix := func(a, b uint8) uint8 { return uint8((15*uint32(a) + uint32(b) + 8) / 16) }
	return color.NRGBA{mix(c.R, c.G), mix(c.G, c.B), mix(c.B, c.R), c.A}
}

// adjust is not inlined, so that it calls filter through a pointer, as the library must.
//
//go:noinline
func adjust(ctx context.Context, from *image.NRGBA, filter func(color.NRGBA) color.NRGBA) (*image.NRGBA, error) {
	to := image.NewNRGBA(from.Rect)
	return to, par.For(ctx, to.Rect.Dy(), func(y int) {
		row := to.Pix[y*to.Stride:][:to.Stride]
		copy(row, from.Pix[y*from.Stride:]) // the library, too, copies a row and then changes it
		for ; len(row) >= 4; row = row[4:] {
			c := filter(color.NRGBA{row[0], row[1], row[2], row[3]})
			row[0], row[1], row[2], row[3] = c.R, c.G, c.B, c.A
		}
	})
}
