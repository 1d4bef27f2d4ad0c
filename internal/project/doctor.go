package project

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
)

// Health is the verdict of a check.
type Health string

// The verdicts.
const (
	Sound    Health = "pass"
	Doubtful Health = "warn" // work can go on
	Broken   Health = "fail"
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

	opts     Options
	category string        // the one that was asked for, or ""
	place    layout.Layout // zero outside a repository
	settings config.Config
	unopened error
	findings []Finding
}

// examination is one check. Those that need the project open and in its place
// are left out when it is not.
type examination struct {
	category, name string
	deep           bool
	look           func(*doctor, context.Context) error
	well           string // what to say if it finds nothing
}

// examinations are in the order in which repairs build on each other.
func examinations() []examination {
	return []examination{
		{"dependencies", "tools", false, (*doctor).tools, ""},
		{"dependencies", "runtimes", false, (*doctor).runtimes, ""},
		{"config", "configuration", false, (*doctor).configuration, "the configuration is valid"},
		{"databases", "integrity", false, (*doctor).databases, "the databases are intact"},
		{"structure", "project", false, (*doctor).structure, "the project is where its records say"},
		{"agents", "panes", true, (*doctor).panes, "the registry and tmux agree"},
		{"consistency", "locks", true, (*doctor).gitLocks, "git has left no locks"},
		{"consistency", "worktrees", true, (*doctor).worktrees, "every agent has its worktree and its branch"},
		{"consistency", "strays", true, (*doctor).strays, "every worktree and branch has its agent"},
		{"consistency", "holds", true, (*doctor).holds, "every held task has its agent"},
		{"merge", "queue", true, (*doctor).queue, "the queue agrees with git and the board"},
		{"cluster", "nomad", true, (*doctor).cluster, ""},
		{"agents", "loop", true, (*doctor).loop, "no agent goes unwatched"},
		{"logs", "failures", true, (*doctor).failures, "the program has logged no failure in the last hour"},
	}
}

// DoctorCategories returns the names by which checks can be picked.
func DoctorCategories() (names []string) {
	for _, e := range examinations() {
		if !slices.Contains(names, e.category) {
			names = append(names, e.category)
		}
	}
	return names
}

// Doctor runs the checks of a category, or all, and with fix repairs what it
// can. It works where the project cannot be opened, and where there is none.
func Doctor(ctx context.Context, opts Options, category string, fix bool) (c Checkup, err error) {
	if category == "version" { // as the TypeScript overstory calls it
		category = "dependencies"
	}
	if category != "" && !slices.Contains(DoctorCategories(), category) {
		return c, fault.New(fault.Usage, "there is no category %q", category).Hint("use one of %s", strings.Join(DoctorCategories(), ", "))
	}
	opts.Lenient = true
	d := &doctor{opts: opts, category: category, settings: config.Default()}
	if place, err := Locate(opts); err == nil {
		d.place = place
		d.settings, _ = config.Of(place) // a check of its own says what is wrong
	}
	if d.Project, d.unopened = Open(ctx, opts); d.Project != nil {
		defer func() { err = errors.Join(err, d.Close()) }()
		if err := d.Caller.may(decide, "repair the project"); fix && err != nil {
			return c, err
		}
	}
	c = Checkup{Checks: []Finding{}, Summary: map[Health]int{Sound: 0, Doubtful: 0, Broken: 0}}
	for _, e := range examinations() {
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
	return slices.ContainsFunc(examinations(), func(e examination) bool { return e.deep && e.category == category })
}

func (d *doctor) usable() bool {
	if d.Project == nil {
		return false
	}
	_, moved := d.formerPlace()
	return !moved
}

func (d *doctor) examine(ctx context.Context, e examination, fix bool) []Finding {
	d.findings = nil
	if err := e.look(d, ctx); err != nil {
		d.fault(Broken, err)
	}
	if len(d.findings) == 0 && e.well != "" && d.place.Root != "" && d.place.Initialised() {
		d.note(Sound, "%s", e.well)
	}
	for i := range d.findings {
		f := &d.findings[i]
		if f.Category, f.Name, f.Fixable = e.category, cmp.Or(f.Name, e.name), f.fix != nil; !fix || !f.Fixable {
			continue
		}
		if did, err := f.fix(ctx); err != nil {
			f.Status, f.Advice, f.Fixable = Broken, "it could not be repaired: "+err.Error(), false
		} else {
			f.Status, f.Fixed = Sound, did
		}
	}
	return d.findings
}

// note adds a finding, and returns it to be filled in before the next is added.
func (d *doctor) note(status Health, format string, args ...any) *Finding {
	d.findings = append(d.findings, Finding{Status: status, Message: fmt.Sprintf(format, args...)})
	return &d.findings[len(d.findings)-1]
}

// fault adds an error as a finding, with its hint as the advice.
func (d *doctor) fault(status Health, err error) *Finding {
	f := d.note(status, "%v", err)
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
