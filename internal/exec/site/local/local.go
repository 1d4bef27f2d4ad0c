// Package local runs each agent in a tmux session on this machine.
package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/tmux"
)

// Site is the site.Site of this machine.
type Site struct {
	site.Project
	Tmux tmux.Server
}

// New returns a project's site on this machine.
func New(p site.Project) Site { return Site{p, tmux.Of(p.Layout, p.Env)} }

// Check refuses when tmux or the agent CLI is missing, or would open on a dialog.
func (s Site) Check(ctx context.Context, name string) error {
	rt, err := runtime.Configured(s.Config, name)
	if err != nil {
		return err
	}
	if err := tmux.CheckInstalled(); err != nil {
		return err
	}
	err = rt.Check(ctx, s.Layout.Root, s.Env)
	if refusal, ok := errors.AsType[*fault.Error](err); ok {
		refusal.Refs = []string{name}
	}
	return err
}

// Start opens the agent's session, whose pane then runs the program.
func (s Site) Start(ctx context.Context, l site.Launch) error {
	a := l.Agent
	rt, err := runtime.Configured(s.Config, a.Runtime)
	if err != nil {
		return err
	}
	confined, err := s.confinement(a, rt.Traits())
	if err != nil {
		return err
	}
	spec := runtime.Spec{
		Root: s.Layout.Root, Dir: a.Worktree, StateDir: s.Layout.Private(a.Name), Exe: s.Exe,
		Command: a.Command, Yolo: a.Yolo, Confined: confined != nil, Tools: true, Prompt: l.Prompt,
		Reasoning: a.Reasoning, ContextSize: a.ContextSize, OthersOverlay: s.isInParentsTree(a),
	}
	if _, err := os.Stat(a.Transcript); rt.Traits().Resumes && err == nil {
		spec.Resume = a.Conversation
	}
	if spec.Env, spec.Model, err = s.environment(a); err != nil {
		return err
	}
	if l.Instructions != "" {
		spec.Instructions = filepath.Join(spec.StateDir, "instructions.md")
		if err := safefile.Write(spec.Instructions, []byte(l.Instructions), 0o600); err != nil {
			return err
		}
	}
	if rt.Traits().Model {
		if err := layout.MakeScratch(a.Worktree); err != nil {
			return err
		}
	}
	cmd, err := rt.Launch(spec)
	if err != nil {
		return err
	}

	file := s.launchFile(a.Name)
	if err := (pane.Launch{
		Args: cmd.Args, Dir: a.Worktree, Env: cmd.Env, Interactive: rt.Traits().Model, Lock: s.aliveLock(a.Name),
		Output: filepath.Join(s.Layout.Agent(a.Name), pane.OutputFile), Server: s.Tmux, Session: a.Tmux, Confined: confined,
	}).Write(file); err != nil {
		return err
	}
	return s.Tmux.Start(context.WithoutCancel(ctx), a.Tmux, s.Exe, "pane", file)
}

// isInParentsTree reports whether an agent works in a worktree that holds its parent's overlay.
func (s Site) isInParentsTree(a agents.Agent) bool {
	placed, err := os.ReadFile(filepath.Join(a.Worktree, layout.OverlayPath))
	parents, _ := os.ReadFile(s.Layout.Overlay(a.Parent)) // a parent that is no agent has none
	return a.Branch == "" && err == nil && bytes.Equal(placed, parents)
}

func (s Site) launchFile(name string) string { return filepath.Join(s.Layout.Private(name), "launch") }

// environment returns the caller's environment with the agent's identity and
// this program on its PATH, and the model's name as its CLI knows it.
func (s Site) environment(a agents.Agent) (env proc.Env, model string, err error) {
	bin, err := s.linkProgram()
	if err != nil {
		return nil, "", err
	}
	if env, err = treeenv.For(s.Layout, a.Worktree, s.Env); err != nil {
		return nil, "", err
	}
	env = env.With(
		pane.EnvAgent+"="+a.Name, pane.EnvRole+"="+a.Role, pane.EnvTask+"="+a.Task, pane.EnvSession+"="+a.Session,
		pane.EnvWorktree+"="+a.Worktree, pane.EnvRoot+"="+s.Layout.Root, pane.Mark(s.Layout, a.Name),
		"PATH="+bin+string(os.PathListSeparator)+env.Get("PATH"), "PWD="+a.Worktree,
	)
	if a.Persistent {
		if env, err = pane.FollowTask(s.Layout, a.Name, a.Task, env); err != nil {
			return nil, "", err
		}
	}
	if a.ReadsInPlace() { // git status would take the lock of the index, in the way of the caller's own git
		env = env.With("GIT_OPTIONAL_LOCKS=0")
	}
	if a.Resolves() {
		env = env.With(a.MergeMark)
	}
	name, model, _ := strings.Cut(a.Model, "/")
	provider := s.Config.Providers[name]
	if provider.Type != "gateway" {
		return env, a.Model, nil
	}
	return env.With(
		"ANTHROPIC_BASE_URL="+provider.BaseURL, "ANTHROPIC_AUTH_TOKEN="+s.Env.Get(provider.AuthTokenEnv),
		"ANTHROPIC_API_KEY=", "ANTHROPIC_DEFAULT_SONNET_MODEL="+model,
	), model, nil
}

