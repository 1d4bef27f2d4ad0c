package merge_test

import (
	"context"
	"errors"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// landAll lands one change after another, each made on the one before.
func (p *project) landAll(changes ...files) (commits []merge.Commit) {
	for i, change := range changes {
		p.enqueue(p.branch(string(rune('a'+i)), change))
		r := p.land(merge.Landed)[0]
		commits = append(commits, merge.Commit{SHA: r.Commit, Task: r.Task, Title: r.Title})
	}
	return commits
}

func TestRevert(t *testing.T) {
	for _, strategy := range []string{merge.StrategyMerge, merge.StrategySquash} {
		t.Run(strategy, func(t *testing.T) {
			p := newProject(t, merge.Options{Strategy: strategy}, files{"f": "0\n"})
			commits := p.landAll(files{"f": "1\n", "plan": "p"}, files{"f": "2\n"}, files{"g": "g"})
			var recorded string
			tip, err := p.Revert(t.Context(), merge.Reversal{
				Target: "main", Gate: p.gate, Commits: commits[:2], Omit: []string{"plan"},
				Record: func(_ context.Context, commit string) error { recorded = commit; return nil },
			})
			testkit.Must(t, err)
			equal(t, "tip and record", tip+recorded, p.tip()+p.tip())
			equal(t, "history", p.subjects(), `Revert "Do a", Revert "Do b", Do c, Do b, Do a, Start, First commit`)
			equal(t, "files", p.Read("f")+p.Read("g")+p.Read("plan"), "0\ngp")
		})
	}
}

func TestFailedRevertChangesNothing(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"f": "0\n"})
	commits := p.landAll(files{"f": "1\n"}, files{"f": "2\n"}, files{"g": "g"})
	elsewhere := merge.Commit{SHA: p.branch("x", files{"x": "x"}).Head}
	tip, undone := p.tip(), false
	for want, r := range map[fault.Code]merge.Reversal{
		merge.CodeConflict:   {Commits: commits[:1]},
		merge.CodeGateFailed: {Commits: commits[2:], Gate: []string{"test -e g"}},
		fault.NotFound:       {Commits: []merge.Commit{elsewhere}},
		"":                   {Commits: commits[2:], Record: func(context.Context, string) error { return errors.New("no") }},
		merge.CodeBlocked: {
			Commits: commits[1:2],
			Record:  func(context.Context, string) error { p.Write("f", "mine"); return nil },
			Undo:    func(context.Context, string) error { undone = p.Read("f") == "mine"; p.Write("f", "2\n"); return nil },
		},
	} {
		r.Target = "main"
		if _, err := p.Revert(t.Context(), r); err == nil || fault.CodeOf(err) != want {
			t.Errorf("got %v, want code %q", err, want)
		}
		equal(t, "tip", p.tip(), tip)
	}
	equal(t, "undone", undone, true)
}

func TestFollow(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	follow := func(want fault.Code) string {
		t.Helper()
		if err := p.Follow(t.Context(), "next", "main", p.gate); fault.CodeOf(err) != want || (err == nil) != (want == "") {
			t.Fatalf("got %v, want code %q", err, want)
		}
		return p.Git("rev-parse", "next")
	}
	equal(t, "a new branch", follow(""), p.tip())
	commit(p.Repo, "One", files{"one": "1"})
	equal(t, "a branch with nothing of its own", follow(""), p.tip())

	e := p.branch("a", files{"a": "a"})
	e.Target = "next"
	p.enqueue(e)
	p.land(merge.Landed)
	commit(p.Repo, "Two", files{"two": "2"})
	merged := follow("")
	equal(t, "files", p.Git("ls-tree", "--name-only", "next"), "README.md\na\none\ntwo")
	equal(t, "a branch that is up to date", follow(""), merged)

	commit(p.Repo, "Red", files{"two": "bug"})
	follow(merge.CodeGateFailed)
	runs := p.gateRuns()
	equal(t, "after a red base", follow(merge.CodeGateFailed), merged)
	equal(t, "gate runs", p.gateRuns(), runs)

	commit(p.Repo, "Clash", files{"two": "2", "a": "mine"})
	equal(t, "after a conflict", follow(merge.CodeConflict), merged)
}
