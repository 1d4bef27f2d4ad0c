package doctor

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// The checks in this file need no open project.

func (d *doctor) tools(ctx context.Context) error {
	for _, tool := range []struct {
		name, oldest string
		version      func(context.Context) (string, error)
	}{{"git", "2.39", git.Version}, {"tmux", "3.3", tmux.Version}} {
		said, err := tool.version(ctx)
		said = strings.TrimSpace(said)
		switch {
		case err != nil:
			d.fault(Fail, err).Name = tool.name
		case isOlder(said, tool.oldest):
			f := d.note(Warn, "%s is older than any that overstory is tested with", said)
			f.Name, f.Advice = tool.name, "install "+tool.oldest+" or later"
		default:
			d.note(Pass, "%s", said).Name = tool.name
		}
	}
	return nil
}

// isOlder compares the first MAJOR.MINOR in each of two texts. A build that
// gives none is taken to be new.
func isOlder(version, than string) bool {
	numbers := func(text string) (list []int) {
		for part := range strings.SplitSeq(regexp.MustCompile(`\d+\.\d+`).FindString(text), ".") {
			if n, err := strconv.Atoi(part); err == nil {
				list = append(list, n)
			}
		}
		return list
	}
	return len(numbers(version)) > 0 && slices.Compare(numbers(version), numbers(than)) < 0
}

// runtimeNames returns the runtimes that the configuration gives to some role.
func (d *doctor) runtimeNames() []string {
	names := append(slices.Collect(maps.Values(d.settings.Runtime.Capabilities)), d.settings.Runtime.Default)
	slices.Sort(names)
	return slices.Compact(names)
}

// runtimes only ever warns, since tasks with a command need no agent CLI.
func (d *doctor) runtimes(ctx context.Context) error {
	for _, name := range d.runtimeNames() {
		rt, err := runtime.Configured(d.settings, name)
		if err != nil {
			return err
		}
		version, err := rt.Version(ctx, d.env)
		switch tested := rt.Traits().Tested; {
		case err != nil:
			d.fault(Warn, err).Name = name
			continue
		case version != "" && version != tested:
			f := d.note(Warn, "%s %s is not the version that overstory is tested with", name, version)
			f.Name, f.Advice = name, "if its agents misbehave, try "+tested
		default:
			d.note(Pass, "%s", strings.TrimSpace(name+" "+version)).Name = name
		}
		if d.place.Root != "" {
			if err := rt.Check(ctx, d.place.Root, d.env); err != nil {
				d.fault(Warn, err).Name = name
			}
		}
	}
	return nil
}

func (d *doctor) configuration(ctx context.Context) error {
	if d.place.Root == "" || !d.place.Initialised() {
		return nil
	}
	if _, err := config.Of(d.place); err != nil {
		return err
	}
	if !safefile.Exists(d.place.Config()) {
		d.note(Warn, "%s is gone, and the last settings that loaded stand in for it", d.place.Config()).advise("write it again with: overstory init")
	}
	if len(d.settings.Gate()) == 0 {
		d.note(Warn, "there is no gate, so work would land untested").advise("name your test command with: overstory init --gate 'COMMAND'")
	}
	canonical := d.settings.Project.CanonicalBranch
	if _, err := (git.Repo{Dir: d.place.Root}).Resolve(ctx, git.Branch(canonical)); fault.CodeOf(err) == fault.NotFound {
		d.note(Warn, "there is no branch %s, which is project.canonicalBranch", canonical).
			advise("name another with: overstory config set project.canonicalBranch BRANCH")
	}
	return nil
}

func (d *doctor) databases(ctx context.Context) error {
	for _, path := range []string{d.place.BoardDB(), d.place.MailDB()} {
		if d.place.Root == "" || !safefile.Exists(path) {
			continue
		}
		if err := sqlite.Check(ctx, path); err != nil {
			d.fault(Fail, err)
		}
	}
	return nil
}

func (d *doctor) structure(ctx context.Context) error {
	if d.Project == nil {
		f := d.fault(Fail, d.unopened)
		f.Message = "agents, worktrees and the queue cannot be checked: " + f.Message
		return nil
	}
	if former, moved := d.Layout.FormerPlace(); moved {
		d.note(Fail, "this repository was moved or copied from %s, and its worktrees still point there", former.Root).
			mend("pointed them here, and stopped any agent that ran in them; resume starts one again", func(ctx context.Context) error {
				if err := d.HaltLoop(ctx); err != nil {
					return err
				}
				if err := d.Relocate.EndFormer(ctx); err != nil {
					return err
				}
				return d.Relocate.Relocate(ctx, former)
			})
	}
	if err := d.Repo.CheckUsable(ctx); err != nil {
		return err
	}
	return d.place.Furnish()
}
