package pane

import (
	"errors"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// A running program's environment cannot be changed. So the shells of an agent that may
// get another task run a script as they start, which sets EnvTask.

// envTaskScript names that script.
const envTaskScript = "OVERSTORY_TASK_SCRIPT"

func taskScript(project layout.Layout, agent string) string {
	return filepath.Join(project.Private(agent), "task.sh")
}

// SetTask gives EnvTask a value in the shells that an agent starts from now on.
func SetTask(project layout.Layout, agent, task string) error {
	return safefile.Write(taskScript(project, agent), []byte("export "+EnvTask+"="+proc.Quote(task)+"\n"), 0o600)
}

// FollowTask returns env for an agent whose every bash is to follow SetTask, unless env
// names a start-up script already.
func FollowTask(project layout.Layout, agent, task string, env proc.Env) (proc.Env, error) {
	script := taskScript(project, agent)
	env = env.With(envTaskScript + "=" + script)
	if env.Get("BASH_ENV") == "" {
		env = env.With("BASH_ENV=" + script)
	}
	// An outermost bash skips it if its stdin may be a socket, as under Claude Code and Codex.
	if level := env.Get("SHLVL"); level == "" || level == "0" {
		env = env.With("SHLVL=1")
	}
	return env, SetTask(project, agent, task)
}

// FollowTaskInClaude has Claude Code run the script before each command, whatever its
// shell. It is for the hook of a session's start, whose environment is env.
func FollowTaskInClaude(env proc.Env) error {
	script, prelude := env.Get(envTaskScript), env.Get("CLAUDE_ENV_FILE")
	if script == "" || prelude == "" {
		return nil
	}
	file, err := os.OpenFile(prelude, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(". " + proc.Quote(script) + "\n")
	return errors.Join(err, file.Close())
}

// withoutTaskScript keeps the script from the shells of others.
func withoutTaskScript(env proc.Env) proc.Env {
	if script := env.Get(envTaskScript); script != "" && env.Get("BASH_ENV") == script {
		env = env.Without("BASH_ENV")
	}
	return env.Without(envTaskScript)
}
