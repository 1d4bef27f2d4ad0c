package landing

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/suite"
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

// EvidenceOf returns what a request has kept. Only done requests have any.
func EvidenceOf(r board.Request) (e Evidence) {
	_ = json.Unmarshal(r.Evidence, &e)
	return e
}

// GatherEvidence returns the evidence of what lies between two commits.
func GatherEvidence(ctx context.Context, repo git.Repo, base, head string) (Evidence, error) {
	files, err := repo.Changed(ctx, base, head)
	if err != nil {
		return Evidence{}, err
	}
	stat, err := repo.DiffStat(ctx, base, head)
	if err != nil {
		return Evidence{}, err
	}
	commits, err := repo.Commits(ctx, base, head)
	return Evidence{head, files, proc.LastLines(stat, evidenceLines), commits}, err
}

// evidenceFor returns the evidence of a verified entry, which may have nothing to land.
func (s *Service) evidenceFor(ctx context.Context, e merge.Entry) (Evidence, error) {
	if len(e.Files) == 0 {
		return Evidence{}, nil
	}
	return GatherEvidence(ctx, s.Repo, e.Base, e.Head)
}

// alsoWorthALook is what may be a test in any language, or a part of CI. Whoever accepts
// the work is told of these, whether or not merge.testFiles names them.
var alsoWorthALook = scope.Scope{"**/*_test.*", "**/*.test.*", ".github/**"}

// DoneRequest returns the request to finish on this evidence.
func (e Evidence) DoneRequest(reason string, testFiles scope.Scope) board.RequestInput {
	in := board.RequestInput{Kind: board.RequestDone, Comment: reason}
	if slices.ContainsFunc(e.Files, suite.Suite{Tests: slices.Concat(testFiles, alsoWorthALook)}.Includes) {
		in.Flags = append(in.Flags, board.FlagTestsOrBuildChanged)
	}
	e.Files, e.Commits = e.Files[:min(len(e.Files), evidenceFiles)], e.Commits[:min(len(e.Commits), evidenceCommits)]
	in.Evidence, _ = json.Marshal(e) // strings always marshal
	return in
}
