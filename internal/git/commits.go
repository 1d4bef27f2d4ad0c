package git

import (
	"context"
	"strings"
)

// Commit is a commit and the first line of its message.
type Commit struct {
	SHA     string `json:"sha"`
	Subject string `json:"subject"`
}

// Commits returns the commits that tip has and base lacks, newest first.
func (r Repo) Commits(ctx context.Context, base, tip string) ([]Commit, error) {
	out, err := r.run(ctx, "rev-list", "--no-commit-header", "--format=%H %<(200,trunc)%s", base+".."+tip, "--")
	commits := []Commit{}
	for line := range strings.Lines(out) {
		sha, subject, _ := strings.Cut(strings.TrimSpace(line), " ")
		commits = append(commits, Commit{sha, subject})
	}
	return commits, err
}
