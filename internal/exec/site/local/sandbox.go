package local

import (
	"path/filepath"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
)

// confinement returns the sandbox that an agent is to run in, or nil if that is off.
func (s Site) confinement(a agents.Agent, traits runtime.Traits) (*pane.Confinement, error) {
	box, err := sandbox.Of(s.Layout.Root)
	if box == nil {
		return nil, err
	}
	box.Exe = s.Exe
	private := s.Layout.Private(a.Name)
	job := sandbox.Job{
		Purpose: sandbox.Agent, Runtime: a.Runtime, Interactive: traits.Model, Guest: a.Branch == "" && !a.Resolves(),
		Readable: []string{private}, Writable: []string{filepath.Join(private, "sessions")}, // where Pi keeps its conversation
	}
	if role, err := agents.LoadRole(s.Layout.Abs(s.Config.Agents.BaseDir), a.Role); err == nil && role.Writes == agents.WritesSpecs {
		job.Writable = append(job.Writable, s.Layout.Path("specs"))
	}
	return &pane.Confinement{Sandbox: *box, Job: job}, box.CheckInstalled(s.Env)
}
