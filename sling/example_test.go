package sling_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/sling"
)

// This needs git, tmux and overstory on the PATH. The agents run in a tmux server
// of the project's own, which ends with the last of them. A shell command stands
// in for a model: without Command, the project's agent CLI does the task.
func Example() {
	ctx := context.Background()
	dir := exampleProject()
	defer func() { _ = os.RemoveAll(dir) }()

	slinger, err := sling.Open(ctx, dir, sling.Options{Exe: "overstory"})
	check(err)
	defer func() { _ = slinger.Close() }()

	parser, err := slinger.Sling(ctx, sling.Request{Name: "parser", Task: "t-1", Files: []string{"dates/"}, Command: "sleep 600"})
	check(err)
	fmt.Println(parser.Name, "is", parser.State(), "on", parser.Branch)

	_, err = slinger.Sling(ctx, sling.Request{Name: "zones", Task: "t-2", Files: []string{"dates/zones.go"}, Command: "sleep 600"})
	fmt.Println("dates/zones.go has an owner:", errors.Is(err, sling.ErrOwned))

	_, err = slinger.Stop(ctx, parser.Name, agents.Stopped, "seen enough")
	check(err)
	fmt.Println("alive:", slinger.Alive(parser.Name))
	// Output:
	// parser is working on overstory/parser/t-1
	// dates/zones.go has an owner: true
	// alive: false
}

// exampleProject makes a project with the tasks t-1 and t-2.
func exampleProject() string {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	cmd := exec.Command("sh", "-ec", `
		git init -b main
		git config user.name Example
		git config user.email example@example.com
		git commit --allow-empty -m First
		overstory init --gate true
		overstory task create 'Parse dates'
		overstory task create 'Know time zones'`)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(string(output))
	}
	return dir
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}
