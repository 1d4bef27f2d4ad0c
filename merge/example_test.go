package merge_test

import (
	"context"
	"fmt"
	"os"

	"github.com/overstory-go/overstory/internal/sys/proc"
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
	// apples landed clean-merge
	// pears landed auto-resolve
	// worms gate_failed clean-merge
}

func exampleRepository() string {
	dir, err := os.MkdirTemp("", "merge-example-")
	if err == nil {
		_, err = proc.Shell(dir, `set -e
			git init -b main; git config user.name Example; git config user.email example@example.com
			mkdir shop garden; echo bread > shop/list; echo seeds > garden/list; git add .; git commit -m Start
			for add in shop/apples shop/pears garden/worms; do
				git switch -c ${add#*/} main; echo ${add#*/} >> ${add%/*}/list; git commit -am "Add ${add#*/}"
			done
			git switch main`).Output(context.Background())
	}
	if err != nil {
		panic(err)
	}
	return dir
}
