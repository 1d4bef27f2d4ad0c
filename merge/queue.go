// Package merge lands branches on a target through one queue.
//
// The target only ever moves to a commit that passed the gate, and no side of a
// conflict is dropped. Merges and gates run in scratch worktrees; a person's
// checkout is only fast-forwarded, and not while anything of theirs is in the
// way. Any number of processes may use a queue at once, and any may be killed:
// the next one finishes or undoes what it left.
package merge

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/flaky"
	"github.com/overstory-go/overstory/internal/exec/lineup"
	"github.com/overstory-go/overstory/internal/exec/scratch"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// The codes of this package's refusals.
const (
	CodeNoCommits  = "no_commits"   // the branch has nothing to land
	CodeOutOfScope = "out_of_scope" // it changes files that it may not
	CodeUndoes     = "undoes"       // it takes back what reached the target after it started
	CodeUnfit      = "unfit"        // it has conflict markers, a huge file, or what only this machine has
	CodeConflict   = "conflict"     // two changes could not be combined
	CodeGateFailed = "gate_failed"  // the result did not pass the gate
	CodeBlocked    = "blocked"      // something in a person's checkout is in the way
)

// The values of Options.Strategy. Either way a task is one first-parent commit.
const (
	StrategyMerge  = "merge"  // the branch becomes that commit's second parent
	StrategySquash = "squash" // the branch's own commits stay out of the history
)

// Options configure a Queue. The zero value lands clean merges.
type Options struct {
	Env         []string      // of gates and regenerate commands; nil is our own
	GateTimeout time.Duration // for each command of a gate, a set-up or a commit; 30 minutes by default
	Strategy    string        // StrategyMerge by default
	SharedFiles []string      // globs that every entry may touch

	// Message is a text/template for the message of an entry's commit, as merge.message in
	// docs/merging.md. The trailers are added to what it gives.
	Message string

	// ParallelGates, if not nil, returns how many gates may run at once. With more than
	// one, a call of Land does not wait for the gate of an earlier call, in any process: it
	// gates its entries on top of that call's. A red batch is bisected in parallel.
	ParallelGates func() int
	// Retries is how often a gate that fails is run again before anyone is blamed. Work
	// that then passes lands with a warning, unless what failed is a test of its own.
	Retries int

	AutoResolve bool              // turns tier 2 on
	Regenerate  map[string]string // for tier 2: a glob, and the command that writes such files anew

	Resolver       Resolver      // tiers 3 and 4
	ResolveTimeout time.Duration // 15 minutes by default
	RedoTimeout    time.Duration // an hour by default

	// Prepare makes a scratch worktree able to build. It is called for a new
	// one, and again when one of SharedFiles or a submodule has changed, or a gate
	// has changed what it made. What it leaves untracked is not committed.
	Prepare func(ctx context.Context, dir string) error
	// PrepareKey, if not nil, returns a text that stands for what Prepare does.
	// Prepare is called again when that changes and, unless it is "", when a
	// tracked file that Prepare has read changes.
	PrepareKey func() string
	// Caches are globs of ignored files that are kept from one gate to the next.
	// Otherwise a gate sees only the commit, and what Prepare has made.
	Caches []string

	// Check, if not nil, is asked about each entry. One that touches TestFiles or what
	// its gate runs is then gated with the target's versions of those too.
	Check     Check
	TestFiles []string // globs

	Ledger   Ledger
	Progress func(Progress) // may be called from several goroutines
	Now      func() time.Time
}

// Ledger keeps the caller's records in step with the queue. Its methods run
// inside the queue's write transaction, and so must be quick.
type Ledger interface {
	// Landing announces that the target is about to move to include
	// Entry.Commit. An error refuses the entry, and the others land without it.
	Landing(context.Context, Entry) error
	// NotLanded takes that announcement back.
	NotLanded(context.Context, Entry) error
	// Settled reports any outcome but Blocked, once. An error with CodeBlocked, for
	// GateFailed, keeps the entry in the queue instead.
	Settled(context.Context, Result) error
}

type noLedger struct{}

func (noLedger) Landing(context.Context, Entry) error   { return nil }
func (noLedger) NotLanded(context.Context, Entry) error { return nil }
func (noLedger) Settled(context.Context, Result) error  { return nil }

