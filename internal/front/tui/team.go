package tui

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/status"
)

// Team lists agents with their tasks and files.
func (p *Printer) Team(team []agents.Agent) string {
	var rows [][]string
	for _, a := range team {
		rows = append(rows, []string{a.Name, line(a.Role), p.state(a, status.OwnState(a)), p.tag(a.Task), line(strings.Join(a.Files, ", ")), p.faint.Render(line(a.Detail))})
	}
	return cmp.Or(p.table(rows), "No agent is running.")
}

// Roles lists roles with what they may do.
func (p *Printer) Roles(roles []agents.Role) string {
	var rows [][]string
	for _, r := range roles {
		row := []string{line(r.Name), "writes " + string(r.Writes), "", ""}
		if r.Persistent {
			row[2] = "outlives its task"
		}
		if r.Manages() {
			row[3] = "starts " + line(strings.Join(r.Spawns, ", "))
		}
		rows = append(rows, row)
	}
	return p.table(rows)
}

// UnfinishedRun says how a run that is not over goes on.
func UnfinishedRun(epic board.Card) string {
	how := "was interrupted, and goes on in the background"
	if epic.Paused != "" {
		how = "is paused"
	}
	command := "overstory task show " + epic.ID.String()
	if epic.Run.Plan != "" {
		command = status.RunCommand(epic.Run)
	}
	return fmt.Sprintf("The run %s (%s) %s. Pick it up with: %s", epic.ID, line(epic.Title), how, command)
}
