package agents_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/agents"
)

func Example() {
	dir, _ := os.MkdirTemp("", "agents")
	defer func() { _ = os.RemoveAll(dir) }()

	role, err := agents.LoadRole(dir, agents.Supervisor)
	if err != nil {
		panic(err)
	}
	fmt.Println("A supervisor writes", role.Writes, "and starts", role.Spawns)

	if err := agents.SaveCheckpoint(context.Background(), dir, agents.Checkpoint{AgentName: "sup", PendingWork: "Land t-3"}); err != nil {
		panic(err)
	}
	checkpoint, _ := agents.LoadCheckpoint(dir, "sup")
	fmt.Println(checkpoint.PendingWork)
	// Output:
	// A supervisor writes specs and starts [scout builder reviewer merger]
	// Land t-3
}

func ExampleRegistry() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "agents")
	defer func() { _ = os.RemoveAll(dir) }()
	registry, err := agents.Open(ctx, filepath.Join(dir, "board.db"))
	if err != nil {
		panic(err)
	}
	defer func() { _ = registry.Close() }()

	parser := agents.Agent{Name: "parser", Role: agents.Builder, Task: "t-1", Phase: agents.Busy}
	if err := registry.Add(ctx, parser); err != nil {
		panic(err)
	}
	running, err := registry.List(ctx, agents.Filter{Running: true})
	if err != nil {
		panic(err)
	}
	fmt.Println(running[0].Name, "is", running[0].State(), "on", running[0].Task)

	fmt.Println("its name is taken:", errors.Is(registry.Add(ctx, parser), agents.ErrDuplicate))
	_, err = registry.Get(ctx, "lexer")
	fmt.Println("there is no lexer:", errors.Is(err, agents.ErrNotFound))
	// Output:
	// parser is working on t-1
	// its name is taken: true
	// there is no lexer: true
}
