package loop

import (
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/service/messaging"
)

// watchdog decides when a silent agent is nudged and when it is reported. It
// only ever sends mail: silence may be a long test run, so it ends nobody.
type watchdog struct {
	now   time.Time
	since time.Time // when its unbroken watch began
}

// maxGapBetweenLooks is the longest gap between two looks that is not a break in the watch.
const maxGapBetweenLooks = 30 * tick

// at returns the watchdog as it looks at now. Silence that it did not witness
// counts against nobody: after a laptop's sleep, everyone seems to have been
// silent for hours.
func (w watchdog) at(now time.Time) watchdog {
	now = now.Round(0) // the wall clock, which is the one on record
	if now.Sub(w.now).Abs() > maxGapBetweenLooks {
		w.since = now
	}
	w.now = now
	return w
}

// rung returns where on the ladder an agent belongs: where it is, one higher
// after each silence, or back on the ground.
func (w watchdog) rung(a agents.Agent, blocked bool, silence time.Duration) int {
	for _, t := range []*time.Time{&a.PhaseAt, &a.ActiveAt, &a.NudgedAt} {
		if t.Sub(w.now) > maxGapBetweenLooks { // the clock has been set back since
			*t = w.since
		}
	}
	switch {
	case a.Nudges > 0 && a.ActiveSince(a.NudgedAt, silence):
		return 0
	case a.Phase != agents.Busy, blocked, a.Nudges >= messaging.TopRung:
		return a.Nudges
	case a.Done && !a.Persistent, a.Persistent && a.Hookless(): // it may rightly have nothing to do
		return a.Nudges
	}
	quietSince := slices.MaxFunc([]time.Time{w.since, a.PhaseAt, a.ActiveAt, a.NudgedAt}, time.Time.Compare)
	if w.now.Sub(quietSince) < silence {
		return a.Nudges
	}
	return a.Nudges + 1
}
