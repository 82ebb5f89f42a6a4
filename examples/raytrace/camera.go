package main

import (
	"image/color"
	"math"
)

// A camera stands at the origin and looks along z, with y up.
type camera struct {
	width, height int
	grid          int // rays along each side of a pixel
}

// focalLength is in heights of the picture.
const focalLength = 1.4

func (c camera) pixel(s scene, x, y int) color.RGBA {
	var light vector
	for i := range c.grid * c.grid {
		right := float64(x) + (float64(i%c.grid)+0.5)/float64(c.grid) - float64(c.width)/2
		down := float64(y) + (float64(i/c.grid)+0.5)/float64(c.grid) - float64(c.height)/2
		light = light.plus(s.trace(ray{direction: vector{right, -down, focalLength * float64(c.height)}.unit()}, maxBounces))
	}
	light = light.times(1 / float64(c.grid*c.grid))
	return color.RGBA{R: level(light.x), G: level(light.y), B: level(light.z), A: math.MaxUint8}
}

// level encodes light for a screen, whose brightness is about the level squared.
func level(light float64) uint8 { return uint8(math.Round(math.MaxUint8 * math.Sqrt(min(light, 1)))) }
