package git

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file commits as a person would: with the repository's hooks and signing.

// The errors that wrap the failure of such a commit.
var (
	ErrRejected = errors.New("a commit hook said no")
	// ErrMessageRejected is the ErrRejected of a hook that has no quarrel with the files.
	ErrMessageRejected = fmt.Errorf("%w to the message", ErrRejected)
	ErrUnsigned        = errors.New("git could not sign the commit")
)

// CommitAll commits all that is uncommitted and not ignored, and reports false if
// there was nothing. What a hook changes in those files is committed too, and what
// it changes in others is taken back.
func (r Repo) CommitAll(ctx context.Context, message string) (bool, error) {
	if err := r.absorbNewRepos(ctx); err != nil {
		return false, err
	}
	if err := r.runContended(ctx, "add", "--all", "--sparse"); err != nil {
		return false, err
	}
	files, err := r.staged(ctx)
	if err != nil || len(files) == 0 && len(r.mergeHeads()) == 0 {
		return false, err
	}
	tree, err := r.run(ctx, "write-tree")
	if err != nil {
		return false, err
	}
	if err := r.commitIndex(ctx, nil, tree, r.Wordings(ctx, "HEAD", message)); err != nil {
		return false, err
	}
	return true, r.settleHookEdits(ctx, files)
}

// settleHookEdits deals with the edits of a hook that has let a commit of files pass.
func (r Repo) settleHookEdits(ctx context.Context, files []string) error {
	if hooks, err := r.Hooks(ctx); err != nil || len(hooks.Names) == 0 {
		return err
	}
	edited, err := r.unstaged(ctx)
	if err != nil {
		return err
	}
	own, others := partition(edited, files)
	if err := r.runOnPaths(ctx, others, "checkout-index", "--force", "-z", "--stdin"); err != nil || len(own) == 0 {
		return err
	}
	if _, err := r.run(ctx, "commit", "--quiet", "--all", "--amend", "--no-edit", "--allow-empty"); err != nil {
		return r.explainCommitFailure(ctx, err)
	}
	if edited, err = r.unstaged(ctx); err != nil {
		return err
	}
	others, _ = partition(edited, others)
	return r.runOnPaths(ctx, others, "checkout-index", "--force", "-z", "--stdin")
}

func (r Repo) staged(ctx context.Context) ([]string, error) {
	return r.list(ctx, "diff", "--cached", "-z", "--name-only", "--no-renames", "--ignore-submodules=none")
}

func (r Repo) unstaged(ctx context.Context) ([]string, error) {
	return r.list(ctx, "diff", "-z", "--name-only", "--no-renames", "--ignore-submodules=all")
}

// commitIndex commits the index, which holds tree, with the first of messages that
// the hooks accept. A hook that rewrites the staged files and then fails, as
// formatters do, gets a second try with what it wrote.
func (r Repo) commitIndex(ctx context.Context, env []string, tree string, messages []string) error {
	for restaged := false; ; {
		err := r.commitOnce(ctx, env, messages[0])
		switch aboutMessage := errors.Is(err, ErrMessageRejected); {
		case aboutMessage && len(messages) > 1:
			messages = messages[1:]
		case aboutMessage, restaged, !errors.Is(err, ErrRejected):
			return err
		default:
			rewritten, failure := r.restage(ctx)
			if failure != nil {
				return failure
			}
			if rewritten == tree {
				return err
			}
			restaged = true
		}
	}
}

// restage stages the edits to files that are staged already, and returns the tree.
func (r Repo) restage(ctx context.Context) (string, error) {
	staged, err := r.staged(ctx)
	if err != nil {
		return "", err
	}
	edited, err := r.unstaged(ctx)
	if err != nil {
		return "", err
	}
	edited, _ = partition(edited, staged)
	if err := r.runOnPaths(ctx, edited, "update-index", "--remove", "-z", "--stdin"); err != nil {
		return "", err
	}
	return r.run(ctx, "write-tree")
}

func (r Repo) commitOnce(ctx context.Context, env []string, message string) error {
	here, err := Find(r.Dir)
	if err != nil {
		return err
	}
	// Git writes this file only when the files have passed.
	draft := filepath.Join(here.GitDir, "COMMIT_EDITMSG")
	if err := os.RemoveAll(draft); err != nil {
		return err
	}
	_, err = r.output(ctx, call{
		args:   []string{"commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"},
		config: []string{"maintenance.auto=false"}, // it would start under our mark, and be ended with it
		env:    env, stdin: strings.NewReader(message),
	})
	if _, missing := os.Stat(draft); proc.ExitCode(err) == 1 && missing == nil {
		return fmt.Errorf("%w: %w", ErrMessageRejected, err)
	}
	return r.explainCommitFailure(ctx, err)
}

// explainCommitFailure wraps the failure of git commit in ErrRejected or ErrUnsigned,
// if it is one of those.
func (r Repo) explainCommitFailure(ctx context.Context, err error) error {
	if proc.ExitCode(err) == 1 { // git's own failures give 128
		return fmt.Errorf("%w: %w", ErrRejected, err)
	}
	if failedWith(err, "failed to write commit object") && r.signs(ctx) {
		// A full disk gives the same words, but stops an unsigned commit too.
		if _, full := r.DraftCommit(ctx, "HEAD^{tree}", "Unsigned"); full == nil {
			return fmt.Errorf("%w: %w", ErrUnsigned, err)
		}
	}
	return err
}

func (r Repo) signs(ctx context.Context) bool {
	value, _ := r.run(ctx, "config", "--type=bool", "commit.gpgSign") // usually it is unset
	return value == "true"
}

// CheckSigning refuses if commits are to be signed, and one cannot be now.
func (r Repo) CheckSigning(ctx context.Context) error {
	if !r.signs(ctx) {
		return nil
	}
	const timeToTypeAPassphrase = time.Minute
	limited, cancel := context.WithTimeout(ctx, timeToTypeAPassphrase)
	defer cancel()
	_, err := r.run(limited, "commit-tree", "--gpg-sign", "-m", "Signed", "HEAD^{tree}")
	if err == nil || ctx.Err() != nil {
		return ctx.Err()
	}
	return fault.New(fault.Unavailable, "commit.gpgSign is on, but git cannot sign a commit, so nothing could land: %w", err).
		Hint("unlock your key for as long as the work takes, in gpg-agent or with ssh-add, and try again")
}