// linkProgram returns a folder that holds this program. Its
// own folder would not do on a PATH: that may shadow the person's other tools.
func (s Site) linkProgram() (string, error) {
	bin := filepath.Join(s.Layout.State, "bin")
	for _, name := range []string{"overstory", "ov"} {
		link := filepath.Join(bin, name)
		if target, _ := os.Readlink(link); target == s.Exe {
			continue
		}
		fresh := fmt.Sprintf("%s.%d", link, time.Now().UnixNano())
		if err := os.MkdirAll(bin, 0o755); err != nil {
			return "", err
		}
		if err := os.Symlink(s.Exe, fresh); err != nil {
			return "", err
		}
		if err := os.Rename(fresh, link); err != nil {
			return "", err
		}
	}
	return bin, nil
}

// Alive reports whether the named agent's pane exists at this moment.
func (s Site) Alive(name string) bool { return safefile.Held(s.aliveLock(name)) }

// Fate returns "": a pane that can say why it goes records that itself.
func (Site) Fate(string) string { return "" }

// aliveLock is held by the named agent's pane.
func (s Site) aliveLock(name string) string { return s.Layout.Lock("alive-" + name) }

// End returns when none of an agent's processes is left, and the repository has its commits.
func (s Site) End(ctx context.Context, a agents.Agent) error {
	if err := s.endProcesses(ctx, a); err != nil || a.Worktree == "" {
		return err
	}
	return sandbox.StateOf(s.Layout, a.Worktree).Collect(context.WithoutCancel(ctx))
}

func (s Site) endProcesses(ctx context.Context, a agents.Agent) error {
	gone := func() bool { return !s.Alive(a.Name) }
	err := os.RemoveAll(s.launchFile(a.Name))
	// Its pane exits by itself, once it has kept the output. A pane that was only
	// just starting has its program ended in a later round.
	ended := proc.Until(ctx, 10*time.Second, func() bool {
		err = errors.Join(err, proc.EndMarked(ctx, pane.Mark(s.Layout, a.Name), safefile.Holder(s.aliveLock(a.Name))))
		return err != nil || proc.Until(ctx, time.Second, gone)
	})
	if ended {
		return err
	}
	s.Tmux.Pane(a.Tmux).Close(ctx)
	if !proc.Until(ctx, 10*time.Second, gone) && ctx.Err() == nil {
		return fault.New(fault.Failed, "%s still runs: its pane, process %d, did not end", a.Name, a.PID).Hint("end it with: kill %d", a.PID)
	}
	return err
}

// Session returns an agent as its runtime knows it.
func (s Site) Session(a agents.Agent) runtime.Session {
	return runtime.Session{
		Conversation: a.Conversation, Transcript: a.Transcript, Endpoint: a.Endpoint,
		StateDir: s.Layout.Private(a.Name), Env: s.Env, Pane: s.Tmux.Pane(a.Tmux),
	}
}

// Wake goes through the agent CLI's own channel, where it has one.
func (s Site) Wake(ctx context.Context, a agents.Agent, line string) error {
	rt, err := runtime.Configured(s.Config, a.Runtime)
	if err != nil {
		return err
	}
	return rt.Wake(ctx, s.Session(a), line)
}

// Screen captures the agent's pane.
func (s Site) Screen(ctx context.Context, a agents.Agent, history bool) (string, error) {
	capture := s.Tmux.Pane(a.Tmux).Screen
	if history {
		capture = s.Tmux.Pane(a.Tmux).History
	}
	text, err := capture(ctx)
	return s.Env.Secrets().Redact(text), err
}

// Attach attaches to the agent's session.
func (s Site) Attach(ctx context.Context, a agents.Agent, in io.Reader, out, errOut io.Writer) error {
	return s.Tmux.Attach(ctx, a.Tmux, in, out, errOut)
}
