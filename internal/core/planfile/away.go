package planfile

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// origin is how the checkout that holds a plan stood when it was last run.
type origin struct {
	Head    string   // its branch in full, or its commit; "" if the plan is in no checkout
	Stashes []string // the stash entries that have not taken the plan away
}

// Away says why a plan's file is, for now, git's doing and not the person's. Nothing is
// read into it then, and nothing written. The zero Away is that of a file at home.
type Away struct {
	Why, Remedy string
	Switched    bool // to another branch
}

// file is a plan's file in its checkout.
type file struct {
	git.Checkout
	repo git.Repo
	path string // absolute
	name string // from the checkout's top
}

// fileOf returns where git has an epic's plan, if it lies in a checkout.
func (p Plans) fileOf(epic board.Card) (f file, inCheckout bool) {
	f.path = p.Layout.Abs(epic.Run.Plan)
	checkout, err := git.Find(filepath.Dir(f.path))
	if err != nil {
		return f, false
	}
	f.Checkout, f.repo = checkout, git.Repo{Dir: checkout.Top}
	f.name, err = filepath.Rel(checkout.Top, safefile.Resolve(f.path))
	return f, err == nil && filepath.IsLocal(f.name)
}

// Begin takes an epic's file, as it is now, for the one to follow and to tick.
func (p Plans) Begin(ctx context.Context, epic board.Card) error {
	var now origin
	if f, inCheckout := p.fileOf(epic); inCheckout {
		var err error
		if now, err = f.origin(ctx); err != nil {
			return err
		}
	}
	return p.update(ctx, epic, func(ctx context.Context, r *record) error {
		r.Origin = now
		_, err := p.Board.SetPlanEdits(ctx, epic.ID.String(), board.PlanEdits{Watched: true})
		return err
	})
}

func (f file) origin(ctx context.Context) (o origin, err error) {
	head, committed, err := fault.Found(f.repo.Resolve(ctx, "HEAD"))
	if !committed {
		return o, err
	}
	branch, err := f.repo.CurrentBranch(ctx)
	if err != nil {
		return o, err
	}
	o.Head = head
	if branch != "" {
		o.Head = git.Branch(branch)
	}
	o.Stashes, err = f.repo.Stashes(ctx)
	return o, err
}

// GitIsWriting reports whether git may be changing the files around an epic's plan. It
// moves HEAD only afterwards, so Away cannot tell yet.
func (p Plans) GitIsWriting(epic board.Card) bool {
	f, inCheckout := p.fileOf(epic)
	return inCheckout && safefile.Exists(filepath.Join(f.GitDir, "index.lock"))
}

// Away returns whether an epic's plan has made way for another version.
func (p Plans) Away(ctx context.Context, epic board.Card) (Away, error) {
	f, inCheckout := p.fileOf(epic)
	r, err := p.load(ctx, epic)
	if err != nil || !inCheckout || r.Origin.Head == "" {
		return Away{}, err
	}
	if operation := f.repo.Operation(ctx); operation != "" {
		tracked, err := f.repo.Tracks(ctx, f.name)
		if err != nil || tracked {
			return Away{Why: "a " + operation + " is unfinished in its checkout", Remedy: "git status"}, err
		}
	}
	switched, err := f.switchedFrom(ctx, r.Origin.Head)
	if err != nil || switched {
		back := "git switch --detach " + r.Origin.Head
		if branch, isBranch := strings.CutPrefix(r.Origin.Head, git.Branch("")); isBranch {
			back = proc.Quote("git", "switch", branch)
		}
		return Away{Why: "it is the version of another branch", Remedy: back, Switched: true}, err
	}
	stashed, harmless, err := f.stashed(ctx, r.Origin.Stashes)
	if err != nil || stashed {
		return Away{Why: "it is stashed", Remedy: "git stash pop"}, err
	}
	if len(harmless) == 0 {
		return Away{}, nil
	}
	return Away{}, p.update(ctx, epic, func(_ context.Context, r *record) error {
		r.Origin.Stashes = append(r.Origin.Stashes, harmless...)
		return nil
	})
}

// switchedFrom reports whether HEAD has left home for a commit in which the file
// differs. Otherwise git has carried it along untouched.
func (f file) switchedFrom(ctx context.Context, home string) (bool, error) {
	was, exists, err := fault.Found(f.repo.Resolve(ctx, home))
	if !exists {
		return false, err
	}
	now, committed, err := fault.Found(f.repo.Resolve(ctx, "HEAD"))
	if !committed || now == was {
		return false, err
	}
	return f.repo.Differs(ctx, was, now, f.name)
}

// stashed reports whether a stash entry that is not among known holds changes of the
// file, and has not been applied. It returns the other new entries too.
func (f file) stashed(ctx context.Context, known []string) (stashed bool, harmless []string, err error) {
	entries, err := f.repo.Stashes(ctx)
	if err != nil {
		return false, nil, err
	}
	for _, entry := range slices.DeleteFunc(entries, func(entry string) bool { return slices.Contains(known, entry) }) {
		holds, err := f.repo.Differs(ctx, entry+"^", entry, f.name)
		if err != nil {
			return false, nil, err
		}
		if holds {
			applied, err := f.hasChangesOf(ctx, entry)
			if err != nil || !applied {
				return true, nil, err
			}
		}
		harmless = append(harmless, entry)
	}
	return false, harmless, nil
}

// hasChangesOf reports whether a stash entry has been applied to the file, which may
// have been merged or edited since: it has a line that only the entry brought.
func (f file) hasChangesOf(ctx context.Context, entry string) (bool, error) {
	kept, err := f.repo.FileAt(ctx, entry, f.name)
	if err != nil {
		return false, err
	}
	before, err := f.repo.FileAt(ctx, entry+"^", f.name)
	if err != nil {
		return false, err
	}
	current, _ := safefile.ReadLimited(f.path, plan.MaxSize) // one that cannot be read has none
	stashed, base := lineCounts(kept), lineCounts(before)
	for line, n := range lineCounts(current) {
		if min(n, stashed[line]) > base[line] && line != "" {
			return true, nil
		}
	}
	return bytes.Equal(kept, current), nil
}

func lineCounts(data []byte) map[string]int {
	counts := map[string]int{}
	for line := range bytes.Lines(data) {
		counts[string(bytes.TrimSpace(line))]++
	}
	return counts
}

// WithOlder returns known, told which of its landed tasks have their rows in current as
// git had them when they began. A stash or a reset brings those back.
func (p Plans) WithOlder(ctx context.Context, epic board.Card, known planedit.Known, current plan.Plan) (planedit.Known, error) {
	known.Tasks = slices.Clone(known.Tasks)
	for _, e := range known.Compare(current) {
		if !e.Again || !e.Was.Card.Landed() || !filepath.IsLocal(epic.Run.Plan) {
			continue
		}
		start, err := p.Board.StartOf(ctx, e.Was.Card.Lane.Branch)
		if err != nil {
			return known, err
		}
		data, err := p.repo().FileAt(ctx, cmp.Or(start, e.Was.Card.Lane.LandedSHA), epic.Run.Plan)
		if err != nil {
			return known, err
		}
		e.Was.Older = e.IsIn(plan.ParseAs(data, current.Form))
	}
	return known, nil
}
