package harness

import (
	"context"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Planning is how far a session has come with ulw-plan.
type Planning struct {
	Requested bool `json:"requested"` // the person asked for it
	Drafted   bool `json:"drafted"`   // a plan was read or written
	Started   bool `json:"started"`   // start-work was invoked
}

// Admit refuses the subagents that review plans, except while the person's own
// request for a plan is being answered. It offers the model no way round.
func (p Planning) Admit(subagent string) error {
	var why string
	switch {
	case p.Started:
		why = "work on the plan has begun"
	case !p.Requested:
		why = "the user has not asked for a planning session"
	case !p.Drafted:
		why = "this session has no plan"
	default:
		return nil
	}
	return fault.New(fault.Forbidden, "%s is not available: %s", subagent, why).Hint("carry on without it")
}

// trackPlanning keeps the facts that Admit decides on.
func trackPlanning(_ context.Context, t *turn) error {
	requested := t.isUserInput() && asksForPlan(t.ev.Prompt)
	started := t.invokes("start-work")
	drafted := slices.ContainsFunc(slices.Concat(t.ev.Tool.Reads, t.ev.Tool.Writes), func(file string) bool {
		return filepath.Ext(file) == ".md" && strings.HasSuffix(filepath.Dir(t.abs(file)), "/.omo/plans")
	})
	if requested || started || drafted {
		t.updateMemory(func(m *Memory) {
			p := m.Planning
			m.Planning = Planning{p.Requested || requested, p.Drafted || drafted, p.Started || started}
		})
	}
	return nil
}

func asksForPlan(prompt string) bool {
	injected := regexp.MustCompile(`(?s)<ultrawork-mode>.*?</ultrawork-mode>|<system-reminder>.*?</system-reminder>`)
	return regexp.MustCompile(`(?i)\bulw[-_ ]?plan\b`).MatchString(injected.ReplaceAllString(prompt, ""))
}