// Stage is a step of a landing.
type Stage string

// The stages, in their order.
const (
	StageMerging   Stage = "merging"
	StageResolving Stage = "resolving" // tier 3
	StageRedoing   Stage = "redoing"   // tier 4
	StageGating    Stage = "gating"
	StageReviewing Stage = "reviewing" // Check.Review
	StageLanding   Stage = "landing"
	StageWaiting   Stage = "waiting" // in place of any of them, for what Entry.Problem says
)

// Progress says what the queue has begun to do.
type Progress struct {
	Stage   Stage
	Target  string
	Entries []Entry // none when it is the target itself that is gated
}

// Queue is a project's merge queue. It is safe for concurrent use.
type Queue struct {
	opts   Options
	layout layout.Layout
	repo   git.Repo
	db     *sqlite.DB
	trees  *scratch.Pool
	line   lineup.Line
	flakes flaky.Store

	// red remembers failures that trying again would only repeat. It is not
	// stored, so that a new command tries again after the machine was mended.
	red sync.Map
	// obstacles remembers, by entry, what was in its way in a person's checkout.
	obstacles sync.Map
	// pushed remembers the commits that submodules' addresses were found to have.
	pushed sync.Map
	// unreached remembers, by target, the last fetch if that has failed.
	unreached sync.Map
}

// Open opens the queue of the project that dir lies in.
func Open(ctx context.Context, dir string, opts Options) (*Queue, error) {
	opts.Strategy = cmp.Or(opts.Strategy, StrategyMerge)
	if opts.Strategy != StrategyMerge && opts.Strategy != StrategySquash {
		return nil, fault.New(fault.Invalid, "there is no merge strategy %q", opts.Strategy).Hint("use merge or squash")
	}
	if err := commitmsg.Template(opts.Message).Check(); err != nil {
		return nil, fault.New(fault.Invalid, "the template for messages cannot be used: %w", err).Hint("%s", commitmsg.Help())
	}
	opts.GateTimeout = cmp.Or(opts.GateTimeout, 30*time.Minute)
	opts.ResolveTimeout = cmp.Or(opts.ResolveTimeout, 15*time.Minute)
	opts.RedoTimeout = cmp.Or(opts.RedoTimeout, time.Hour)
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	if opts.Ledger == nil {
		opts.Ledger = noLedger{}
	}
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.ParallelGates == nil {
		opts.ParallelGates = func() int { return 1 }
	}
	if opts.PrepareKey == nil {
		opts.PrepareKey = func() string { return "" }
	}
	project, err := layout.Find(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(project.State, 0o700); err != nil {
		return nil, err
	}
	db, err := sqlite.Open(ctx, project.BoardDB(), sqlite.Schema{Owner: "merge", Steps: []string{schema, historyIndexes}})
	if err != nil {
		return nil, err
	}
	for _, schema := range []sqlite.Schema{tipsSchema, flaky.Schema} {
		other, err := sqlite.Open(ctx, project.BoardDB(), schema)
		if err == nil {
			err = other.Close() // db is the same file
		}
		if err != nil {
			return nil, errors.Join(err, db.Close())
		}
	}
	repo := git.Repo{Dir: project.Root}
	trees := &scratch.Pool{
		Layout: project, Repo: repo, Now: opts.Now, Size: opts.ParallelGates, Env: opts.Env, Timeout: opts.GateTimeout,
		Prepare: opts.Prepare, PrepareKey: opts.PrepareKey, SharedFiles: opts.SharedFiles, Caches: opts.Caches,
	}
	return &Queue{opts: opts, layout: project, repo: repo, db: db, trees: trees, line: lineup.Line{Layout: project}, flakes: flaky.Store{DB: db}}, nil
}

// Close releases the queue. Its scratch worktrees stay for the next one.
func (q *Queue) Close() error { return q.db.Close() }

func (q *Queue) progress(stage Stage, target string, entries ...Entry) {
	if q.opts.Progress != nil {
		q.opts.Progress(Progress{stage, target, entries})
	}
}

func (q *Queue) tip(ctx context.Context, branch string) (string, error) {
	return q.repo.Resolve(ctx, git.Branch(branch))
}
