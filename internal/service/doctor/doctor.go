// Package doctor checks a project against git, tmux and its own records, repairs
// what it can without discarding work, and resets parts of it.
package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	nomadsite "github.com/overstory-go/overstory/internal/exec/site/nomad"
	"github.com/overstory-go/overstory/internal/service/disk"
	"github.com/overstory-go/overstory/internal/service/relocate"
	"github.com/overstory-go/overstory/internal/service/remote"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
	"github.com/overstory-go/overstory/worktree"
)

// Project is what the checks and a reset need of an open project.
type Project struct {
	Layout  layout.Layout
	Config  config.Config
	Repo    git.Repo
	Tmux    tmux.Server
	Sandbox sandbox.Sandbox
	Cluster nomadsite.Cluster
	Now     func() time.Time

	DB        *sqlite.DB
	Agents    *agents.Registry
	Board     *board.Store
	Events    *event.Log
	Mail      *mail.Store
	Queue     *merge.Queue
	Spend     *spend.Store
	Trees     *worktree.Manager
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Relocate  *relocate.Service
	Disk      *disk.Service
	Team      *team.Service
	Runs      *runs.Service
	Remote    *remote.Service

	EnsureLoop func() error
	HaltLoop   func(context.Context) error
	// Forge returns the forge that pull requests would go to, and their base.
	Forge func(context.Context) (forge.Forge, string, error)
}

// Health is the verdict of a check.
type Health string

// The verdicts.
const (
	Pass Health = "pass"
	Warn Health = "warn" // work can go on
	Fail Health = "fail"
)

// Finding is one thing that the doctor has seen.
type Finding struct {
	Category string `json:"category"`
	Name     string `json:"name"`
	Status   Health `json:"status"`
	Message  string `json:"message"`
	Advice   string `json:"advice,omitempty"` // what a person can do about it
	Fixable  bool   `json:"fixable"`
	Fixed    string `json:"fixed,omitempty"` // what was done about it

	fix repair
}

// repair mends something without discarding any work, and says what it did.
type repair func(context.Context) (string, error)

// Checkup is all that the doctor has seen.
type Checkup struct {
	Checks  []Finding      `json:"checks"`
	Summary map[Health]int `json:"summary"`
}

// doctor examines as much of a project as it can get at.
type doctor struct {
	*Project // nil if it cannot be opened

	env      proc.Env
	version  string
	category string        // the one that was asked for, or ""
	place    layout.Layout // zero outside a repository
	settings config.Config
	unopened error
	findings []Finding

	mayRunGate bool
	progress   func(format string, args ...any)
}

// check is one check. Those that need the project open and in its place
// are left out when it is not.
type check struct {
	category, name string
	deep           bool
	look           func(*doctor, context.Context) error
	well           string // what to say if it finds nothing
}

// checks are in the order in which repairs build on each other.
func checks() []check {
	return []check{
		{"dependencies", "tools", false, (*doctor).tools, ""},
		{"dependencies", "runtimes", false, (*doctor).runtimes, ""},
		{"config", "configuration", false, (*doctor).configuration, "the configuration is valid"},
		{"databases", "integrity", false, (*doctor).databases, "the databases are intact"},
		{"structure", "project", false, (*doctor).structure, "the project is where its records say"},
		{"structure", "trees", false, (*doctor).abandonedTrees, ""},
		{"agents", "panes", true, (*doctor).panes, "the registry and tmux agree"},
		{"consistency", "locks", true, (*doctor).gitLocks, "git has left no locks"},
		{"consistency", "worktrees", true, (*doctor).worktrees, "every agent has its worktree and its branch"},
		{"consistency", "strays", true, (*doctor).strays, "every worktree and branch has its agent"},
		{"consistency", "holds", true, (*doctor).holds, "every held task has its agent"},
		{"merge", "queue", true, (*doctor).queue, "the queue agrees with git and the board"},
		{"forge", "protection", true, (*doctor).forge, ""},
		{"sandbox", "trial", true, (*doctor).sandbox, ""},
		{"cluster", "nomad", true, (*doctor).cluster, ""},
		{"agents", "loop", true, (*doctor).loop, "no agent goes unwatched"},
		{"logs", "failures", true, (*doctor).failures, "the program has logged no failure in the last hour"},
		{"gate", "trial", true, (*doctor).gate, ""},
	}
}

