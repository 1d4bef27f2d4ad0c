package agents_test

import (
	"context"
	"fmt"
	"os"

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
