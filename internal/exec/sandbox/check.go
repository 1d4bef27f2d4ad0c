package sandbox

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/gitview"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// CodeNoSandbox is the code of a sandbox that was asked for and cannot be had.
const CodeNoSandbox fault.Code = "no_sandbox"

func unavailable(format string, args ...any) *fault.Error {
	return fault.New(CodeNoSandbox, "the sandbox cannot start: "+format, args...).AsTrouble()
}

// CheckInstalled refuses if the settings are wrong, or a program that they need is missing.
// It starts no process.
func (s Sandbox) CheckInstalled(env proc.Env) error {
	if s.Exe == "" {
		return unavailable("it needs the path of the overstory program")
	}
	for _, port := range s.Settings.HostPorts {
		if port < lowestPort || port > 65535 {
			return unavailable("sandbox.hostPorts has %d", port).Hint("name ports from %d to 65535", lowestPort)
		}
	}
	if s.Wrapped() {
		if _, found := env.LookPath(s.wrapper(env)[0]); !found {
			return unavailable("%s, of sandbox.command, is not installed", s.Settings.Command[0]).Hint("install it, or name it by its path")
		}
		return nil
	}
	if runtime.GOOS != "linux" {
		return unavailable("bubblewrap needs Linux").Hint("name a wrapper of your own in sandbox.command")
	}
	for program, pkg := range map[string]string{"bwrap": "bubblewrap", "slirp4netns": "slirp4netns"} {
		if _, found := env.LookPath(program); !found {
			return unavailable("%s is not installed", pkg).Hint("install both programs, as with: sudo apt install bubblewrap slirp4netns")
		}
	}
	here, err := git.Find(s.Project.Root)
	if err != nil {
		return err
	}
	return gitview.CheckRepository(here)
}

// Check refuses unless a command runs in the sandbox, and cannot write a folder there
// that it could write outside.
func (s Sandbox) Check(ctx context.Context, env proc.Env) error {
	if err := s.CheckInstalled(env); err != nil {
		return err
	}
	if err := s.checkHooks(ctx); err != nil {
		return err
	}
	trees, err := s.Project.ClaimTrees(ctx, env)
	if err != nil {
		return err
	}
	bait, err := os.MkdirTemp(string(trees), "check")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(bait) }() // it holds at most an empty file
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	written := filepath.Join(bait, "written")
	cmd := proc.Cmd{Args: []string{"/bin/sh", "-c", `(: >"$0") 2>/dev/null; echo ran`, written}, Dir: s.Project.Root, Env: env}
	cmd.Via = func(ctx context.Context, cmd proc.Cmd) error { return s.Run(ctx, Job{Purpose: trial}, cmd) }
	out, err := cmd.Output(ctx)
	switch {
	case fault.CodeOf(err) == CodeNoSandbox:
		return err
	case err != nil || !strings.Contains(string(out), "ran"):
		return unavailable("a command did not run in it: %w", errors.Join(err, ctx.Err()))
	case safefile.Exists(written):
		return unavailable("it let a command write to %s", bait).Hint("have sandbox.command allow writes only to %s", envWritable)
	}
	return nil
}

// trial is the purpose of Check's command, which may write nothing that lasts.
const trial Purpose = "check"

// explainFailure turns what bubblewrap or slirp4netns has said into what to do.
func explainFailure(program, said string) error {
	err := unavailable("%s says: %s", program, strings.TrimPrefix(proc.LastLines(said, 2), "bwrap: "))
	has := func(words string) bool { return strings.Contains(said, words) }
	switch {
	case has("Unknown option"):
		return err.Hint("install bubblewrap 0.11 or later, from your distribution's updates or from conda-forge")
	case has("/dev/net/tun"):
		return err.Hint("let your user open /dev/net/tun; in a container, pass --device /dev/net/tun")
	case has("overlay"):
		return err.Hint("overlays need Linux 5.11 or later, and XDG_STATE_HOME on a local disk that is not itself one")
	case has("namespace") || has("uid map") || has("RTM_NEWADDR") || has("setns"):
		return err.Hint("allow bubblewrap to make user namespaces: see user.max_user_namespaces and, on Ubuntu, its AppArmor profile")
	}
	return err.Hint("see: overstory doctor --category sandbox")
}
