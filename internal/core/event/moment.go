package event

import (
	"strconv"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Moment reads a time as a person gives it to a filter: a while ago, as in 90s,
// 1h30m or 2d; a time of today; or a date, with or without a time and a zone.
// What names no zone is in now's.
func Moment(text string, now time.Time) (time.Time, error) {
	ago := strings.TrimSuffix(text, " ago")
	if d, err := time.ParseDuration(ago); err == nil {
		return now.Add(-d.Abs()), nil
	}
	for unit, days := range map[string]int{"d": 1, "w": 7} {
		if count, ok := strings.CutSuffix(ago, unit); ok {
			if n, err := strconv.ParseUint(count, 10, 16); err == nil {
				return now.AddDate(0, 0, -days*int(n)), nil
			}
		}
	}
	today := now.Format(time.DateOnly) + "T"
	for _, full := range []string{strings.Replace(text, " ", "T", 1), today + text} {
		for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly} {
			if at, err := time.ParseInLocation(layout, full, now.Location()); err == nil {
				return at, nil
			}
		}
	}
	return time.Time{}, fault.New(fault.Usage, "%q is neither a duration nor a time", text).
		Hint("write it like 10m, 2d, 14:30, 2026-01-02 or 2026-01-02T14:30:00Z")
}
