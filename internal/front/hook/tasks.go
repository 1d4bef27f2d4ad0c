package hook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/toolkit/harness"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// This file shows a person the tasks that their session has handed on.

// writeStatusLine prints a footer, or nothing while no task runs. It opens the project only
// for a session that has delegated in it.
func (c Call) writeStatusLine(ctx context.Context) error {
	var session struct {
		ID        string `json:"session_id"`
		Dir       string `json:"cwd"`
		Workspace struct {
			Dir string `json:"project_dir"`
		}
	}
	if err := json.NewDecoder(c.Stdin).Decode(&session); err != nil {
		return fmt.Errorf("cannot read the session's JSON on stdin: %w", err)
	}
	c.Project.Dir, c.Project.Lenient = cmp.Or(session.Workspace.Dir, session.Dir, c.Project.Dir), true
	if !app.HasDelegated(c.Project, session.ID) {
		return nil
	}
	p, err := app.Open(ctx, c.Project)
	if err != nil {
		return err
	}
	listing, err := p.Delegation.List(ctx, p.Caller.LeadAddress(session.ID))
	var names []string
	for _, o := range active(listing.Tasks) {
		names = append(names, strings.TrimSuffix(o.Name+" ("+o.Status+")", " (running)"))
	}
	if err == nil && names != nil {
		count := map[bool]string{true: "1 task", false: fmt.Sprint(len(names), " tasks")}[len(names) == 1]
		_, err = fmt.Fprintf(c.Stdout, "%s: %s · %s · /tasks\n", count, text.SomeOf(names, 3), listing.Spent.Cost())
	}
	return errors.Join(err, p.Close())
}

func active(tasks []delegation.Outcome) []delegation.Outcome {
	return slices.DeleteFunc(slices.Clone(tasks), func(o delegation.Outcome) bool { return !o.Active() })
}

const noTasks = "This session has handed on no task."

// answerCommand carries out one of harness's commands, and returns what to tell the person.
func (c Call) answerCommand(ctx context.Context, ev runtime.Event, command string, args []string) string {
	c.Project.Dir, c.Project.Lenient = ev.Dir, true
	if place, err := app.Locate(c.Project); err != nil || !place.Initialised() {
		return noTasks
	}
	p, err := app.Open(ctx, c.Project)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = p.Close() }() // all that it wrote is committed
	lead := p.Caller.LeadAddress(ev.Conversation)
	if command == harness.KillTask && len(args) > 0 {
		return killTasks(ctx, p, lead, args)
	}
	if slices.Equal(args, []string{"--all"}) {
		lead = ""
	} else if len(args) > 0 {
		return "/tasks takes nothing but --all, for the tasks of every session."
	}
	config, _ := omo.Source{Dir: ev.Dir, Env: c.Project.Env, Harness: ev.Runtime}.Load() // config-startup reports its problems
	listing, err := p.Delegation.ListCurrent(ctx, lead, config.Task)
	switch running := active(listing.Tasks); {
	case err != nil:
		return err.Error()
	case len(listing.Tasks) == 0:
		return noTasks
	case command == harness.ListTasks:
		return "Tasks, " + listing.Spent.Cost() + " in all:\n" + table(listing.Tasks)
	case len(running) == 0:
		return "No task is running."
	default:
		return "Name the one to stop, as in /task-kill " + running[0].Task + ":\n" + table(running)
	}
}

func killTasks(ctx context.Context, p *app.App, lead string, refs []string) string {
	var lines []string
	for _, ref := range refs {
		switch o, err := p.Delegation.Cancel(ctx, p.Caller, lead, ref, "stopped with /task-kill"); {
		case fault.CodeOf(err) == fault.NotFound:
			lines = append(lines, fmt.Sprintf("This session has no task %q. /tasks lists its tasks, and /tasks --all the ids of the others.", ref))
		case err != nil:
			lines = append(lines, err.Error())
		case o.Status != "cancelled":
			lines = append(lines, fmt.Sprintf("%s (%s) had %s already.", o.Name, o.Task, o.Status))
		default:
			lines = append(lines, strings.TrimSpace(fmt.Sprintf("Stopped %s (%s). %s", o.Name, o.Task, o.Output)))
		}
	}
	return strings.Join(lines, "\n")
}

// table has a line for each task, which starts with its id.
func table(tasks []delegation.Outcome) string {
	var out strings.Builder
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, o := range tasks {
		about := strings.Join(strings.FieldsFunc(o.Title, unicode.IsControl), " ")
		if o.Branch != "" {
			about += " → " + o.Branch
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\n", o.Task, o.Name, o.Status, cmp.Or(o.Cost, "-"), about)
	}
	_ = columns.Flush() // it writes to memory
	return strings.TrimSpace(out.String())
}
