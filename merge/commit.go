package merge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/gate"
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

// withHooks calls fn on a checkout of commit in which hooks find their tools.
func (s *scratch) withHooks(ctx context.Context, commit string, fn func(context.Context) error) error {
	hooks, err := s.q.repo.Hooks(ctx)
	if err != nil {
		return err
	}
	if len(hooks.Names) > 0 { // the last gate may have removed them, or their tools
		err = s.readyIfPossible(ctx, commit)
	} else {
		err = s.checkoutWithFirstSetUp(ctx, commit)
	}
	if err != nil {
		return err
	}
	s.at = "" // a hook may leave files behind
	ctx, cancel := proc.WithAwakeTimeout(ctx, s.q.opts.GateTimeout)
	defer cancel()
	return fn(ctx)
}

// commit commits tree on parent, for a change that is no entry's.
func (s *scratch) commit(ctx context.Context, parent, second, tree, message string) (string, error) {
	return s.propose(ctx, parent, git.Proposal{Tree: tree, Second: second, Messages: git.Wordings(message), Branch: queueBranch})
}

func (s *scratch) propose(ctx context.Context, parent string, p git.Proposal) (commit string, err error) {
	err = s.withHooks(ctx, parent, func(ctx context.Context) (err error) {
		commit, err = s.Commit(ctx, p)
		return err
	})
	return commit, err
}

// tryHooks runs the hooks on commit, with nothing changed.
func (s *scratch) tryHooks(ctx context.Context, commit, branch string) error {
	return s.withHooks(ctx, commit, func(ctx context.Context) error { return s.TryHooks(ctx, branch) })
}

// commit makes c's commit under its title. If a hook turns that down, the cause may
// be a rule for messages, which the branch's own last one has already satisfied.
func (b *batch) commit(ctx context.Context, c candidate, onto, tree string) (string, error) {
	second := c.Head
	if b.opts.Strategy == StrategySquash || c.own.apart || c.unfitHistory {
		second = ""
	}
	titled := git.Wordings(c.message(c.subject()))
	p := git.Proposal{Tree: tree, Second: second, Messages: titled[:1], Branch: c.hookBranch()}
	commit, err := b.scratch.propose(ctx, onto, p)
	if !errors.Is(err, git.ErrMessageRejected) {
		return commit, err
	}
	p.Messages = titled[1:]
	if own, _ := b.repo.Messages(ctx, c.Base, c.Head, 1); len(own) > 0 { // without it, there is less to try
		whole := strings.TrimSpace(own[0])
		subject, _, _ := strings.Cut(whole, "\n")
		p.Messages = slices.Compact(slices.Concat([]string{c.message(subject), c.message(whole)}, p.Messages))
	}
	if len(p.Messages) == 0 {
		return "", err
	}
	return b.scratch.propose(ctx, onto, p)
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
	switch err := b.scratch.tryHooks(ctx, b.tip, c.hookBranch()); {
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
	err = q.withLandingLock(ctx, func(s *scratch) error {
		tip, err := q.tip(ctx, target)
		if err != nil {
			return err
		}
		missing, err := s.missingHooks(ctx, tip, wanted.Names)
		if err != nil {
			return err
		}
		if len(missing) > 0 {
			warnings = append(warnings, fmt.Sprintf("these hooks will not run, since worktrees lack them in core.hooksPath (%s): %s. "+
				"Commit them, or make that path absolute", wanted.Path, strings.Join(missing, ", ")))
		}
		more, err := s.rehearseHooks(ctx, target, tip, titles)
		warnings = append(warnings, more...)
		return err
	})
	return warnings, err
}

// missingHooks returns those of wanted that a worktree at commit does not have.
func (s *scratch) missingHooks(ctx context.Context, commit string, wanted []string) (missing []string, err error) {
	look := func(ctx context.Context) error {
		have, err := s.Hooks(ctx)
		missing = slices.DeleteFunc(slices.Clone(wanted), func(name string) bool { return slices.Contains(have.Names, name) })
		return err
	}
	if err := s.withHooks(ctx, commit, look); err != nil || len(missing) == 0 {
		return nil, err
	}
	s.prepared = preparation{} // they may have been installed since it was set up
	err = s.withHooks(ctx, commit, look)
	return missing, err
}

func (s *scratch) rehearseHooks(ctx context.Context, target, tip string, titles []string) (warnings []string, err error) {
	const (
		cannotExecute, notFound = 126, 127
		setUp                   = "If it needs a file or a set-up step, set worktrees.copy or worktrees.setup with: overstory config set KEY VALUE"
	)
	switch err := s.tryHooks(ctx, tip, queueBranch); {
	case proc.ExitCode(err) == cannotExecute || proc.ExitCode(err) == notFound:
		return nil, fault.New(fault.Unavailable, "a commit hook cannot run in a fresh worktree of %s, so nothing was started:\n\n%s\n\n%s", target, hookOutput(err), setUp)
	case errors.Is(err, git.ErrRejected):
		warnings = append(warnings, fmt.Sprintf("a commit hook fails on %s with nothing changed:\n%s\n%s", target, hookOutput(err), setUp))
	case err != nil:
		return nil, err
	}
	for _, title := range titles {
		err := s.withHooks(ctx, tip, func(ctx context.Context) error { return s.TryMessages(ctx, queueBranch, git.Wordings(title)) })
		if errors.Is(err, git.ErrRejected) {
			return append(warnings, fmt.Sprintf("a commit hook turns down %q as a message:\n%s\n"+
				"Give each run: task a title that it accepts, or have its command commit.", title, hookOutput(err))), nil
		} else if err != nil {
			return nil, err
		}
	}
	return warnings, nil
}
