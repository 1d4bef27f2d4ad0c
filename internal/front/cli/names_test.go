package cli

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

// slot is an argument or a flag of a command.
type slot struct {
	name, placeholder string
	// line returns a command line that gives it word.
	line func(word string) []string
}

// slots returns every argument and every flag with a value, of all commands that help shows.
func slots() (all []slot) {
	for _, c := range visible(new(program).root()) {
		path, args := strings.Fields(fullName(c))[1:], strings.Fields(c.ArgsUsage)
		filler := func(n int) []string { return slices.Repeat([]string{"x"}, n) }
		required := len(slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg[0] == '[' }))
		for i := range args {
			all = append(all, slot{strings.Join(path, " "), argPlaceholder(c, i), func(word string) []string {
				line := filler(max(required, i+1))
				line[i] = word
				return slices.Concat(path, line)
			}})
		}
		for _, flag := range c.VisibleFlags() {
			if doc, name := flag.(cli.DocGenerationFlag), dashed(flag.Names()[0]); doc.TakesValue() {
				all = append(all, slot{strings.Join(path, " ") + " " + name, placeholder(doc), func(word string) []string {
					return slices.Concat(path, filler(required), []string{name, word})
				}})
			}
		}
	}
	return all
}

func TestNoCommandTakesATaskOrAnAgentUnderAVaguePlaceholder(t *testing.T) {
	// These name something new, or something that is not on the board or in the team.
	others := []string{"sling --name", "supervisor start --name", "group create", "board import-kb --as"}
	for _, s := range slots() {
		_, flag, _ := strings.Cut(s.name, " --")
		vague := slices.ContainsFunc(strings.Split(s.placeholder, "|"), func(word string) bool { return word == "ID" || word == "NAME" })
		vague = vague || slices.Contains([]string{"agent", "task", "parent", "to", "from"}, flag) && lookupFor(s.placeholder) == nil
		if vague && flag != "runtime" && flag != "session" && !strings.HasPrefix(s.name, "boulder ") && !slices.Contains(others, s.name) {
			t.Errorf("%s takes %s; if that is a task or an agent, call it TASK or AGENT, so that it is looked up", s.name, s.placeholder)
		}
	}
}

// A row that the plan lacks is refused by the resolver alone, and before the command acts.
func TestEveryCommandLooksItsTasksAndAgentsUp(t *testing.T) {
	testkit.Isolate()
	r := rig.New(t)
	r.Register("- [ ] 1. Paint\n", board.RunSettings{})
	tried := 0
	for _, s := range slots() {
		if lookupFor(s.placeholder) == nil {
			continue
		}
		var said bytes.Buffer
		args := slices.Concat([]string{"overstory", "--project", r.Dir}, s.line("plan.md:9"))
		a := &program{System: System{Args: args, Env: r.Options("").Env}, out: &said, errOut: &said}
		if status := a.main(t.Context()); status != 1 || !strings.Contains(said.String(), `the run of plan.md has no task "9"`) {
			t.Errorf("%s does not look %s up: status %d, %s", s.name, s.placeholder, status, &said)
		}
		tried++
	}
	if tried < 80 {
		t.Errorf("only %d arguments and flags take a task or an agent", tried)
	}
}
