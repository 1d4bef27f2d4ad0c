package mcp

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/toolkit/ghbroker"
)

// offerGitHub is what a subagent has in place of gh.
func (s *server) offerGitHub() {
	if s.Project.Env.Get(pane.EnvRole) != agents.Subagent {
		return
	}
	const description = "Read GitHub. The actions: file (a file or folder at path and ref), history (of path, from ref), commit (ref), " +
		"issue (number), pull (number; with its diff), search_code (query), search_issues (query; add is:issue or is:pr)."
	offer(s, "github", reads, description, func(ctx context.Context, in struct {
		forge.Question
		Offset uint32 `json:"offset,omitempty" jsonschema:"bytes to skip"`
	}) (any, error) {
		place, err := app.Locate(s.Project)
		if err != nil {
			return nil, err
		}
		answer, err := ghbroker.Ask(ctx, place, in.Question, s.askGitHub)
		if err != nil {
			return nil, err
		}
		return pageAt(strings.NewReader(answer), in.Offset)
	})
}

func (s *server) askGitHub(ctx context.Context, q forge.Question) (string, error) {
	return app.AskGitHub(ctx, s.Project, q)
}

// serveGitHub has a person's session answer its delegates' questions, until ctx ends. If
// it cannot, they ask by themselves, with what logins they find.
func (s *server) serveGitHub(ctx context.Context) {
	place, err := app.Locate(s.Project)
	if err != nil || s.isAgent() {
		return
	}
	if serve, err := ghbroker.Listen(place, s.askGitHub); err == nil {
		s.background.Go(func() { serve(ctx) })
	}
}
