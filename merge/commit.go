package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/gate"
	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file makes the commits that land, with the repository's hooks and signing, and
// tells the repository's troubles from a branch's.

// queueBranch is what hooks see as the branch of a commit that is no entry's. It has the
// form of an agent's, which they must accept anyway.
const queueBranch = "overstory/queue/landing"

// hookBranch is what hooks see as the branch of an entry's commit. The entry's own is
// checked out elsewhere, and the target may not move before the gate has passed.
func (e Entry) hookBranch() string { return e.Branch + "-landing" }

// commitChange commits tree on parent, for a change that is no entry's.
func (q *Queue) commitChange(ctx context.Context, s *scratch.Tree, parent, second, tree, message string) (string, error) {
	return s.CommitOn(ctx, parent, git.Proposal{Tree: tree, Second: second, Messages: q.repo.Wordings(ctx, parent, message), Branch: queueBranch})
}

// commit makes c's commit, with the first of its wordings that the hooks accept.
func (b *batch) commit(ctx context.Context, c *candidate, onto, tree string) (commit string, err error) {
	work, err := b.workOf(ctx, c)
	if err != nil {
		return "", err
	}
	p := git.Proposal{Tree: tree, Branch: c.hookBranch()}
	if !work.Squashed {
		p.Second = c.Head
	}
	for _, wording := range b.wordings(c, work) {
		p.Messages = wording.messages
		if commit, err = b.tree.CommitOn(ctx, onto, p); !errors.Is(err, git.ErrMessageRejected) {
			break
		}
		c.warn("%s", wording.missed)
	}
	return commit, err
}

// commitFailed answers for a commit of c that git did not make, directly on the tip.
func (b *batch) commitFailed(ctx context.Context, c candidate, cause error) error {
	e, said := c.unmerged(), hookOutput(cause)
	switch {
	case errors.Is(cause, git.ErrUnsigned):
		return b.end(ctx, e.awaitsRepair("git could not sign the merge, so unlock the signing key: "+oneLine(said)))
	case errors.Is(cause, context.DeadlineExceeded):
		return b.end(ctx, e.awaitsRepair(fmt.Sprintf("a commit hook or the signing program did not finish in %s", b.opts.GateTimeout)))
	case errors.Is(cause, git.ErrMessageRejected):
		return b.end(ctx, e.awaitsRepair("a commit hook takes neither the task's title nor the branch's last message for the merge: "+oneLine(said)))
	case !errors.Is(cause, git.ErrRejected):
		return b.end(ctx, e.ends(Blocked, "git could not commit the merge: "+oneLine(said)))
	}
	switch err := b.tree.TryHooksOn(ctx, b.tip, c.hookBranch()); {
	case errors.Is(err, git.ErrRejected):
		return b.end(ctx, e.awaitsRepair(fmt.Sprintf("a commit hook fails on %s with nothing changed, and may need worktrees.setup: %s", b.target, oneLine(said))))
	case ctx.Err() != nil:
		return ctx.Err()
	}
	return b.end(ctx, c.fails(GateFailed, "a commit hook of the repository turned the merge down", GateResult{Output: said}))
}

// awaitsRepair returns the result of an entry that the repository's hooks or signing
// keep from landing.
func (e Entry) awaitsRepair(problem string) Result {
	result := e.ends(Blocked, problem)
	result.NeedsRepair = true
	return result
}

// hookOutput returns the end of what a git that failed, or its hook, has printed.
func hookOutput(err error) string {
	failure, ok := errors.AsType[*proc.Error](err)
	if !ok {
		return err.Error()
	}
	return cmp.Or(proc.LastLines(failure.Stderr, gate.OutputLines), "(it printed nothing)")
}

// CheckHooks tries the repository's commit hooks on a target's tip in a scratch worktree,
// with nothing changed and then with each of titles as the message. It refuses if one
// cannot run there, and returns warnings of what else may keep work from landing.
func (q *Queue) CheckHooks(ctx context.Context, target string, titles []string) (warnings []string, err error) {
	wanted, err := q.repo.Hooks(ctx)
	if err != nil || len(wanted.Names) == 0 && wanted.Path == "" {
		return nil, err
	}
	err = q.withTree(ctx, func(s *scratch.Tree) error {
		tip, err := q.tip(ctx, target)
		if err != nil {
			return err
		}
		missing, err := s.MissingHooks(ctx, tip, wanted.Names)
		if err != nil {
			return err
		}
		if len(missing) > 0 {
			warnings = append(warnings, fmt.Sprintf("these hooks will not run, since worktrees lack them in core.hooksPath (%s): %s. "+
				"Commit them, or make that path absolute", wanted.Path, strings.Join(missing, ", ")))
		}
		more, err := q.rehearseHooks(ctx, s, target, tip, titles)
		warnings = append(warnings, more...)
		return err
	})
	return warnings, err
}

func (q *Queue) rehearseHooks(ctx context.Context, s *scratch.Tree, target, tip string, titles []string) (warnings []string, err error) {
	const (
		cannotExecute, notFound = 126, 127
		setUp                   = "If it needs a file or a set-up step, set worktrees.copy or worktrees.setup with: overstory config set KEY VALUE"
	)
	switch err := s.TryHooksOn(ctx, tip, queueBranch); {
	case proc.ExitCode(err) == cannotExecute || proc.ExitCode(err) == notFound:
		return nil, fault.New(fault.Unavailable, "a commit hook cannot run in a fresh worktree of %s, so nothing was started:\n\n%s\n\n%s", target, hookOutput(err), setUp)
	case errors.Is(err, git.ErrRejected):
		warnings = append(warnings, fmt.Sprintf("a commit hook fails on %s with nothing changed:\n%s\n%s", target, hookOutput(err), setUp))
	case err != nil:
		return nil, err
	}
	for _, title := range titles {
		err := s.TryMessagesOn(ctx, tip, queueBranch, q.repo.Wordings(ctx, tip, title))
		if errors.Is(err, git.ErrRejected) {
			return append(warnings, fmt.Sprintf("a commit hook turns down %q as a message:\n%s\n"+
				"Give each run: task a title that it accepts, or have its command commit.", title, hookOutput(err))), nil
		} else if err != nil {
			return nil, err
		}
	}
	return warnings, nil
}
