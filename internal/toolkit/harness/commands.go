package harness

import (
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// The commands that a person types, and that the hook answers without a model.
const (
	ListTasks = "tasks"
	KillTask  = "task-kill"
)

const unanswered = "overstory's hook should have answered this command. Tell the user to run: overstory hooks install"

// Commands returns the skills by which Claude Code knows of the commands.
func Commands() map[string]string {
	skill := func(name, description, hint string) string {
		return "---\nname: " + name + "\ndescription: " + description + "\nargument-hint: " + hint + "\ndisable-model-invocation: true\n---\n" + unanswered + "\n"
	}
	return map[string]string{
		ListTasks: skill(ListTasks, "List the tasks that this session has handed on through overstory", `"[--all]"`),
		KillTask:  skill(KillTask, "Stop a task that this session has handed on, and keep its work", "TASK"),
	}
}

// CommandIn returns the command of ours that a person has typed, if any, and its arguments.
// One that they or their project have defined themselves is theirs.
func CommandIn(ev runtime.Event, env proc.Env) (name string, args []string) {
	name, rest := splitCommand(ev.Prompt)
	if ev.Injected || !strings.HasPrefix(strings.TrimSpace(ev.Prompt), "/"+name) || name != ListTasks && name != KillTask {
		return "", nil
	}
	if ev.Runtime == "claude" {
		root := omo.Root(ev.Dir)
		text, err := FindSkill(name, root, env)
		if err == nil && !strings.Contains(text, unanswered) || safefile.Exists(filepath.Join(root, ".claude", "commands", name+".md")) {
			return "", nil
		}
	}
	return name, strings.Fields(rest)
}