// Categories returns the names by which checks can be picked.
func Categories() (names []string) {
	for _, e := range checks() {
		if !slices.Contains(names, e.category) {
			names = append(names, e.category)
		}
	}
	return names
}

// Request says what to check.
type Request struct {
	Category string // "" is all
	Fix      bool
	Env      proc.Env // the caller's
	Version  string   // of this program
	// Progress is told before a check that may take long.
	Progress func(format string, args ...any)

	Place    layout.Layout // zero outside a repository
	Project  *Project      // nil if it cannot be opened
	Unopened error         // and then why
}

// Examine runs the checks, and with Fix repairs what it can. It works where the
// project cannot be opened, and where there is none.
func Examine(ctx context.Context, who access.Caller, req Request) (c Checkup, err error) {
	category, fix := req.Category, req.Fix
	if category == "version" { // as the TypeScript overstory calls it
		category = "dependencies"
	}
	if category != "" && !slices.Contains(Categories(), category) {
		return c, fault.New(fault.Usage, "there is no category %q", category).Hint("use one of %s", strings.Join(Categories(), ", "))
	}
	if fix && req.Project != nil {
		if err := who.May(access.Decide, "repair the project"); err != nil {
			return c, err
		}
	}
	d := &doctor{
		Project: req.Project, env: req.Env, version: req.Version, category: category,
		place: req.Place, settings: config.Default(), unopened: req.Unopened, progress: req.Progress,
		// A repair should not have to wait for the project's tests.
		mayRunGate: who.May(access.Decide, "try the gate") == nil && (!fix || category != ""),
	}
	if d.place.Root != "" {
		d.settings, _ = config.Of(d.place) // a check of its own says what is wrong
	}

	c = Checkup{Checks: []Finding{}, Summary: map[Health]int{Pass: 0, Warn: 0, Fail: 0}}
	for _, e := range checks() {
		// Why the deep checks are left out is worth knowing in any category.
		wanted := category == "" || category == e.category || e.name == "project" && isDeep(category) && !d.usable()
		if wanted && (!e.deep || d.usable()) {
			for _, f := range d.examine(ctx, e, fix) {
				c.Checks = append(c.Checks, f)
				c.Summary[f.Status]++
			}
		}
	}
	return c, ctx.Err()
}

func isDeep(category string) bool {
	return slices.ContainsFunc(checks(), func(e check) bool { return e.deep && e.category == category })
}

func (d *doctor) usable() bool {
	if d.Project == nil {
		return false
	}
	_, moved := d.Layout.FormerPlace()
	return !moved
}

func (d *doctor) examine(ctx context.Context, e check, fix bool) []Finding {
	d.findings = nil
	if err := e.look(d, ctx); err != nil {
		d.fault(Fail, err)
	}
	if len(d.findings) == 0 && e.well != "" && d.place.Root != "" && d.place.Initialised() {
		d.note(Pass, "%s", e.well)
	}
	for i := range d.findings {
		f := &d.findings[i]
		f.Category, f.Name, f.Fixable = e.category, cmp.Or(f.Name, e.name), f.fix != nil
		if !fix || !f.Fixable {
			continue
		}
		if did, err := f.fix(ctx); err != nil {
			f.Status, f.Advice, f.Fixable = Fail, "it could not be repaired: "+err.Error(), false
		} else {
			f.Status, f.Fixed = Pass, did
		}
	}
	return d.findings
}

// note adds a finding, and returns it to be filled in before the next is added.
func (d *doctor) note(health Health, format string, args ...any) *Finding {
	d.findings = append(d.findings, Finding{Status: health, Message: fmt.Sprintf(format, args...)})
	return &d.findings[len(d.findings)-1]
}

// fault adds an error as a finding, with its hint as the advice.
func (d *doctor) fault(health Health, err error) *Finding {
	f := d.note(health, "%v", err)
	if cause, ok := errors.AsType[*fault.Error](err); ok {
		if what, ok := strings.CutSuffix(f.Message, "; "+cause.Next); ok {
			f.Message, f.Advice = what, cause.Next
		}
	}
	return f
}

func (f *Finding) advise(format string, args ...any) { f.Advice = fmt.Sprintf(format, args...) }

// mend gives a finding a repair that always does the same.
func (f *Finding) mend(did string, do func(context.Context) error) {
	f.fix = func(ctx context.Context) (string, error) { return did, do(ctx) }
}
