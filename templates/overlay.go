package templates

import (
	"fmt"
	"strings"
)

// Assignment is what one agent is to do, and where. Any field may be empty.
type Assignment struct {
	Agent  string
	Role   string
	Parent string
	Depth  int

	Goals []string // a coordinator's, oldest first

	TaskID      string
	Title       string
	Description string
	Context     string // the prose of the plan that the task is from
	SpecPath    string
	Spec        string // what is in that file
	BuildsOn    string // the tasks that have landed before it, and what was said of them
	Beside      string // the tasks that others are on
	Expertise   string // what the project has learnt about these files
	Previous    string // what an earlier attempt left, or why it failed

	Worktree string
	Branch   string
	Target   string
	ReadOnly bool     // the role changes no files of the repository
	Files    []string // what the agent owns; none means whatever nobody owns
	Shared   []string // what any agent may change
	Gate     []string // the commands that must pass for anything to land
	Accept   string   // the command that must pass for this task

	// EndsOtherwise says that the agent does not finish by closing its task, and is
	// told elsewhere how it does.
	EndsOtherwise bool
}

// Overlay returns the markdown that tells an agent its assignment. It leaves
// out what is empty, and carries the assignment's texts byte for byte.
func Overlay(a Assignment) string {
	var out strings.Builder
	out.WriteString("# Your assignment\n\n" + a.facts())
	for _, section := range []struct{ heading, text string }{
		{"Goal", strings.Join(a.Goals, "\n\n## Next goal\n\n")},
		{"Task", a.Description},
		{"Its spec", a.Spec},
		{"The plan that it is part of", a.Context},
		{"What it builds on", a.BuildsOn},
		{"Beside you", a.Beside},
		{"An earlier attempt", a.Previous},
		{"Files", a.files()},
		{"Checks", a.checks()},
		{"What this project has learnt", a.Expertise},
		{"Finishing", a.finishing()},
	} {
		if strings.TrimSpace(section.text) == "" {
			continue
		}
		fmt.Fprintf(&out, "\n## %s\n\n%s", section.heading, section.text)
		if !strings.HasSuffix(section.text, "\n") {
			out.WriteString("\n")
		}
	}
	return out.String()
}

func (a Assignment) facts() string {
	depth := ""
	if a.Depth > 0 {
		depth = fmt.Sprint(a.Depth)
	}
	var list string
	for _, fact := range [][2]string{
		{"Agent", a.Agent},
		{"Role", a.Role},
		{"Task", a.TaskID},
		{"Title", a.Title},
		{"Spec", a.SpecPath},
		{"Parent", a.Parent},
		{"Depth", depth},
		{"Worktree", a.Worktree},
		{"Branch", a.Branch},
		{"Target", a.Target},
	} {
		if fact[1] != "" {
			list += "- " + fact[0] + ": " + fact[1] + "\n"
		}
	}
	return list
}

func (a Assignment) files() string {
	switch {
	case a.ReadOnly && len(a.Files) > 0:
		return "Your task concerns these. You read the repository and do not change it.\n\n" + bullets(a.Files)
	case a.ReadOnly:
		return "You read the repository and do not change it."
	case len(a.Files) == 0:
		return "You may change any file that no other agent owns."
	case len(a.Shared) == 0:
		return "You may change only these:\n\n" + bullets(a.Files)
	}
	return "You may change these:\n\n" + bullets(a.Files) + "\nand, like every agent, " + strings.Join(a.Shared, ", ") + "."
}

func (a Assignment) checks() string {
	commands := strings.Trim(strings.Join(a.Gate, "\n")+"\n"+a.Accept, "\n")
	if commands == "" {
		return ""
	}
	fence := "```"
	for strings.Contains(commands, fence) {
		fence += "`"
	}
	return "Work lands only if these pass:\n\n" + fence + "sh\n" + commands + "\n" + fence
}

func (a Assignment) finishing() string {
	if a.TaskID == "" || a.EndsOtherwise {
		return ""
	}
	command := "`overstory task close " + a.TaskID + ` --reason "SUMMARY"` + "`"
	if a.ReadOnly {
		return "When you are done, run " + command + "."
	}
	return "Commit your work, then run " + command + "."
}

func bullets(items []string) string { return "- " + strings.Join(items, "\n- ") + "\n" }
