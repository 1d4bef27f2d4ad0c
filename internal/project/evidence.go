package project

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/merge"
)

// Evidence is what git says of the work behind a done request.
type Evidence struct {
	Head    string       `json:"head,omitempty"` // "" if there is no work
	Files   []string     `json:"files"`
	Stat    string       `json:"stat,omitempty"`
	Commits []git.Commit `json:"commits"` // newest first
}

// How much evidence a request keeps.
const (
	evidenceFiles   = 1000
	evidenceCommits = 50
	evidenceLines   = 30
)

func evidenceOf(r board.Request) (e Evidence) {
	_ = json.Unmarshal(r.Evidence, &e) // only done requests have any
	return e
}

// gather returns the evidence of what lies between two commits.
func (p *Project) gather(ctx context.Context, base, head string) (Evidence, error) {
	files, err := p.Repo.Changed(ctx, base, head)
	if err != nil {
		return Evidence{}, err
	}
	stat, err := p.Repo.DiffStat(ctx, base, head)
	if err != nil {
		return Evidence{}, err
	}
	commits, err := p.Repo.Commits(ctx, base, head)
	return Evidence{head, files, proc.LastLines(stat, evidenceLines), commits}, err
}

// evidenceFor returns the evidence of a verified entry, which may have nothing to
// land. The work of a run may not hold a landing that its target lacks: the target
// was set back to be rid of that.
func (p *Project) evidenceFor(ctx context.Context, a agents.Agent, e merge.Entry) (Evidence, error) {
	if e.Head == "" {
		return Evidence{}, nil
	}
	base, err := p.Repo.MergeBase(ctx, git.Branch(e.Target), e.Head)
	if err != nil {
		return Evidence{}, err
	}
	work, err := p.gather(ctx, base, e.Head)
	if err != nil || a.Run == "" || len(work.Commits) < 2 {
		return work, err
	}
	known, err := p.Board.LaneCommits(ctx)
	for _, c := range work.Commits {
		if known.Landed[c.SHA] || known.Reverted[c.SHA] > 0 {
			return work, fault.New(CodeLandStale, "%s has %.7s (%s), which is no longer on %s", e.Branch, c.SHA, c.Subject, e.Target).
				Hint("keep only your own commits: git rebase --onto %s %.12s", e.Target, c.SHA).About(c.SHA)
		}
	}
	return work, err
}

// doneRequest returns the request to finish on this evidence.
func (e Evidence) doneRequest(reason string) board.RequestInput {
	in := board.RequestInput{Kind: board.RequestDone, Comment: clip(reason)}
	if slices.ContainsFunc(e.Files, judgesWork) {
		in.Flags = append(in.Flags, board.FlagTestsOrBuildChanged)
	}
	e.Files, e.Commits = e.Files[:min(len(e.Files), evidenceFiles)], e.Commits[:min(len(e.Commits), evidenceCommits)]
	in.Evidence, _ = json.Marshal(e) // strings always marshal
	return in
}

// judgesWork reports whether a file is a test or a part of the build, so that a
// change to it can make a gate pass that should not.
func judgesWork(file string) bool {
	folder, name := path.Split(file)
	return strings.Contains(name, "_test.") || strings.Contains(name, ".test.") || strings.HasPrefix(folder, ".github/") ||
		strings.HasSuffix(name, ".lock") || strings.Contains(name, "-lock.") ||
		slices.Contains([]string{"Makefile", "go.mod", "go.sum", "go.work", "package.json"}, name) ||
		slices.ContainsFunc(strings.Split(folder, "/"), func(part string) bool { return part == "test" || part == "tests" || part == "__tests__" })
}
