package team

import (
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/sys/config"
)

// CommandWaitEnds returns until when an agent is left to wait for a command of its own, or
// the zero time if it has not ended its turn for one.
func CommandWaitEnds(a agents.Agent, c config.Config) time.Time {
	if a.Phase != agents.Idle || a.Ending != agents.EndedForCommand {
		return time.Time{}
	}
	return a.PhaseAt.Add(c.CommandWait())
}
