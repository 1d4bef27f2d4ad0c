package app

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/delegation"
	"github.com/overstory-go/overstory/internal/service/doctor"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// Inspect looks at the project that the caller is in, initialised or not, and
// refuses if agents could not work there. It changes nothing.
func Inspect(ctx context.Context, opts Options) (s runs.Survey, err error) {
	if s.Layout, err = Locate(opts); err != nil {
		return s, err
	}
	repo := git.Repo{Dir: s.Layout.Root}
	if err := repo.CheckUsable(ctx); err != nil {
		return s, err
	}
	if opts.Site == nil {
		if err := tmux.CheckInstalled(); err != nil {
			return s, err
		}
	}
	s.Env = opts.Env
	s.LastRun = func(ctx context.Context, plan string) (board.Card, []board.Card, error) {
		if !s.Layout.Initialised() {
			return board.Card{}, nil, nil
		}
		a, err := Open(ctx, opts)
		if err != nil {
			return board.Card{}, nil, err
		}
		defer func() { _ = a.Close() }() // it was only read
		return a.Runs.LastRun(ctx, plan)
	}
	if s.Layout.Initialised() {
		s.Config, err = config.Of(s.Layout)
		return s, err
	}
	if s.Config, err = config.Load(s.Layout.Config()); err != nil {
		return s, err
	}
	for _, command := range config.DetectGate(s.Layout.Root) {
		s.Config.Project.QualityGates = append(s.Config.Project.QualityGates, config.QualityGate{Command: command})
	}
	s.Config.Project.CanonicalBranch, err = repo.DefaultBranch(ctx)
	return s, err
}

// Survey is Inspect for a project that is open.
func (a *App) Survey() runs.Survey {
	return runs.Survey{Layout: a.Layout, Config: a.Config, Env: a.callerEnv, LastRun: a.Runs.LastRun}
}

// Init sets a project up and opens it. It commits nothing, and is safe to repeat:
// only a gate that is given replaces what is there.
func Init(ctx context.Context, opts Options, gate []string) (*App, error) {
	s, err := Inspect(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := config.Restore(s.Layout); err != nil {
		return nil, err
	}
	if err := config.Create(ctx, s.Layout.Config(), s.Config.Project.Name, s.Config.Project.CanonicalBranch, s.Config.Gate()); err != nil {
		return nil, err
	}
	a, err := Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err := a.Layout.Furnish(); err != nil {
		return nil, errors.Join(err, a.Close())
	}
	if len(gate) == 0 {
		return a, nil
	}
	list, _ := json.Marshal(gate) // JSON is YAML, and strings always marshal
	err = a.SetConfig(ctx, "project.qualityGates", string(list))
	if err := errors.Join(err, a.Close()); err != nil {
		return nil, err
	}
	return Open(ctx, opts)
}

// SetConfig sets a key of the configuration, for those who open the project next.
func (a *App) SetConfig(ctx context.Context, key, value string) error {
	if err := a.Caller.May(access.Own, "change the configuration"); err != nil {
		return err
	}
	if err := config.Restore(a.Layout); err != nil {
		return err
	}
	if err := config.Set(ctx, a.Layout.Config(), key, value); err != nil {
		return err
	}
	_, err := config.Of(a.Layout) // which keeps a copy of it
	return err
}

// Examine has the doctor check as much of the caller's project as can be opened.
func Examine(ctx context.Context, opts Options, category string, fix bool, progress func(string, ...any)) (doctor.Checkup, error) {
	opts.Lenient = true
	req := doctor.Request{Category: category, Fix: fix, Env: opts.Env, Version: opts.Version, Progress: progress}
	if place, err := Locate(opts); err == nil {
		req.Place = place
	}
	a, err := Open(ctx, opts)
	if err != nil {
		req.Unopened = err
		return doctor.Examine(ctx, access.Caller{}, req)
	}
	req.Project = a.Doctor
	checkup, err := doctor.Examine(ctx, a.Caller, req)
	return checkup, errors.Join(err, a.Close())
}

// HasDelegated reports whether a conversation of the person's has delegated in the
// caller's project. It opens no database.
func HasDelegated(opts Options, conversation string) bool {
	place, err := Locate(opts)
	return err == nil && delegation.HasDelegated(place, conversation)
}
