package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Bench is a worktree on a detached HEAD that holds nobody's work, so that its
// methods may overwrite anything in it.
type Bench struct {
	Repo
	Mark string   // a NAME=value entry for the environment of git and its hooks
	Keep []string // untracked paths that are not cleaned away
}

// GitDir returns the bench's own git folder. It fails if the bench has lost its
// link to it, since git would then act on the checkout around the bench.
func (b Bench) GitDir() (string, error) {
	found, err := Find(b.Dir)
	if err != nil {
		return "", err
	}
	if dir, _ := filepath.EvalSymlinks(b.Dir); found.Top != dir || found.GitDir == found.CommonDir {
		return "", fmt.Errorf("%s is no longer a worktree", b.Dir)
	}
	return found.GitDir, nil
}

// runCalls runs git commands in turn, and returns the last one's output.
func (b Bench) runCalls(ctx context.Context, calls ...call) (string, error) {
	var out []byte
	_, err := b.GitDir()
	for i := 0; i < len(calls) && err == nil; i++ {
		calls[i].env = append(calls[i].env, b.Mark)
		out, err = b.output(ctx, calls[i])
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func plainCall(args ...string) call { return call{args: args} }

// Reset makes the bench a clean checkout of commit. Ignored files stay, so
// that builds stay warm. No process may be at work in it.
func (b Bench) Reset(ctx context.Context, commit string) error {
	gitDir, err := b.GitDir()
	if err != nil {
		return err
	}
	if err := clearState(gitDir, operationFiles()...); err != nil {
		return err
	}
	if err := b.DropBorrowedBranch(ctx); err != nil {
		return err
	}
	if err := b.checkCryptKeys(); err != nil {
		return err
	}
	clean := []string{"clean", "-ffdq"}
	escape := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `)
	for _, path := range b.Keep {
		clean = append(clean, "-e", "/"+escape.Replace(path))
	}
	calls := []call{plainCall("update-ref", "--no-deref", "HEAD", commit), loadTreeCall(commit), plainCall(clean...)}
	if head, _ := os.ReadFile(filepath.Join(gitDir, "HEAD")); string(head) == commit+"\n" {
		calls = calls[1:]
	}
	_, err = b.runCalls(ctx, calls...)
	return err
}

func loadTreeCall(tree string) call {
	return plainCall("read-tree", "--reset", "-u", "--no-recurse-submodules", tree)
}

// Load puts a tree in the index and the files, and leaves HEAD where it is.
func (b Bench) Load(ctx context.Context, tree string) error {
	_, err := b.runCalls(ctx, loadTreeCall(tree))
	return err
}

// StartMerge leaves the bench in the middle of merging commit, with the base's
// version shown in each conflict.
func (b Bench) StartMerge(ctx context.Context, commit string) error {
	_, err := b.runCalls(ctx, plainCall("-c", "merge.conflictStyle=diff3", "-c", "rerere.enabled=false", "merge",
		"--no-ff", "--no-commit", "--no-autostash", "--no-verify-signatures", "--strategy=ort", commit))
	if proc.ExitCode(err) == 1 {
		return nil
	}
	return err
}

// Unmerged returns the paths that the index still has in conflict.
func (b Bench) Unmerged(ctx context.Context) ([]string, error) {
	return b.list(ctx, "diff-files", "-z", "--name-only", "--diff-filter=U")
}

// Capture returns the files as they are now, as a tree. The index, which may
// be that of an unfinished merge, stays as it is.
func (b Bench) Capture(ctx context.Context) (string, error) {
	gitDir, err := b.GitDir()
	if err != nil {
		return "", err
	}
	spare := filepath.Join(gitDir, "overstory-index")
	if err := os.RemoveAll(spare + ".lock"); err != nil {
		return "", err
	}
	if err := copyIndex(filepath.Join(gitDir, "index"), spare); err != nil {
		return "", err
	}
	env := []string{"GIT_INDEX_FILE=" + spare}
	return b.runCalls(ctx, call{args: []string{"add", "--all"}, env: env}, call{args: []string{"write-tree"}, env: env})
}

// Rebuild makes the bench anew at commit, whatever is left of it.
func (b Bench) Rebuild(ctx context.Context, of Repo, commit string) error {
	if err := of.ScrapWorktree(b.Dir); err != nil {
		return err
	}
	return of.addEmptyWorktree(ctx, b.Dir, "--detach", "--", b.Dir, commit)
}
