package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

func TestNothingStartsUntilThePersonTrustsTheRepository(t *testing.T) {
	t.Parallel()
	server := model.Start(t, model.Steps())
	w := worldIn(t, agentcli.NewHome(t, server, "claude").Env)
	w.Write("plan.md", "- [ ] Write a\n")
	w.Run("init", "--gate", "true")
	w.Refused("init --trust", "run", "plan.md")
	w.Refused("init --trust", "sling", w.Task("Write b"), "--name", "ann")
	equal(t, w.Git("branch", "--list", "overstory/*"), "")
	equal(t, len(server.Requests()), 0)
}

func TestADialogAtLaunchIsLeftToAPerson(t *testing.T) {
	t.Parallel()
	w, _ := newModelWorld(t, model.Steps(), "true", "claude")
	stub := w.At(t.TempDir())
	stub.Write("claude", "#!/bin/sh\necho 'Trust this folder? > 1. Yes  2. Exit'\nexec cat > "+proc.Quote(stub.Dir+"/typed")+"\n")
	testkit.Must(t, os.Chmod(filepath.Join(stub.Dir, "claude"), 0o755))
	w.Run("config", "set", "runtime.claude.path", filepath.Join(stub.Dir, "claude"))

	w.Run("sling", w.Task("Write a"), "--name", "ann")
	contains(t, w.Run("status"), "has not got past its first screen", "overstory attach ann")
	contains(t, w.Try("nudge", "ann", "Hello").String(), "dialog")
	w.Tmux("send-keys", "-t", w.Agent("ann").TmuxSession, "the person's answer", "Enter")
	testkit.Eventually(t, "the answer has arrived", func() bool { return stub.Read("typed") != "" })
	equal(t, stub.Read("typed"), "the person's answer\n")
}

// The person's tmux settings would number panes from 1, and keep a shell in one.
func TestAnAgentThatExitsLeavesNoShellAndResumes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.At(w.Env.Get("HOME")).Write(".tmux.conf", "set -g base-index 1\nset -g pane-base-index 1\nset -g remain-on-exit on\n")
	w.Run("init", "--gate", "true")
	w.Run("sling", w.Task("Listen"), "--name", "ann", "--run", "echo $$ >> pids; echo listening; overstory mail wait | tee heard")
	w.Await("ann", "awaits-mail")
	contains(t, w.Run("inspect", "ann"), "listening")

	pid, err := strconv.Atoi(strings.TrimSpace(w.In(".overstory/worktrees/ann").Read("pids")))
	testkit.Must(t, errors.Join(err, syscall.Kill(pid, syscall.SIGKILL)))
	w.Await("ann", "exited")
	w.awaitNoProcess()
	w.Refused("overstory resume ann", "nudge", "ann", "Are you there?")

	w.Run("resume", "ann")
	w.Run("nudge", "ann", "Hello again")
	w.Await("ann", "completed")
	w.Run("merge", "--all")
	contains(t, w.Read("heard"), "Hello again")
}
