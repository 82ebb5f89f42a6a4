package counters

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestWhatHasNoMeaningPointsAtWhatHas(t *testing.T) {
	for _, m := range meaningless {
		assert.Nil(t, kindNamed(m.prefix), m.prefix)
		assert.NotNil(t, kindNamed(m.nearest), m.nearest)
	}
}
