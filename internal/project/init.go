package project

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// Survey is what is known of a project before anything in it is changed.
type Survey struct {
	Layout layout.Layout
	Config config.Config // what it has, or what Init would give it
}

// Inspect looks at the project that the caller is in, initialised or not, and
// refuses if agents could not work there. It changes nothing.
func Inspect(ctx context.Context, opts Options) (s Survey, err error) {
	if s.Layout, err = Locate(opts); err != nil {
		return s, err
	}
	repo := git.Repo{Dir: s.Layout.Root}
	if err := repo.CheckUsable(ctx); err != nil {
		return s, err
	}
	if err := tmux.CheckInstalled(); err != nil {
		return s, err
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

// Init sets a project up and opens it. It commits nothing, and is safe to
// repeat: only a gate that is given replaces what is there.
func Init(ctx context.Context, opts Options, gate []string) (*Project, error) {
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
	p, err := Open(ctx, opts)
	if err != nil {
		return nil, err
	}
	if err = furnish(p.Layout); err == nil && len(gate) > 0 {
		list, _ := json.Marshal(gate) // JSON is YAML, and strings always marshal
		err = p.SetConfig(ctx, "project.qualityGates", string(list))
	}
	if err != nil {
		return nil, errors.Join(err, p.Close())
	}
	return p, nil
}

// ignored keeps everything in the project's folder out of git, this list too,
// but for what a team shares.
const ignored = "*\n!/config.yaml\n!/agent-defs/\n!/agent-defs/**\n"

// furnish makes what is missing of the project's folder, as after git clean.
func furnish(place layout.Layout) error {
	var errs []error
	missing := func(name string) bool {
		_, err := os.Lstat(place.Path(name))
		return err != nil
	}
	if missing(".gitignore") {
		errs = append(errs, safefile.Write(place.Path(".gitignore"), []byte(ignored), 0o644))
	}
	for _, folder := range []string{"agents", "specs"} {
		if missing(folder) {
			errs = append(errs, os.MkdirAll(place.Path(folder), 0o755))
		}
	}
	for _, database := range []string{place.MailDB(), place.BoardDB()} {
		if name := filepath.Base(database); missing(name) {
			way, _ := filepath.Rel(place.Path(), database) // both are absolute
			if err := os.Symlink(way, place.Path(name)); !errors.Is(err, os.ErrExist) {
				errs = append(errs, err)
			}
		}
	}
	return errors.Join(errs...)
}

// SetConfig sets a key of the configuration.
func (p *Project) SetConfig(ctx context.Context, key, value string) error {
	if err := p.Caller.may(own, "change the configuration"); err != nil {
		return err
	}
	if err := config.Restore(p.Layout); err != nil {
		return err
	}
	err := config.Set(ctx, p.Layout.Config(), key, value)
	if err == nil {
		p.Config, err = config.Of(p.Layout)
	}
	return err
}

// Trust records with an agent CLI that the person trusts the repository at
// root. It must be called only after they have said so.
func (s Survey) Trust(ctx context.Context, opts Options, name string) error {
	if opts.Env.Get(pane.EnvAgent) != "" {
		return fault.New(fault.Forbidden, "only a person can trust a repository")
	}
	rt, err := runtime.Configured(s.Config, name)
	if truster, ok := rt.(runtime.Truster); ok {
		return truster.Trust(ctx, s.Layout.Root, opts.Env)
	}
	return err
}
