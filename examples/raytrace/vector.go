package main

import "math"

// A vector is a point, a direction, or an amount of red, green and blue light.
type vector struct{ x, y, z float64 }

func (a vector) plus(b vector) vector   { return vector{a.x + b.x, a.y + b.y, a.z + b.z} }
func (a vector) minus(b vector) vector  { return a.plus(b.times(-1)) }
func (a vector) times(k float64) vector { return vector{k * a.x, k * a.y, k * a.z} }
func (a vector) dot(b vector) float64   { return a.x*b.x + a.y*b.y + a.z*b.z }
func (a vector) unit() vector           { return a.times(1 / math.Sqrt(a.dot(a))) }

// mix moves a toward b by a share from 0 to 1.
func (a vector) mix(b vector, share float64) vector { return a.times(1 - share).plus(b.times(share)) }

// A ray has a direction of length 1.
type ray struct{ from, direction vector }
