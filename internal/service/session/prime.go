package session

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/mail"
)

// Prime returns what an agent, or the owner, needs to pick the work up: its
// assignment, its checkpoint, and how its workers, groups and mail stand.
func (s *Service) Prime(ctx context.Context, who access.Caller, name string) (string, error) {
	name = cmp.Or(name, who.Address())
	if err := agents.CheckName(name); err != nil {
		return "", err
	}
	members, err := s.Team.List(ctx, "", true)
	if err != nil {
		return "", err
	}
	var workers, open, inbox []string
	for _, a := range members {
		if !a.Cleared && (a.Parent == name || name == mail.Owner) {
			workers = append(workers, strings.TrimSpace(fmt.Sprintf("%s (%s), %s: %s %s", a.Name, a.Role, a.State(), a.Task, strings.Join(a.Files, ", "))))
		}
	}
	progress, err := s.Groups.Progress(ctx, "")
	if err != nil {
		return "", err
	}
	for _, g := range progress {
		if g.Group.Owner == name {
			open = append(open, fmt.Sprintf("%s (%s): %d of %d done", g.Group.Name, g.Group.ID, g.Completed, g.Total))
		}
	}
	unread, err := s.Mail.Unread(ctx)
	if n := unread[name].Count; n > 0 {
		inbox = []string{fmt.Sprintf("%d unread; read with: overstory mail check", n)}
	}
	overlay, _ := os.ReadFile(s.Layout.Overlay(name)) // only an agent has one
	return text.Paragraphs(
		cmp.Or(string(overlay), fmt.Sprintf("# %s, in the project %s", name, s.Config.Project.Name)),
		s.Checkpoints.Recap(name),
		section("Workers", workers), section("Open groups", open), section("Mail", inbox),
	), err
}

func section(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "## " + heading + "\n\n- " + strings.Join(items, "\n- ")
}
