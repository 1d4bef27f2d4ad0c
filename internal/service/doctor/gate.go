package doctor

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/merge"
)

// gate tries the gate as a builder would run it: past the guard, in a fresh worktree
// that has been set up, and in the sandbox of its CLI. It only ever warns, since a
// plan may be about to mend it.
func (d *doctor) gate(ctx context.Context) error {
	commands := d.Config.Gate()
	if len(commands) == 0 || !d.mayRunGate {
		return nil
	}
	if d.category == "" { // it would hold their landings up
		team, err := d.Agents.List(ctx, agents.Filter{Running: true})
		if err != nil {
			return err
		}
		if len(team) > 0 || safefile.Held(d.Layout.LoopLock()) {
			d.note(Pass, "the gate was not tried, since work is under way; to try it, run: overstory doctor --category gate")
			return nil
		}
	}
	if err := d.gatePassesGuard(ctx, commands); err != nil {
		return err
	}
	target, err := d.Config.DefaultTarget(ctx, d.Layout)
	if err != nil {
		return err
	}
	d.progress("Trying the gate on %s as an agent would: %s", target, strings.Join(commands, " && "))

	// The sandbox comes first. Afterwards a tool could answer from its cache.
	name, confined := d.confine(ctx, commands)
	inside, err := d.Queue.CheckTarget(ctx, target, confined)
	outside := inside
	if err == nil && !inside.Passed && name != "" {
		outside, err = d.Queue.CheckTarget(ctx, target, commands)
	}
	switch {
	case err != nil:
		d.fault(Warn, err)
	case !outside.Passed:
		d.note(Warn, "%s fails the gate in a fresh worktree: %s", target, lastWords(outside)).
			advise("if only a file or a set-up step is missing there, set worktrees.copy or worktrees.setup")
	case !inside.Passed:
		d.note(Warn, "the gate passes, but not in the sandbox of %s, so its agents cannot test their work: %s", name, lastWords(inside)).
			advise("if it writes outside the worktree, allow that folder with: overstory config set runtime.%s.args '[--add-dir, FOLDER]'", name)
	case name != "":
		d.note(Pass, "%s passes the gate in a fresh worktree, in the sandbox of %s", target, name)
	default:
		d.note(Pass, "%s passes the gate in a fresh worktree", target)
	}
	return nil
}

func (d *doctor) gatePassesGuard(ctx context.Context, commands []string) error {
	role, err := d.Slinger.Role(agents.Builder)
	if err != nil {
		return err
	}
	builder := agents.Agent{Role: agents.Builder, Worktree: filepath.Join(d.Layout.Trees().Worktrees(), agents.Builder)}
	policy, err := d.Team.Guard.Policy(ctx, builder, role)
	if err != nil {
		return err
	}
	for _, command := range commands {
		if denial := policy.Check(runtime.Tool{Name: "Bash", Command: command}, ""); denial != nil {
			d.fault(Warn, denial).advise("an agent could not run `%s` before it hands its work in; change the gate, or the rule", command)
		}
	}
	return nil
}

// confine returns the configured CLI that has a sandbox, and commands as it would run
// them. Without one, it returns commands as they are.
func (d *doctor) confine(ctx context.Context, commands []string) (name string, confined []string) {
	for _, name := range d.runtimeNames() {
		rt, _ := runtime.Configured(d.settings, name) // a check of its own says what is wrong
		own, has := rt.(runtime.Sandbox)
		if !has || d.Config.Agents.Yolo || sandbox.On(d.Layout) { // in ours, a gate has no state of the CLI's
			continue
		}
		words, err := own.Confine(ctx, d.Layout.Root, d.env)
		if err != nil {
			d.note(Warn, "the gate could not be tried in the sandbox of %s: %v", name, err)
			continue
		}
		for _, command := range commands {
			confined = append(confined, proc.Quote(slices.Concat(words, []string{"sh", "-c", command})...))
		}
		return name, confined
	}
	return "", commands
}

func lastWords(result merge.GateResult) string {
	words := strings.Join(strings.Fields(failure.Shorten(result.Output, 3)), " ")
	if result.Log == "" {
		return words
	}
	return strings.TrimSpace(words + " (see " + result.Log + ")")
}
