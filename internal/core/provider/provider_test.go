package provider

import (
	"fmt"
	"testing"
	"time"
)

func TestAnOutageGrowsUntilATurnCompletes(t *testing.T) {
	outages, now := Outages{}, time.Unix(0, 0)
	var waits []time.Duration
	for range 6 {
		wait := outages.Fail("claude", now, time.Minute)
		if again := outages.Fail("claude", now.Add(wait-1), time.Minute); again != 0 || outages.Down("codex", now) {
			t.Fatalf("a second failure adds %s, or counts against another provider", again)
		}
		waits, now = append(waits, wait), now.Add(wait)
	}
	if got := fmt.Sprint(waits); got != "[1m0s 2m0s 4m0s 8m0s 15m0s 15m0s]" {
		t.Errorf("got %s", got)
	}
	outages.Fail("claude", now, time.Minute)
	outages.Succeed("claude", now.Add(-time.Second))
	if !outages.Down("claude", now) {
		t.Error("a turn from before the failure has ended the outage")
	}
	outages.Succeed("claude", now.Add(time.Second))
	if wait := outages.Fail("claude", now.Add(2*time.Second), time.Minute); wait != time.Minute {
		t.Errorf("after a completed turn the wait is %s", wait)
	}
}
