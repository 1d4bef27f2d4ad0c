package merge_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/overstory-go/overstory/merge"
)

// Two branches add a line at the same place, and a third breaks the gate.
func Example() {
	ctx := context.Background()
	dir := exampleRepository()
	defer func() { _ = os.RemoveAll(dir) }()

	queue, err := merge.Open(ctx, dir, merge.Options{AutoResolve: true})
	if err != nil {
		panic(err)
	}
	defer func() { _ = queue.Close() }()

	_, err = queue.Verify(ctx, merge.Entry{Branch: "worms", Target: "main", Scope: []string{"shop"}})
	fmt.Println("worms strays from the shop:", errors.Is(err, merge.ErrOutOfScope))

	for _, branch := range []string{"apples", "pears", "worms"} {
		entry := merge.Entry{Branch: branch, Target: "main", Gate: []string{"! grep worms */list"}}
		if _, err := queue.Enqueue(ctx, entry); err != nil {
			panic(err)
		}
	}
	results, err := queue.Land(ctx, nil)
	if err != nil {
		panic(err)
	}
	for _, result := range results {
		fmt.Println(result.Branch, result.Outcome, result.Tier)
	}
	// Output:
	// worms strays from the shop: true
	// apples landed clean-merge
	// pears landed auto-resolve
	// worms gate_failed clean-merge
}

// exampleRepository makes a repository in which each branch adds its name to a list.
func exampleRepository() string {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	cmd := exec.Command("sh", "-ec", `
		git init -b main
		git config user.name Example
		git config user.email example@example.com
		mkdir shop garden; echo bread > shop/list; echo seeds > garden/list; git add .; git commit -m Start
		for add in shop/apples shop/pears garden/worms; do
			git switch -c ${add#*/} main; echo ${add#*/} >> ${add%/*}/list; git commit -am "Add ${add#*/}"
		done
		git switch main`)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		panic(string(output))
	}
	return dir
}
