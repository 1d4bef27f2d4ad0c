package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// This file tells an entry's own commits from the others that its branch has and its
// target lacks: those that were taken off the target, and those of other branches.

// ownWork is what an entry did itself.
type ownWork struct {
	base    string   // what it is built on; its change is what its head has on top of that
	commits []string // newest first
	// apart says that the target lacks some of base, so that the branch's history must
	// stay out of the target's.
	apart    bool
	borrowed []string // the other branches whose commits are left out
	// formerTips are commits that the branch has been on, and that its target has since dropped.
	formerTips []string
	moves      []git.Move // of the branch, if it did more than commit
}

// Base returns the commit that an entry's own change is made on. Where its branch has
// commits of others, that may be one of no branch, which stands for them all.
func (q *Queue) Base(ctx context.Context, e Entry) (string, error) {
	tip, err := q.tip(ctx, e.Target)
	if err != nil {
		return "", err
	}
	c, err := q.locate(ctx, e, tip)
	return c.Base, err
}

// findOwnWork works out what c did itself. fork is where its history parts from
// the tip's, or "" if they have none in common.
func (q *Queue) findOwnWork(ctx context.Context, c candidate, fork string) (own ownWork, err error) {
	all, err := q.repo.Span(ctx, []string{c.Head}, []string{c.tip})
	own = ownWork{base: fork, commits: all.Commits}
	if err != nil || len(all.Commits) == 0 {
		return own, err
	}
	others, err := q.landedHeads(ctx, c)
	if err != nil {
		return own, err
	}
	if c.Start != "" && !slices.Contains(others, c.Head) {
		found, err := q.findOthers(ctx, c, all.Commits, &own)
		if err != nil {
			return own, err
		}
		others = slices.Concat(others, found, []string{c.Start})
	}
	if !slices.ContainsFunc(others, func(commit string) bool { return commit != fork }) {
		return own, nil
	}
	rest, err := q.repo.Span(ctx, []string{c.Head}, append(others, c.tip))
	if err != nil || len(rest.Commits) == len(all.Commits) {
		return own, err
	}
	own.commits, own.apart = rest.Commits, true
	if len(rest.Commits) == 0 {
		own.base = c.Head
		return own, nil
	}
	own.base, err = q.joinBases(ctx, cmp.Or(fork, c.tip), rest.Boundary)
	return own, err
}

// landedHeads returns the commits of c's branch that have landed before, which git cannot
// tell after a squash or a rebase. One that the target has dropped counts if it was
// another task's, and else may land again.
func (q *Queue) landedHeads(ctx context.Context, c candidate) (heads []string, err error) {
	earlier, err := q.results(ctx, `branch = ? AND status = 'merged'`, c.Branch)
	if err != nil {
		return nil, err
	}
	for _, r := range earlier {
		if r.Commit == "" {
			continue
		}
		there, err := q.repo.Contains(ctx, c.tip, r.Commit)
		if err != nil {
			return nil, err
		}
		if there || r.Task != c.Task && r.Target == c.Target {
			heads = append(heads, r.Head)
		}
	}
	return heads, nil
}

// findOthers returns the commits from which on the history of c's branch is not its own,
// as the reflogs tell. unlanded is all that the branch has and the tip lacks.
func (q *Queue) findOthers(ctx context.Context, c candidate, unlanded []string, own *ownWork) (others []string, err error) {
	moves, err := q.repo.Reflog(ctx, git.Branch(c.Branch))
	if err != nil {
		return nil, err
	}
	committed := map[string]bool{c.Start: true}
	for _, move := range moves {
		committed[move.To] = committed[move.To] || move.Committed()
	}
	onlyCommitted := !slices.ContainsFunc(moves, func(move git.Move) bool { return !committed[move.To] }) &&
		!slices.ContainsFunc(unlanded, func(commit string) bool { return !committed[commit] })
	if onlyCommitted {
		return nil, nil
	}
	own.moves = moves
	if own.formerTips, err = q.formerTips(ctx, c, moves, committed); err != nil {
		return nil, err
	}
	borrowed, err := q.borrowedRefs(ctx, c, moves, own.formerTips)
	for _, ref := range slices.Sorted(maps.Keys(borrowed)) {
		own.borrowed, others = append(own.borrowed, shortName(ref)), append(others, borrowed[ref])
	}
	return append(others, own.formerTips...), err
}

