package sling

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/reasoning"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/worktree"
)

// spawn is a Request with everything that it left open filled in.
type spawn struct {
	agents.Agent
	request  Request
	role     agents.Role
	from     string        // the commit that its branch starts at
	previous *agents.Agent // the agent that it takes over
}

// Check refuses a request that could not start on this machine: its role or
// runtime is unknown, or tmux or the agent CLI is missing or would open on a
// dialog. It changes nothing, and the project need not be initialised.
func Check(ctx context.Context, dir string, opts Options, req Request) error {
	if opts.Env == nil {
		opts.Env = os.Environ()
	}
	parts, err := locate(dir, opts)
	if err != nil {
		return err
	}
	return New(parts, opts).Check(ctx, req)
}

// Check is the function Check for the Slinger's project. It also refuses what the
// request's Parent may not start.
func (s *Slinger) Check(ctx context.Context, req Request) error {
	chosen, err := s.choose(ctx, req)
	if err != nil || req.Parent == "" || s.agents == nil {
		return err
	}
	return s.placeInTree(ctx, &spawn{request: req, role: chosen.role, Agent: agents.Agent{Name: req.Name, Role: chosen.role.Name, Parent: req.Parent}})
}

// choice is who does the work, and where.
type choice struct {
	role        agents.Role
	runtime, on string
}

func (s *Slinger) choose(ctx context.Context, req Request) (c choice, err error) {
	if c.role, err = s.Role(cmp.Or(req.Role, agents.Builder)); err != nil {
		return c, err
	}
	c.runtime = s.runtimeFor(c.role, req.Runtime)
	if req.Command != "" {
		c.runtime = runtime.Shell
	} else if c.runtime == runtime.Shell {
		return c, fault.New(fault.Invalid, "the shell runtime needs a command").
			Hint("give one with --run, or in a plan with a run: line")
	}
	if c.on, err = site.Parse(req.On); err != nil {
		return c, err
	}
	// Those who direct others work with this machine's files and processes.
	if directs := c.role.Manages() || c.role.Persistent || c.role.Writes == agents.WritesSpecs; directs && req.Run != "" {
		c.on = ""
	} else if c.on != "" && (directs || req.Dir != "") {
		return c, fault.New(fault.Invalid, "a %s runs on this machine", c.role.Name).Hint("leave --on out; it can start its workers with --on %s", c.on)
	}
	return c, s.sites.For(agents.Agent{On: c.on}).Check(ctx, c.runtime)
}

func (s *Slinger) runtimeFor(role agents.Role, wanted string) string {
	return cmp.Or(wanted, s.config.RuntimeOf(role.Name))
}

// modelOf returns the model that a request gets, or "" for its runtime's own.
func (s *Slinger) modelOf(req Request, chosen choice) string {
	if req.Command != "" || req.DefaultModel {
		return ""
	}
	return cmp.Or(req.Model, s.modelFor(chosen.role, chosen.runtime))
}

// modelFor returns the configuration's model for a role, or else the role's own,
// unless that is a name which only Claude Code knows.
func (s *Slinger) modelFor(role agents.Role, runtimeName string) string {
	if runtimeName != "claude" && slices.Contains([]string{"haiku", "sonnet", "opus"}, role.Model) {
		role.Model = ""
	}
	return cmp.Or(s.config.Models[role.Name], role.Model)
}

// Role returns a role as this project defines it.
func (s *Slinger) Role(name string) (agents.Role, error) {
	return agents.LoadRole(s.layout.Abs(s.config.Agents.BaseDir), name)
}

// prepare validates a request and fills it in. It changes nothing.
func (s *Slinger) prepare(ctx context.Context, req Request) (_ *spawn, err error) {
	if err := checkName(req.Name); err != nil {
		return nil, err
	}
	if err := reasoning.Check(req.Reasoning); err != nil {
		return nil, err
	}
	sp := &spawn{request: req, Agent: agents.Agent{
		Reasoning: req.Reasoning, ContextSize: req.ContextSize,
		Name: req.Name, Task: req.Task, Run: req.Run, Note: req.Note, Parent: cmp.Or(req.Parent, req.Caller),
		Command: req.Command, Target: req.Target, Yolo: req.Yolo || s.config.Agents.Yolo,
		Worktree: cmp.Or(req.Dir, s.trees.Path(req.Name)), MergeMark: req.MergeMark,
		Tmux: tmux.SessionName("overstory", s.config.Project.Name, req.Name),
	}}
	if sp.Agent, err = agentstate.Apply(sp.Agent, agentstate.GoalGiven{Text: req.Goal}, s.now()); err != nil {
		return nil, err
	}
	if sp.Parent == mail.Owner {
		sp.Parent = req.Caller
	}
	if old, err := s.agents.Get(ctx, req.Takeover); err == nil {
		req.Role, req.On = cmp.Or(req.Role, old.Role), cmp.Or(req.On, old.On)
	}
	chosen, err := s.choose(ctx, req)
	if err != nil {
		return nil, err
	}
	sp.role, sp.Runtime, sp.On = chosen.role, chosen.runtime, chosen.on
	sp.Role, sp.Persistent, sp.ReadOnly = sp.role.Name, sp.role.Persistent, sp.role.ReadOnly()
	sp.Model = s.modelOf(req, chosen)
	if sp.Files, err = scope.Parse(req.Files...); err != nil {
		return nil, err
	}
	if sp.Spec, err = s.findSpec(req.Spec, req.Task); err != nil {
		return nil, err
	}
	if req.Takeover != "" {
		if err := s.prepareTakeover(ctx, sp); err != nil {
			return nil, err
		}
	}
	if sp.Task == "" && !sp.ReadOnly && req.Dir == "" {
		return nil, fault.New(fault.Invalid, "a %s needs a task", sp.Role).Hint(`make one with: overstory task create "TITLE"`)
	}
	if req.Dir == "" {
		if err := s.pickSubtask(ctx, sp); err != nil {
			return nil, err
		}
		sp.Branch = "overstory/" + sp.Name + "/" + tmux.SessionName(cmp.Or(sp.Task, "session"))
	}
	if err := s.briefSuccessor(ctx, sp); err != nil {
		return nil, err
	}
	return sp, s.prepareTarget(ctx, sp)
}

