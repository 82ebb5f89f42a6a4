package hist

// Precision returns the precision of the buckets, or 0 if there are none.
func (c Counts) Precision() Precision { return c.precision }
