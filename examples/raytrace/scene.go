package main

import "math"

const (
	maxBounces = 6
	ambient    = 0.15 // the share of the light that reaches a shadow
	nearest    = 1e-6 // a closer hit is the surface that the ray is leaving
	floorLevel = -1.5
)

var (
	sun     = vector{-0.6, 0.9, -0.5}.unit()
	horizon = vector{0.85, 0.85, 0.9}
	zenith  = vector{0.1, 0.25, 0.7}
)

type surface struct {
	colour vector
	mirror float64 // the share of the light that it reflects
}

type sphere struct {
	centre vector
	radius float64
	surface
}

// A scene is spheres between a floor and a sky.
type scene []sphere

// stillLife returns a large mirror in a ring of coloured spheres.
func stillLife() scene {
	const ring = 12
	s := scene{{vector{0, floorLevel + 1.6, 9}, 1.6, surface{vector{0.6, 0.6, 0.6}, 0.85}}}
	for i := range ring {
		angle := 2 * math.Pi * (float64(i) + 0.5) / ring
		hue := func(shift float64) float64 { return 0.5 + 0.48*math.Cos(angle+2*math.Pi*shift/3) }
		centre := vector{3.2 * math.Sin(angle), floorLevel + 0.45, 9 + 3.2*math.Cos(angle)}
		s = append(s, sphere{centre, 0.45, surface{vector{hue(0), hue(1), hue(2)}, 0.15}})
	}
	return s
}

// distance returns how far r goes before it enters the sphere, or +Inf.
func (s *sphere) distance(r ray) float64 {
	toCentre := s.centre.minus(r.from)
	along := toCentre.dot(r.direction)
	if square := s.radius*s.radius - toCentre.dot(toCentre) + along*along; square >= 0 {
		if d := along - math.Sqrt(square); d > nearest {
			return d
		}
	}
	return math.Inf(1)
}

// firstSphere returns the first sphere on r's way, or nil and +Inf.
func (s scene) firstSphere(r ray) (first *sphere, distance float64) {
	distance = math.Inf(1)
	for i := range s {
		if d := s[i].distance(r); d < distance {
			first, distance = &s[i], d
		}
	}
	return first, distance
}

// trace returns the light that comes back along r.
func (s scene) trace(r ray, bounces int) vector {
	ball, distance := s.firstSphere(r)
	if toFloor := (floorLevel - r.from.y) / r.direction.y; toFloor > nearest && toFloor < distance {
		point := r.from.plus(r.direction.times(toFloor))
		light := s.shade(ray{point, r.direction}, vector{y: 1}, floorAt(point), bounces)
		return horizon.mix(light, math.Exp(-toFloor*toFloor/4000)) // haze hides squares smaller than a pixel
	}
	if ball == nil {
		return horizon.mix(zenith, math.Sqrt(max(r.direction.y, 0)))
	}
	point := r.from.plus(r.direction.times(distance))
	return s.shade(ray{point, r.direction}, point.minus(ball.centre).unit(), ball.surface, bounces)
}

func floorAt(point vector) surface {
	if math.Mod(math.Floor(point.x)+math.Floor(point.z), 2) == 0 {
		return surface{vector{0.85, 0.82, 0.75}, 0.1}
	}
	return surface{vector{0.08, 0.08, 0.1}, 0.1}
}

// shade returns the light that leaves a surface where a ray has arrived.
func (s scene) shade(arrival ray, normal vector, at surface, bounces int) vector {
	brightness := ambient
	if blocker, _ := s.firstSphere(ray{arrival.from, sun}); blocker == nil {
		brightness += (1 - ambient) * max(normal.dot(sun), 0)
	}
	light := at.colour.times(brightness)
	if bounces == 0 {
		return light
	}
	onward := arrival.direction.minus(normal.times(2 * arrival.direction.dot(normal)))
	return light.mix(s.trace(ray{arrival.from, onward}, bounces-1), at.mirror)
}