func checkName(name string) error {
	if name == mail.Owner || name == mail.Program {
		return fault.New(fault.Invalid, "the name %s is reserved", name).Hint("pick another")
	}
	return agents.CheckName(name)
}

// findSpec returns the absolute path of a spec, which may be given from the
// project's root. Without one, it is the task's own, if that has been written.
func (s *Slinger) findSpec(spec, task string) (string, error) {
	if spec == "" {
		path, _ := filepath.EvalSymlinks(filepath.Join(s.layout.Path("specs"), task+".md")) // it need not have one
		return path, nil
	}
	path, err := filepath.EvalSymlinks(s.layout.Abs(spec))
	if err != nil {
		return "", fault.New(fault.NotFound, "there is no spec at %s", spec).
			Hint("write it first with: overstory spec write %s --body TEXT", cmp.Or(task, "TASK")).About(spec)
	}
	return path, nil
}

// pickSubtask puts an agent that writes, and was given an epic or a story, on the
// next subtask under that. Only a subtask can be held and landed.
func (s *Slinger) pickSubtask(ctx context.Context, sp *spawn) error {
	if card, err := s.board.Card(ctx, sp.Task); sp.ReadOnly || err != nil || card.Kind == board.KindSubtask {
		return nil // takeTask says what is wrong with it
	}
	leaves, err := s.board.PendingLeaves(ctx, sp.Task)
	if len(leaves) > 0 {
		sp.Task = leaves[0].TaskID()
	}
	return err
}

func (s *Slinger) prepareTakeover(ctx context.Context, sp *spawn) error {
	old, err := s.agents.Get(ctx, sp.request.Takeover)
	if err != nil {
		return err
	}
	if err := checkVacated(old); err != nil && !old.Running() {
		return err
	}
	if old.Name == sp.Name {
		return fault.New(fault.Invalid, "%s cannot take over from itself", old.Name).Hint("to continue, use: overstory resume %s", old.Name)
	}
	sp.previous = &old
	if parent, err := s.agents.Get(ctx, old.Parent); sp.request.Parent == "" && old.Parent != "" && (err != nil || !parent.Cleared) {
		sp.Parent = old.Parent // it is the one who waits for the task
	}
	sp.Task, sp.Spec, sp.Target = cmp.Or(sp.Task, old.Task), cmp.Or(sp.Spec, old.Spec), old.Target
	if sp.request.Run == "" {
		sp.Run = old.Run
		sp.Files, err = scope.Parse(append(old.Files, sp.Files...)...)
	}
	return err
}

// prepareTarget records where the agent lands: where it is told to, where its
// parent does, or on the branch that the person has checked out.
func (s *Slinger) prepareTarget(ctx context.Context, sp *spawn) (err error) {
	if parent, err := s.agents.Get(ctx, sp.Parent); sp.Target == "" && err == nil {
		sp.Target = parent.Target
	}
	if sp.Target == "" {
		sp.Target, err = s.config.DefaultTarget(ctx, s.layout)
		if err == nil && s.route != nil {
			sp.Target, err = s.route(ctx, sp.Target)
		}
		if err != nil {
			return err
		}
	}
	var unreached error
	if git.IsRemote(sp.Target) && sp.request.Dir == "" {
		unreached = s.repo.Fetch(ctx, sp.Target) // what was fetched last is good enough to start from
	}
	if sp.from, err = s.repo.Resolve(ctx, git.Branch(sp.Target)); err != nil {
		return cmp.Or(unreached, err)
	}
	return nil
}

// freeName makes sure that the worktree and the branch will be the spawn's own,
// so that undoing it can remove them. What an earlier agent of the same name
// left is removed if it holds no work.
func (s *Slinger) freeName(ctx context.Context, sp *spawn) error {
	taken := func(what string) error {
		return fault.New(fault.Duplicate, "the name %s is taken: %s", sp.Name, what).Hint("pick another name").About(sp.Name)
	}
	if old, err := s.agents.Get(ctx, sp.Name); err == nil {
		held, err := s.board.HeldBy(ctx, old.Name)
		switch {
		case err != nil:
			return err
		case old.Running(), old.State() != "completed" && old.Phase == agents.Inherited:
			return taken("that agent is running")
		case len(held) > 0:
			return taken("that agent still holds " + old.Task + ", and continues with: overstory resume " + old.Name)
		}
		if _, err := s.clear(ctx, old, false); fault.CodeOf(err) == worktree.CodeHasWork {
			return taken("that agent left work that has not landed")
		} else if err != nil {
			return err
		}
	}
	if sp.Branch == "" {
		return nil
	}
	if _, err := os.Lstat(sp.Worktree); err == nil {
		return taken(sp.Worktree + " exists")
	}
	if _, err := s.repo.Resolve(ctx, git.Branch(sp.Branch)); err == nil {
		return taken("the branch " + sp.Branch + " exists")
	}
	return nil
}
