package agents_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
)

func TestALongCheckpointSaysHowToReadTheRest(t *testing.T) {
	got := agents.Checkpoint{AgentName: "builder-1", PendingWork: strings.Repeat("x", 2000)}.String()
	if !strings.Contains(got, "500 more bytes") || !strings.Contains(got, "checkpoint show --json --agent builder-1") {
		t.Error(got)
	}
}
