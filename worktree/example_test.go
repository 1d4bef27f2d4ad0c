package worktree_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/worktree"
)

func Example() {
	ctx := context.Background()
	project := newRepository(ctx)
	defer func() { _ = os.RemoveAll(project) }()

	trees, err := worktree.Open(project, worktree.Options{Copy: []string{".env"}})
	check(err)
	tree, err := trees.Create(ctx, worktree.Spec{Name: "parser", Branch: "work/parser", From: "main"})
	check(err)
	check(os.WriteFile(filepath.Join(tree.Path, "parser.go"), []byte("package parser\n"), 0o644))

	work, err := trees.Inspect(ctx, "parser", "main")
	check(err)
	fmt.Println("uncommitted:", work.Uncommitted)

	removed, err := trees.Remove(ctx, worktree.Removal{Name: "parser", Target: "main", Force: true})
	check(err)
	fmt.Println("saved to", removed.Saved)
	// Output:
	// uncommitted: [parser.go]
	// saved to refs/overstory/saved/parser/1
}

func newRepository(ctx context.Context) string {
	dir, err := os.MkdirTemp("", "example")
	check(err)
	check(proc.Shell(dir, "git init -q -b main && git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m First").Run(ctx))
	return dir
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
