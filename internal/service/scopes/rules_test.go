package scopes

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/overstory-go/overstory/internal/core/board"
)

func waiting(agent string, files ...string) board.Request {
	payload, _ := json.Marshal(board.FilesWanted{Files: files})
	return board.Request{ID: agent + ":" + strings.Join(files, "+"), Agent: agent, Kind: board.RequestScope, Wait: board.WaitFiles, Payload: payload}
}

func undecided(r board.Request) board.Request {
	r.Wait = board.WaitOwner
	return r
}

func TestDue(t *testing.T) {
	owners := Owners{"ann": {"a"}, "bob": {"b"}, "cy": {"c"}}
	for name, c := range map[string]struct {
		pending []board.Request
		due     string
	}{
		"a free file goes to the first":   {[]board.Request{waiting("ann", "x"), waiting("bob", "x/y"), waiting("cy", "z")}, "ann:x cy:z"},
		"an owned one waits":              {[]board.Request{waiting("ann", "b/in"), waiting("bob", "c")}, ""},
		"an undecided one waits":          {[]board.Request{undecided(waiting("ann", "x"))}, ""},
		"unless it has been given":        {[]board.Request{undecided(waiting("ann", "a/in"))}, "ann:a/in"},
		"the last in a ring borrows":      {[]board.Request{waiting("ann", "b"), waiting("bob", "c"), waiting("cy", "a")}, "cy:a"},
		"one outside the ring does not":   {[]board.Request{waiting("ann", "b"), waiting("bob", "a"), waiting("cy", "a")}, "bob:a"},
		"nobody borrows from one at work": {[]board.Request{waiting("ann", "b"), waiting("bob", "a", "c")}, "ann:b"},
		"a decision makes no ring":        {[]board.Request{undecided(waiting("ann", "b")), waiting("bob", "a")}, ""},
	} {
		var due []string
		for _, r := range owners.Due(c.pending) {
			due = append(due, r.ID)
		}
		if got := strings.Join(due, " "); got != c.due {
			t.Errorf("%s: got %q, want %q", name, got, c.due)
		}
	}
}

// If each agent lands once it waits for nothing, all do.
func TestNoWaitsLastForEver(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		owners, names := Owners{}, strings.Fields("a b c d e")
		for _, name := range names {
			owners[name] = []string{name}
		}
		var pending []board.Request
		for i := range rapid.IntRange(1, 9).Draw(t, "requests") {
			files := rapid.SliceOfN(rapid.SampledFrom(append(names, "x", "y")), 1, 3).Draw(t, "files")
			r := waiting(rapid.SampledFrom(names).Draw(t, "agent"), files...)
			r.ID = fmt.Sprint(i)
			pending = append(pending, r)
		}
		for len(pending) > 0 {
			for _, name := range names {
				if !slices.ContainsFunc(pending, func(r board.Request) bool { return r.Agent == name }) {
					delete(owners, name)
				}
			}
			due := owners.Due(pending)
			if len(due) == 0 {
				t.Fatalf("%v own files, and all wait", owners)
			}
			for _, r := range due {
				owners[r.Agent] = append(owners[r.Agent], r.Wanted().Files...)
			}
			pending = slices.DeleteFunc(pending, func(r board.Request) bool { return isAmong(due, r) })
		}
	})
}
