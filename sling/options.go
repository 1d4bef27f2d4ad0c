package sling

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// checked returns the options with Env and Exe filled in, or refuses a folder
// that is in no initialised project.
//
// Only starting an agent takes a program and a valid configuration. So without
// them a Slinger still stops and clears agents, and its Admit says what is missing.
func (o Options) checked(dir string) (Options, error) {
	project, err := layout.Find(dir)
	if err != nil {
		return o, err
	}
	if !project.Initialised() {
		return o, fault.New(fault.Unavailable, "overstory is not set up in %s", project.Root).Hint("run: overstory init")
	}
	if err := os.MkdirAll(project.State, 0o700); err != nil { // a fresh clone has only the configuration
		return o, err
	}
	if o.Env == nil {
		o.Env = os.Environ()
	}
	o.Exe, err = findProgram(o.Exe, o.Env)
	if err == nil {
		err = checkConfig(project)
	}
	if err != nil {
		o.Admit = func(context.Context, agents.Agent) error { return err }
	}
	return o, nil
}

// findProgram returns the absolute path of Options.Exe, since panes run it from
// other folders.
func findProgram(exe string, env proc.Env) (string, error) {
	const hint = `set it to the path of the overstory program, or to "overstory" if that is on the PATH of Options.Env`
	if exe == "" {
		return "", fault.New(fault.Invalid, "no agent can start, because sling.Options.Exe is empty").Hint(hint)
	}
	if strings.Contains(exe, "/") {
		abs, err := filepath.Abs(exe)
		if err != nil {
			return "", err
		}
		exe = abs
	}
	path, found := env.LookPath(exe)
	if !found {
		return "", fault.New(fault.Invalid, "no agent can start, because sling.Options.Exe is %s, which is not a program that can be run", exe).Hint(hint)
	}
	return path, nil
}

// checkConfig refuses an invalid configuration, which may have been meant for the
// agent that is to start.
func checkConfig(project layout.Layout) error {
	if _, err := config.Of(project); err != nil {
		return fault.New(fault.Invalid, "no agent can start, because the configuration is invalid: %w", err).
			Hint("correct it, and open the project again")
	}
	return nil
}
