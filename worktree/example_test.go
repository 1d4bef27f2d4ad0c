package worktree_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/overstory-go/overstory/worktree"
)

func Example() {
	ctx := context.Background()
	project := newRepository()
	defer func() { _ = os.RemoveAll(project) }()

	trees, err := worktree.Open(project, worktree.Options{Copy: []string{".env"}})
	check(err)
	tree, err := trees.Create(ctx, worktree.Spec{Name: "parser", Branch: "work/parser", From: "main"})
	check(err)
	check(os.WriteFile(filepath.Join(tree.Path, "parser.go"), []byte("package parser\n"), 0o644))

	work, err := trees.Inspect(ctx, "parser", "main")
	check(err)
	fmt.Println("uncommitted:", work.Uncommitted)

	_, err = trees.Remove(ctx, worktree.Removal{Name: "parser", Target: "main"})
	fmt.Println("it has work:", errors.Is(err, worktree.ErrHasWork))

	removed, err := trees.Remove(ctx, worktree.Removal{Name: "parser", Target: "main", Force: true})
	check(err)
	fmt.Println("saved to", removed.Saved)
	// Output:
	// uncommitted: [parser.go]
	// it has work: true
	// saved to refs/overstory/saved/parser/1
}

// newRepository makes a repository with one commit.
func newRepository() string {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	cmd := exec.Command("sh", "-ec", `
		git init -b main
		git config user.name Example
		git config user.email example@example.com
		git commit --allow-empty -m First`)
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