// formerTips returns the commits that the target was once on and now lacks, of those that
// c's branch has ever had.
func (q *Queue) formerTips(ctx context.Context, c candidate, moves []git.Move, committed map[string]bool) ([]string, error) {
	visited := []string{c.Head}
	for _, move := range moves {
		visited = append(visited, move.To)
	}
	had, err := q.repo.Span(ctx, visited, []string{c.tip})
	if err != nil {
		return nil, err
	}
	targetMoves, err := q.repo.Reflog(ctx, git.Branch(c.Target))
	wasTip := map[string]bool{}
	for _, move := range targetMoves {
		wasTip[move.To] = true
	}
	return slices.DeleteFunc(had.Commits, func(commit string) bool { return !wasTip[commit] || committed[commit] }), err
}

// borrowedRefs returns the other branches, tags and stash whose commits c's branch has
// taken in, unless its task names them. A ref that has a commit which was made in the
// branch's worktree is its own work under another name.
func (q *Queue) borrowedRefs(ctx context.Context, c candidate, moves []git.Move, formerTips []string) (map[string]string, error) {
	holders, err := q.repo.Holders(ctx, c.Branch)
	if err != nil || len(holders) != 1 || len(moves) == 0 { // there is no telling what was made there
		return nil, err
	}
	inWorktree, err := holders[0].Reflog(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	since, err := q.repo.Span(ctx, []string{c.Head}, slices.Concat(formerTips, []string{c.tip, c.Start}))
	if err != nil {
		return nil, err
	}
	isMade := map[string]bool{moves[len(moves)-1].To: true} // more than Start, if it took over from another
	for _, move := range slices.Concat(moves, inWorktree) {
		isMade[move.To] = isMade[move.To] || move.Made()
	}
	var made, taken []string
	for _, commit := range since.Commits {
		if isMade[commit] {
			made = append(made, commit)
		} else {
			taken = append(taken, commit)
		}
	}
	if len(taken) == 0 {
		return nil, nil
	}
	const most = 500 // for one command line; the oldest are in every ref that has the others
	refs, err := q.repo.RefsBetween(ctx, taken[max(0, len(taken)-most):], made[max(0, len(made)-most):])
	delete(refs, git.Branch(c.Branch))
	if slices.ContainsFunc(slices.Collect(maps.Keys(refs)), c.namesRef) {
		return nil, err
	}
	return refs, err
}

// namesRef reports whether an entry's task names a ref. A remote's branch may be named as
// git pull takes it.
func (e Entry) namesRef(ref string) bool {
	name := shortName(ref)
	return e.mentions(name) || strings.HasPrefix(ref, "refs/remotes/") && e.mentions(strings.Replace(name, "/", " ", 1))
}

// shortName returns a ref as people write it.
func shortName(ref string) string {
	parts := strings.SplitN(ref, "/", 3)
	return parts[len(parts)-1]
}

// joinBases returns a commit that stands for all of bases. Where they conflict, it has
// what the target has at fork.
func (q *Queue) joinBases(ctx context.Context, fork string, bases []string) (string, error) {
	bases, err := q.repo.Newest(ctx, slices.Compact(slices.Sorted(slices.Values(bases))))
	if err != nil || len(bases) == 0 {
		return "", err
	}
	joined := bases[0]
	for _, base := range bases[1:] {
		merged, err := q.repo.MergeTrees(ctx, joined, base)
		if err != nil {
			return "", err
		}
		tree, err := q.restore(ctx, merged.Tree, fork, merged.Conflicts())
		if err != nil {
			return "", err
		}
		if joined, err = q.repo.DraftCommit(ctx, tree, "What the work is built on", joined, base); err != nil {
			return "", err
		}
	}
	return joined, nil
}

// sides returns the two commits whose merge puts c's own change on top of onto. ours has
// the files of onto. theirs is what a resolver made of c, or else its head with the omitted
// files put back.
func (q *Queue) sides(ctx context.Context, c candidate, onto string) (ours, theirs string, err error) {
	if c.work.Resolved != "" {
		return onto, c.work.Resolved, nil
	}
	theirs = c.Head
	if len(c.omitted) > 0 {
		tree, err := q.restore(ctx, c.Head, c.Base, c.omitted)
		if err != nil {
			return "", "", err
		}
		if theirs, err = q.repo.DraftCommit(ctx, tree, "Leave out "+text.SomeOf(c.omitted, namesShown), c.Head); err != nil {
			return "", "", err
		}
	}
	if !c.own.apart {
		return onto, theirs, nil
	}
	return q.sidesOver(ctx, c.Base, onto, theirs)
}

// sidesOver returns commits with the files of onto and of head, whose merge base is base.
func (q *Queue) sidesOver(ctx context.Context, base, onto, head string) (ours, theirs string, err error) {
	if ours, err = q.repo.DraftCommit(ctx, onto+"^{tree}", "The target", base); err != nil {
		return "", "", err
	}
	theirs, err = q.repo.DraftCommit(ctx, head+"^{tree}", "The change", base)
	return ours, theirs, err
}
