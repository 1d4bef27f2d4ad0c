package project

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/mail"
)

// A run is also recorded as a work in .omo/boulder.json, beside those of the
// person's own sessions, where other programs see it too.

func (p *Project) works() boulder.Store { return boulder.Store{Root: p.Layout.Root, Now: p.Now} }

// recordWork makes a run's plan the current work, or completes it once no task
// remains. The board is what counts, so a run goes on if this fails.
func (p *Project) recordWork(ctx context.Context, epic board.Card) {
	if !isPlan(epic) {
		return
	}
	store, path := p.works(), p.Layout.Abs(epic.Run.Plan)
	open := store.Read().Open()
	i := slices.IndexFunc(open, func(w boulder.Work) bool { return store.PlanPath(w) == path })
	switch {
	case store.Report(boulder.Work{Plan: path}).Progress.Remaining > 0:
		_, _ = store.Start(ctx, boulder.Start{Plan: path, Agent: mail.Program})
	case i >= 0:
		_, _ = store.Complete(ctx, open[i].ID)
	}
}

// openWorks returns the unfinished works that no run of the snapshot shows.
func (p *Project) openWorks(runs []RunReport) []boulder.Report {
	reports := []boulder.Report{}
	for _, work := range p.works().Read().Open() {
		if !slices.ContainsFunc(runs, func(r RunReport) bool { return p.Layout.Abs(r.Plan) == p.works().PlanPath(work) }) {
			reports = append(reports, p.works().Report(work))
		}
	}
	return reports
}

// Unfinished fills in wanted with the plan of the current work, or else of the
// latest that has tasks left, and with the settings that it last ran with.
func (s Survey) Unfinished(ctx context.Context, opts Options, wanted board.RunSettings) (board.RunSettings, error) {
	store := boulder.Store{Root: s.Layout.Root}
	state := store.Read()
	current, _ := state.Current()
	works := append([]boulder.Work{current}, state.Works()...)
	i := slices.IndexFunc(works, func(w boulder.Work) bool { return w.Open() && store.Report(w).Progress.Remaining > 0 })
	if i < 0 {
		return wanted, fault.New(fault.NotFound, "no plan is unfinished").Hint("start one with: overstory run PLAN")
	}
	wanted.Plan = store.PlanPath(works[i])
	name, err := s.planName(wanted.Plan)
	if err != nil {
		return wanted, err
	}
	epic, _, err := s.lastRun(ctx, opts, name)
	if epic.Run != nil {
		wanted = asBefore(wanted, epic.Run.RunSettings)
	}
	return wanted, err
}

// asBefore fills in the settings that wanted leaves open from an earlier run's.
func asBefore(wanted, was board.RunSettings) board.RunSettings {
	wanted.Runtime, wanted.Model, wanted.Mode = cmp.Or(wanted.Runtime, was.Runtime), cmp.Or(wanted.Model, was.Model), cmp.Or(wanted.Mode, was.Mode)
	wanted.On, wanted.Parallel, wanted.BudgetUSD = cmp.Or(wanted.On, was.On), cmp.Or(wanted.Parallel, was.Parallel), cmp.Or(wanted.BudgetUSD, was.BudgetUSD)
	wanted.Optimistic, wanted.Review, wanted.AllowRed = wanted.Optimistic || was.Optimistic, wanted.Review || was.Review, wanted.AllowRed || was.AllowRed
	if len(wanted.Gate) == 0 {
		wanted.Gate = was.Gate
	}
	return wanted
}
