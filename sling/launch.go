package sling

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/fault"
	"github.com/overstory-go/overstory/internal/pane"
	"github.com/overstory-go/overstory/internal/proc"
	"github.com/overstory-go/overstory/internal/runtime"
)

// beginSession readies an agent's record for a launch.
func (s *Slinger) beginSession(a *agents.Agent) {
	now := s.now()
	a.Session = fmt.Sprintf("session-%d-%s", now.UnixMilli(), a.Name)
	a.Enter(agents.Starting, "", now)
	a.LaunchedAt, a.PhaseAt, a.ActiveAt = now, now, now
	a.PID, a.ExitCode, a.Nudges, a.Endpoint = 0, 0, 0, ""
}

// launch starts an agent's program in its worktree. news, if any, says why it
// is being started again.
func (s *Slinger) launch(ctx context.Context, a agents.Agent, news string) (agents.Agent, error) {
	rt, err := runtime.Configured(s.config, a.Runtime)
	if err != nil {
		return a, err
	}
	traits := rt.Traits()
	spec := runtime.Spec{
		Root: s.layout.Root, Dir: a.Worktree, StateDir: s.layout.Private(a.Name), Exe: s.exe,
		Command: a.Command, Yolo: a.Yolo, Tools: true, Prompt: firstPrompt(a, news),
	}
	if _, err := os.Stat(a.Transcript); traits.Resumes && err == nil {
		spec.Resume = a.Conversation
	}
	if spec.Env, spec.Model, err = s.environment(a); err != nil {
		return a, err
	}
	if spec.Instructions, err = s.brief(ctx, a, traits); err != nil {
		return a, err
	}
	cmd, err := rt.Launch(spec)
	if err != nil {
		return a, err
	}

	file := s.launchFile(a.Name)
	if err := (pane.Launch{
		Args: cmd.Args, Dir: a.Worktree, Env: cmd.Env, Interactive: traits.Model,
		Lock: s.aliveLock(a.Name), StarterLock: s.busyLock(a.Name),
		Output: filepath.Join(s.layout.Agent(a.Name), pane.OutputFile),
		Server: s.tmux, Session: a.Tmux,
	}).Write(file); err != nil {
		return a, err
	}
	if err := s.tmux.Start(context.WithoutCancel(ctx), a.Tmux, s.exe, "pane", file); err != nil {
		return a, err
	}
	return s.awaitStart(ctx, a.Name, traits.Hooks)
}

func (s *Slinger) launchFile(name string) string {
	return filepath.Join(s.layout.Private(name), "launch")
}

func firstPrompt(a agents.Agent, news string) string {
	if news == "" {
		news = "Your assignment is in your instructions. Begin."
	}
	return fmt.Sprintf("%s %s (%s) %s task:%s\n%s",
		runtime.Mark, a.Name, a.Role, a.PhaseAt.UTC().Format(time.RFC3339), a.Task, news)
}

// environment returns the caller's environment with the agent's identity and
// this program on its PATH, and the model's name as its CLI knows it.
func (s *Slinger) environment(a agents.Agent) (env proc.Env, model string, err error) {
	bin, err := s.linkProgram()
	env = s.env.With(
		pane.EnvAgent+"="+a.Name, pane.EnvRole+"="+a.Role, pane.EnvTask+"="+a.Task, pane.EnvSession+"="+a.Session,
		pane.EnvWorktree+"="+a.Worktree, pane.EnvRoot+"="+s.layout.Root, s.mark(a.Name),
		"PATH="+bin+string(os.PathListSeparator)+s.env.Get("PATH"), "PWD="+a.Worktree,
	)
	if a.Resolves() {
		env = env.With(a.MergeMark)
	}
	name, model, _ := strings.Cut(a.Model, "/")
	provider := s.config.Providers[name]
	if provider.Type != "gateway" {
		return env, a.Model, err
	}
	return env.With(
		"ANTHROPIC_BASE_URL="+provider.BaseURL, "ANTHROPIC_AUTH_TOKEN="+s.env.Get(provider.AuthTokenEnv),
		"ANTHROPIC_API_KEY=", "ANTHROPIC_DEFAULT_SONNET_MODEL="+model,
	), model, err
}

// mark is the environment entry by which an agent's processes are found.
func (s *Slinger) mark(name string) string { return pane.Mark(s.layout, name) }

// linkProgram returns a folder that holds this program and nothing else. Its
// own folder would not do on a PATH: that may shadow the person's other tools.
func (s *Slinger) linkProgram() (string, error) {
	bin := filepath.Join(s.layout.State, "bin")
	for _, name := range []string{"overstory", "ov"} {
		link := filepath.Join(bin, name)
		if target, _ := os.Readlink(link); target == s.exe {
			continue
		}
		fresh := fmt.Sprintf("%s.%d", link, time.Now().UnixNano())
		if err := errors.Join(os.MkdirAll(bin, 0o755), os.Symlink(s.exe, fresh), os.Rename(fresh, link)); err != nil {
			return "", err
		}
	}
	return bin, nil
}

// bootLimit is how long a start is waited for. An agent CLI that has said
// nothing by then is showing a dialog, and is left to a person.
const bootLimit = 30 * time.Second

// awaitStart waits until the pane runs the program and, if that has hooks,
// until the first of them has fired.
func (s *Slinger) awaitStart(ctx context.Context, name string, hooks bool) (a agents.Agent, err error) {
	// An agent that has begun is not taken back because its starter is interrupted.
	interrupted, ctx := ctx.Err, context.WithoutCancel(ctx)
	started := until(ctx, bootLimit, func() bool {
		a, err = s.agents.Get(ctx, name)
		return err != nil || a.Phase != agents.Starting || a.PID != 0 && interrupted() != nil
	})
	switch {
	case err != nil:
		return a, err
	case a.PID == 0:
		return a, fault.New(fault.Failed, "the pane of %s did not start", name).Hint("check that %s can be run", s.exe)
	case !started:
		return s.agents.Update(ctx, name, func(a *agents.Agent) error {
			if a.Phase == agents.Starting {
				a.Enter(agents.Permission, "it has not got past its first screen", s.now())
			}
			return nil
		})
	case hooks && a.Phase == agents.Exited:
		return a, fault.New(CodeDiedAtLaunch, "%s exited with status %d as it started:\n%s",
			a.Runtime, a.ExitCode, pane.LastOutput(s.layout.Agent(name), 15))
	}
	return a, nil
}

// until reports whether done came true within limit.
func until(ctx context.Context, limit time.Duration, done func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !done(); pause = min(pause+time.Millisecond, 25*time.Millisecond) {
		if ctx.Err() != nil || time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func removeIfThere(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
