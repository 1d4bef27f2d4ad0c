package git

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Proposal is a commit to be made on a bench's HEAD.
type Proposal struct {
	Tree     string
	Second   string   // the other parent of a merge, or ""
	Messages []string // the first that the hooks accept is used
	Branch   string   // what the hooks see as the branch, with a number added if it is taken
}

// Commit commits as a person's git would, with the repository's hooks and signing.
// The hooks may change the files, so the commit need not have the tree proposed, nor
// its second parent.
func (b Bench) Commit(ctx context.Context, p Proposal) (commit string, err error) {
	if err := b.Load(ctx, p.Tree); err != nil {
		return "", err
	}
	err = b.withHooks(ctx, p.Branch, func(hooks Hooks) error {
		if p.Second != "" {
			if err := b.beginMergeCommit(ctx, hooks, p.Second); err != nil {
				return err
			}
		}
		err := b.commitIndex(ctx, []string{b.Mark}, p.Tree, p.Messages)
		if p.Second != "" && failedWith(err, "MERGE_HEAD' for reading") {
			// A hook that runs git stash ends any merge, so it gets a plain commit.
			err = b.commitIndex(ctx, []string{b.Mark}, p.Tree, p.Messages)
		}
		if err != nil {
			return err
		}
		commit, err = b.Resolve(ctx, "HEAD")
		return err
	})
	return commit, err
}

func (b Bench) beginMergeCommit(ctx context.Context, hooks Hooks, second string) error {
	gitDir, err := b.GitDir()
	if err != nil {
		return err
	}
	if slices.Contains(hooks.Names, "pre-merge-commit") {
		if err := b.runHook(ctx, []string{b.Mark}, "pre-merge-commit"); err != nil {
			return err
		}
	}
	if err := os.WriteFile(filepath.Join(gitDir, "MERGE_HEAD"), []byte(second+"\n"), 0o644); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(gitDir, "MERGE_MODE"), []byte("no-ff"), 0o644)
}

// TryHooks runs the hooks that look at a commit's files, with nothing changed. It
// makes no commit.
func (b Bench) TryHooks(ctx context.Context, branch string) error {
	if err := b.shieldStash(ctx); err != nil {
		return err
	}
	return b.withHooks(ctx, branch, func(Hooks) error {
		if err := b.runHook(ctx, []string{b.Mark}, "pre-merge-commit"); err != nil {
			return err
		}
		return b.runHook(ctx, []string{b.Mark}, "pre-commit")
	})
}

// shieldStash stages an empty file if the person has a stash. A hook that runs git stash
// and then git stash pop would otherwise save nothing, and take theirs.
func (b Bench) shieldStash(ctx context.Context) error {
	if _, exists, err := fault.Found(b.Resolve(ctx, "refs/stash")); !exists {
		return err
	}
	const file = ".overstory-trial"
	if err := os.WriteFile(filepath.Join(b.Dir, file), nil, 0o644); err != nil {
		return err
	}
	_, err := b.runCalls(ctx, hookless("add", "--force", file))
	return err
}

// TryMessages returns an ErrRejected unless the hooks accept one of messages. It makes
// no commit.
func (b Bench) TryMessages(ctx context.Context, branch string, messages []string) error {
	gitDir, err := b.GitDir()
	if err != nil {
		return err
	}
	draft := filepath.Join(gitDir, "COMMIT_EDITMSG")
	return b.withHooks(ctx, branch, func(Hooks) (err error) {
		for _, message := range messages {
			if err := os.WriteFile(draft, []byte(message+"\n"), 0o644); err != nil {
				return err
			}
			err = b.runHook(ctx, []string{b.Mark}, "prepare-commit-msg", draft, "message")
			if err == nil {
				err = b.runHook(ctx, []string{b.Mark}, "commit-msg", draft)
			}
			if !errors.Is(err, ErrRejected) {
				break
			}
		}
		return err
	})
}

// borrowedFile, in a bench's git folder, names the branch that was made for its hooks.
const borrowedFile = "overstory-borrowed"

// withHooks calls fn. If there are hooks, which may ask what the branch is, the bench
// is on a new branch meanwhile.
func (b Bench) withHooks(ctx context.Context, branch string, fn func(Hooks) error) error {
	hooks, err := b.Hooks(ctx)
	if err != nil {
		return err
	}
	if len(hooks.Names) == 0 {
		return fn(hooks)
	}
	err = b.borrowBranch(ctx, branch)
	if err == nil {
		err = fn(hooks)
	}
	return errors.Join(err, b.DropBorrowedBranch(context.WithoutCancel(ctx)))
}

func (b Bench) borrowBranch(ctx context.Context, name string) error {
	gitDir, err := b.GitDir()
	if err != nil {
		return err
	}
	ref := Branch(name)
	for n := 2; ; n++ {
		if _, err := b.Resolve(ctx, ref); fault.CodeOf(err) == fault.NotFound {
			break
		} else if err != nil {
			return err
		}
		ref = fmt.Sprintf("%s-%d", Branch(name), n)
	}
	if err := os.WriteFile(filepath.Join(gitDir, borrowedFile), []byte(ref), 0o644); err != nil {
		return err
	}
	if err := b.updateRef(ctx, ref, hookless("update-ref", ref, "HEAD", "")); err != nil {
		return err
	}
	_, err = b.runCalls(ctx, hookless("symbolic-ref", "HEAD", ref))
	return err
}

// DropBorrowedBranch detaches HEAD and deletes the branch that borrowBranch made, if
// there is one.
func (b Bench) DropBorrowedBranch(ctx context.Context) error {
	gitDir, err := b.GitDir()
	if err != nil {
		return err
	}
	note := filepath.Join(gitDir, borrowedFile)
	ref, err := os.ReadFile(note)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if len(ref) > 0 {
		if _, err := b.runCalls(ctx, hookless("update-ref", "--no-deref", "HEAD", "HEAD")); err != nil {
			return err
		}
		if err := b.updateRef(ctx, string(ref), hookless("update-ref", "-d", string(ref))); err != nil {
			return err
		}
	}
	return os.Remove(note)
}

func hookless(args ...string) call {
	return call{args: args, config: []string{"core.hooksPath=" + os.DevNull}}
}
