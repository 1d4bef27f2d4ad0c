package sling_test

import (
	"context"
	"fmt"
	"os"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/sling"
)

func Example() {
	ctx := context.Background()
	dir, remove := newProject() // a repository in which overstory init has been run
	defer remove()
	slinger, err := sling.Open(ctx, dir, sling.Options{Exe: program(), Env: os.Environ()})
	if err != nil {
		panic(err)
	}
	defer func() { _ = slinger.Close() }()

	scout, err := slinger.Sling(ctx, sling.Request{Name: "s1", Role: "scout", Command: "sleep 600"})
	if err != nil {
		panic(err)
	}
	fmt.Println(scout.Name, "is", scout.State(), "on", scout.Branch)

	_, err = slinger.Stop(ctx, scout.Name, agents.Stopped, "seen enough")
	fmt.Println("alive:", slinger.Alive(scout.Name), err)
	// Output:
	// s1 is working on overstory/s1/session
	// alive: false <nil>
}
