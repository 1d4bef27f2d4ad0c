package runs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/sling"
)

// Survey is what is known of a project before anything in it is changed. It need
// not be initialised.
type Survey struct {
	Layout layout.Layout
	Config config.Config // what it has, or what init would give it
	Env    proc.Env      // the caller's
	// LastRun returns the epic of a plan that has run before, and its cards.
	LastRun func(ctx context.Context, plan string) (board.Card, []board.Card, error)
}

// ReadPlan reads the plan at path as a checklist.
func ReadPlan(path string) (plan.Plan, error) {
	p, err := plan.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		return p, fault.New(fault.NotFound, "there is no plan at %s", path).Hint("write a markdown checklist there, one `- [ ] task` a line")
	}
	return p, err
}

// Order reads and checks the plan at wanted.Plan, and fills in the settings that
// were left open. It changes nothing.
func (s Survey) Order(ctx context.Context, wanted board.RunSettings) (o Order, err error) {
	o = Order{RunSettings: wanted, chosenInto: wanted.Target != ""}
	if _, err := ReadPlan(wanted.Plan); err != nil { // only a file that is there has a name
		return o, err
	}
	if o.RunSettings.Plan, err = s.planName(wanted.Plan); err != nil {
		return o, err
	}
	if o.base, err = s.Config.DefaultTarget(ctx, s.Layout); err != nil {
		return o, err
	}
	earlier, cards, err := s.LastRun(ctx, o.RunSettings.Plan)
	if err != nil {
		return o, err
	}
	if isAttended(s.Layout, earlier) || isInBackground(s.Layout, earlier, cards) { // it joins that run, and changes only what it names
		o.RunSettings = asBefore(o.RunSettings, earlier.Run.RunSettings)
		if o.Target == "" {
			o.Target, o.Via = earlier.Run.Target, earlier.Run.Via
		}
	}
	if err := o.read(wanted.Plan, earlier); err != nil {
		return o, err
	}
	if err := s.fill(&o); err != nil {
		return o, err
	}
	if len(o.Gate) == 0 && earlier.Run != nil { // it was given only on the command line
		o.Gate = earlier.Run.Gate
	}
	o.continueFrom(earlier, cards)
	if err := s.checkNotStranded(ctx, o, earlier, cards); err != nil {
		return o, err
	}
	o.noteBranch()
	if len(o.Gate) > 0 {
		return o, nil
	}
	return o, fault.New(fault.Invalid, "no test command was found, and nothing lands untested").
		Hint("name one with --gate 'COMMAND', or for good with: overstory init --gate 'COMMAND'")
}

// fill gives an order the settings that were left open.
func (s Survey) fill(o *Order) (err error) {
	if o.Target == "" {
		o.Target, o.Via = o.base, s.Config.PullWay("")
	}
	if o.On, err = site.Parse(o.On); err != nil {
		return err
	}
	limit, key := s.Config.Slots(o.On != "")
	o.Parallel = cmp.Or(o.Parallel, min(s.Config.Run.Parallel, limit))
	if o.Parallel > limit {
		return fault.New(fault.Limit, "--parallel %d is more than %s, which is %d", o.Parallel, key, limit).
			Hint("raise it with: overstory config set %s %d", key, o.Parallel)
	}
	for _, gate := range [][]string{o.Gate, s.Config.Gate(), config.DetectGate(s.Layout.Root)} {
		o.Gate = slices.DeleteFunc(gate, func(command string) bool { return strings.TrimSpace(command) == "" })
		if len(o.Gate) > 0 {
			break
		}
	}
	return nil
}

// planName returns what a plan is known by: its path from the project's root, or
// its absolute path if it lies outside.
func (s Survey) planName(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if inside, _ := filepath.Rel(s.Layout.Root, path); filepath.IsLocal(inside) {
		return inside, err
	}
	return path, err
}

// CheckAgents refuses if one of the order's open tasks could not start. It
// changes nothing.
func (s Survey) CheckAgents(ctx context.Context, o Order) error {
	if o.AgentReview {
		reviewer := sling.Request{Role: checks.Role, Runtime: cmp.Or(s.Config.Runtime.Capabilities[checks.Role], o.Runtime)}
		if err := sling.Check(ctx, s.Layout.Root, sling.Options{Env: s.Env}, reviewer); err != nil {
			return fmt.Errorf("--agent-review needs a reviewer: %w", err)
		}
	}
	return o.CheckAgents(ctx, func(ctx context.Context, req sling.Request) error {
		return sling.Check(ctx, s.Layout.Root, sling.Options{Env: s.Env}, req)
	})
}

// Resumed fills in wanted with the settings that its plan last ran with. Without a
// plan, it takes that of the current work, or else of the latest that has tasks left.
func (s Survey) Resumed(ctx context.Context, wanted board.RunSettings) (_ board.RunSettings, err error) {
	if wanted.Plan == "" {
		wanted.Plan, err = s.unfinishedPlan()
	} else {
		_, err = ReadPlan(wanted.Plan)
	}
	if err != nil {
		return wanted, err
	}
	name, err := s.planName(wanted.Plan)
	if err != nil {
		return wanted, err
	}
	epic, _, err := s.LastRun(ctx, name)
	if epic.Run != nil {
		wanted = asBefore(wanted, epic.Run.RunSettings)
		if wanted.Target == "" && git.IsRemote(epic.Run.Target) { // --via is one of them
			wanted.Target, wanted.Via = epic.Run.Target, epic.Run.Via
		}
	}
	return wanted, err
}

func (s Survey) unfinishedPlan() (string, error) {
	store := boulder.Store{Root: s.Layout.Root}
	state := store.Read()
	current, _ := state.Current()
	works := append([]boulder.Work{current}, state.Works()...)
	i := slices.IndexFunc(works, func(w boulder.Work) bool { return w.Open() && hasTasksLeft(store.PlanPath(w)) })
	if i < 0 {
		return "", fault.New(fault.NotFound, "no plan is unfinished").Hint("start one with: overstory run PLAN")
	}
	return store.PlanPath(works[i]), nil
}

// Trust records with an agent CLI that the person trusts the repository.
// It must be called only after they have said so.
func (s Survey) Trust(ctx context.Context, name string) error {
	if s.Env.Get(pane.EnvAgent) != "" {
		return fault.New(fault.Forbidden, "only a person can trust a repository")
	}
	rt, err := runtime.Configured(s.Config, name)
	if truster, ok := rt.(runtime.Truster); ok {
		return truster.Trust(ctx, s.Layout.Root, s.Env)
	}
	return err
}
