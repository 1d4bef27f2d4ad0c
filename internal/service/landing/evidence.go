package landing

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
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

// DoneRequest returns the request to finish on this evidence.
func (e Evidence) DoneRequest(reason string) board.RequestInput {
	in := board.RequestInput{Kind: board.RequestDone, Comment: text.Clip(reason)}
	if slices.ContainsFunc(e.Files, isTestOrBuildFile) {
		in.Flags = append(in.Flags, board.FlagTestsOrBuildChanged)
	}
	e.Files, e.Commits = e.Files[:min(len(e.Files), evidenceFiles)], e.Commits[:min(len(e.Commits), evidenceCommits)]
	in.Evidence, _ = json.Marshal(e) // strings always marshal
	return in
}

// isTestOrBuildFile reports whether a change to a file can make a gate pass that
// should not.
func isTestOrBuildFile(file string) bool {
	folder, name := path.Split(file)
	return strings.Contains(name, "_test.") || strings.Contains(name, ".test.") || strings.HasPrefix(folder, ".github/") ||
		strings.HasSuffix(name, ".lock") || strings.Contains(name, "-lock.") ||
		slices.Contains([]string{"Makefile", "go.mod", "go.sum", "go.work", "package.json"}, name) ||
		slices.ContainsFunc(strings.Split(folder, "/"), func(part string) bool { return part == "test" || part == "tests" || part == "__tests__" })
}
