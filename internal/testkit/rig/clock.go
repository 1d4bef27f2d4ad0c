package rig

import (
	"sync/atomic"
	"time"
)

// Clock is a clock that moves by a millisecond each time it is read, and otherwise
// only when it is told to.
type Clock struct{ unixMilli atomic.Int64 }

func newClock() *Clock {
	c := new(Clock)
	c.unixMilli.Store(time.Now().UnixMilli()) // files have the real time
	return c
}

// Now returns the time.
func (c *Clock) Now() time.Time { return time.UnixMilli(c.unixMilli.Add(1)) }

// Advance moves the clock on, or back.
func (c *Clock) Advance(d time.Duration) { c.unixMilli.Add(d.Milliseconds()) }
