package project

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/mail"
)

// Prime returns what an agent, or the owner, needs to pick the work up: its
// assignment, its checkpoint, and how its workers, groups and mail stand.
func (p *Project) Prime(ctx context.Context, name string) (string, error) {
	name = cmp.Or(name, p.Caller.Address())
	if err := agents.CheckName(name); err != nil {
		return "", err
	}
	team, err := p.Team(ctx, "", true)
	if err != nil {
		return "", err
	}
	var workers, groups, inbox []string
	for _, a := range team {
		if !a.Cleared && (a.Parent == name || name == mail.Owner) {
			workers = append(workers, strings.TrimSpace(fmt.Sprintf("%s (%s), %s: %s %s", a.Name, a.Role, a.State(), a.Task, strings.Join(a.Files, ", "))))
		}
	}
	progress, err := p.GroupProgress(ctx, "")
	if err != nil {
		return "", err
	}
	for _, g := range progress {
		if g.Group.Owner == name {
			groups = append(groups, fmt.Sprintf("%s (%s): %d of %d done", g.Group.Name, g.Group.ID, g.Completed, g.Total))
		}
	}
	unread, err := p.Mail.Unread(ctx)
	if n := unread[name].Count; n > 0 {
		inbox = []string{fmt.Sprintf("%d unread; read with: overstory mail check", n)}
	}
	overlay, _ := os.ReadFile(p.Layout.Overlay(name)) // only an agent has one
	return join(
		cmp.Or(string(overlay), fmt.Sprintf("# %s, in the project %s", name, p.Config.Project.Name)),
		p.recap(agents.Agent{Name: name}),
		section("Workers", workers), section("Open groups", groups), section("Mail", inbox),
	), err
}

func section(heading string, items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "## " + heading + "\n\n- " + strings.Join(items, "\n- ")
}
