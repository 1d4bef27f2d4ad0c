package event_test

import (
	"context"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/testkit"
)

func noon() time.Time { return time.Date(2026, 3, 10, 12, 0, 0, 0, time.FixedZone("", 2*60*60)) }

// logOf returns a log of events, a minute apart from noon on.
func logOf(t *testing.T, events ...event.Event) *event.Log {
	t.Helper()
	log, err := event.Open(t.Context(), filepath.Join(t.TempDir(), "board.db"), noon)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = log.Close() })
	for i, e := range events {
		e.At = noon().Add(time.Duration(i) * time.Minute)
		testkit.Must(t, log.Add(t.Context(), e))
	}
	return log
}

func texts(events []event.Event) string {
	var all strings.Builder
	for _, e := range events {
		all.WriteString(e.Text)
	}
	return all.String()
}

func TestFilters(t *testing.T) {
	log := logOf(t,
		event.Event{Text: "a", Kind: event.Spawn, Agent: "ann", Task: "t-2", Run: "t-1"},
		event.Event{Text: "b", Kind: event.ToolStart, Agent: "bob", Task: "t-3", Level: event.Debug},
		event.Event{Text: "c", Kind: event.MailSent, Agent: "ann"},
		event.Event{Text: "d", Kind: event.Denied, Agent: "bob", Task: "t-3", Level: event.Warn},
		event.Event{Text: "e", Kind: event.Failure, Level: event.Error},
	)
	for want, f := range map[string]event.Filter{
		"abcde": {},
		"bd":    {Agent: "bob"},
		"ac":    {Run: "t-1"},
		"c":     {Task: "t-2", Limit: 1},
		"de":    {Level: event.Warn},
		"bcd":   {Since: noon().Add(time.Minute), Until: noon().Add(3 * time.Minute)},
	} {
		if got, err := log.List(t.Context(), f); err != nil || texts(got) != want {
			t.Errorf("%+v gave %q and %v, want %q", f, texts(got), err, want)
		}
	}
	if tools, err := log.Tools(t.Context(), event.Filter{}); err != nil || len(tools) != 1 || tools[0] != (event.ToolUse{Calls: 2, Denied: 1}) {
		t.Errorf("counted %+v and %v", tools, err)
	}
}

func TestFollowLimitsOnlyThePast(t *testing.T) {
	log := logOf(t, event.Event{Text: "a"}, event.Event{Text: "b"})
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	got := ""
	testkit.Must(t, log.Follow(ctx, event.Filter{Limit: 1}, func(events []event.Event) error {
		if got += texts(events); got != "b" {
			stop()
			return nil
		}
		_, err := log.Clear(ctx)
		for _, text := range []string{"c", "d"} {
			testkit.Must(t, log.Add(ctx, event.Event{Text: text}))
		}
		return err
	}))
	if got != "bcd" {
		t.Fatalf("followed %q, want bcd", got)
	}
}

func TestMoment(t *testing.T) {
	for text, want := range map[string]string{
		"1h30m": "03-10 08:30", "5m ago": "03-10 09:55", "2d": "03-08 10:00", "1w": "03-03 10:00",
		"9:15": "03-10 07:15", "09:15:00": "03-10 07:15", "2026-01-02": "01-01 22:00", "2026-01-02 14:30": "01-02 12:30",
		"2026-01-02T14:30:00.123Z": "01-02 14:30", "2026-01-02T14:30-05:00": "01-02 19:30",
		"": "", "10": "", "soon": "", "2026-13-01": "", "25:00": "",
	} {
		at, err := event.Moment(text, noon())
		if got := at.UTC().Format("01-02 15:04"); (err != nil) != (want == "") || err == nil && got != want {
			t.Errorf("%q gave %s and %v, want %q", text, got, err, want)
		}
	}
}
