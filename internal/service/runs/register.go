package runs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// CodeRedTarget refuses a run whose target fails the gate before it has begun.
const CodeRedTarget fault.Code = "red_target"

// Register puts a plan on the board as an approved epic, or brings the epic of
// an earlier run up to date with it: what has landed stays landed, and what was
// parked or interrupted is tried again. Before that, the target must pass the
// gate. note is told of what takes time.
func (s *Service) Register(ctx context.Context, who access.Caller, o Order, note func(format string, args ...any)) (epic board.Card, err error) {
	if err := who.May(access.Own, "run a plan"); err != nil {
		return epic, err
	}
	if err := s.Lifecycle.Recover(ctx); err != nil {
		return epic, err
	}
	if o.Plan, err = s.Lifecycle.Plans.Read(o.RunSettings); err != nil { // recovery may have unticked it
		return epic, err
	}
	if o.Target, err = s.Landing.KnownBranch(ctx, o.destination(o.RunSettings.Plan)); err != nil {
		return epic, err
	}
	earlier, known, err := s.earlierRun(ctx, o)
	if err != nil {
		return epic, err
	}
	if o.Target, err = s.prepareTarget(ctx, who, o, o.RunSettings.Plan, note); err != nil {
		return epic, err
	}
	s.warnOfRerun(ctx, earlier, known, o, note)
	edits := known.Compare(o.Plan)
	missing, err := s.missingFrom(ctx, o.Target, edits)
	if err != nil {
		return epic, err
	}
	noteLostTicks(edits, missing, note)
	if len(missing) > 0 || slices.ContainsFunc(edits, planedit.Edit.IsWork) {
		if err := s.checkReady(ctx, o, o.RunSettings.Plan, note); err != nil {
			return epic, err
		}
	}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		epic, err = s.register(ctx, o, missing)
		return err
	})
	if err != nil {
		return epic, err
	}
	if err := s.suggestCommitTicks(ctx, epic, note); err != nil {
		return epic, err
	}
	return epic, s.Lifecycle.Plans.Tick(ctx, epic)
}

// register is the transaction of Register. It looks at the earlier run again, which
// may have moved on or begun while the gate ran.
func (s *Service) register(ctx context.Context, o Order, missing []board.ID) (epic board.Card, err error) {
	earlier, known, err := s.earlierRun(ctx, o)
	if err != nil {
		return epic, err
	}
	if earlier.Run != nil && earlier.Run.Plan != o.RunSettings.Plan {
		if err := s.Board.MovePlan(ctx, earlier.ID.String(), o.RunSettings.Plan); err != nil {
			return epic, err
		}
	}
	if err := s.releaseMoved(ctx, known, o); err != nil {
		return epic, err
	}
	if epic, err = s.Board.ApprovePlan(ctx, o.RunSettings); err != nil {
		return epic, err
	}
	edits := known.Compare(o.Plan)
	for i, e := range edits {
		edits[i].Again = e.Again || e.Was != nil && slices.Contains(missing, e.Was.ID)
	}
	if err := s.TakeEdits(ctx, epic, o.Plan, edits, planedit.OnRerun); err != nil {
		return epic, err
	}
	if err := s.Lifecycle.Plans.Begin(ctx, epic); err != nil {
		return epic, err
	}
	if err := s.Lifecycle.Retry(ctx, epic); err != nil {
		return epic, err
	}
	return epic, s.join(ctx, earlier, epic)
}

// missingFrom returns the landed tasks whose rows are open, and whose commits the
// target does not have.
func (s *Service) missingFrom(ctx context.Context, target string, edits []planedit.Edit) (missing []board.ID, err error) {
	for _, e := range edits {
		if e.Was == nil || e.Now == nil || !e.Was.Card.Landed() || e.Now.Done || e.Now.Blocked {
			continue
		}
		there, err := s.Repo.Contains(ctx, git.Branch(target), e.Was.Card.Lane.LandedSHA)
		if err != nil {
			return nil, err
		}
		if !there {
			missing = append(missing, e.Was.ID)
		}
	}
	return missing, nil
}

// prepareTarget makes the branch that an order names with --into, or brings it up
// with its base, and looks at its remote. It returns the branch that its tasks land on.
// subject is its plan or its epic.
func (s *Service) prepareTarget(ctx context.Context, who access.Caller, o Order, subject string, warn func(string, ...any)) (string, error) {
	if o.chosenInto && o.Target != o.base {
		if err := s.Landing.Follow(ctx, o.Target, o.base, o.Gate, warn); err != nil {
			return "", err
		}
	}
	return s.Landing.PrepareTarget(ctx, who, o.destination(subject), warn)
}

// checkGreen refuses an order whose target fails the gate, unless it allows that.
func (s *Service) checkGreen(ctx context.Context, o Order, note func(string, ...any)) error {
	if len(o.Gate) == 0 || o.AllowRed {
		return nil
	}
	note("Checking that %s passes the gate: %s", o.Target, strings.Join(o.Gate, " && "))
	result, err := s.Queue.CheckTarget(ctx, o.Target, o.Gate)
	if result.Passed && result.Note != "" {
		note("warning: %s", result.Note)
	}
	if err != nil || result.Passed {
		return err
	}
	narrowing := ""
	if result.Note != "" {
		narrowing = "\nOr, " + result.Note
	}
	return fault.New(CodeRedTarget,
		"%s fails the gate (%s) in a fresh worktree, so nothing was started:\n\n%s\n\nThe gate's whole log is %s\n\n"+
			"Fix it and commit, or pass --allow-red if the plan does. If only a file or a set-up step is\n"+
			"missing there, set worktrees.copy or worktrees.setup with: overstory config set KEY VALUE%s",
		o.Target, result.Command, cmp.Or(failure.Shorten(result.Output, 20), "(it printed nothing)"), result.Log, narrowing)
}
