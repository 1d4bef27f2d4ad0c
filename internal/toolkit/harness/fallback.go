package harness

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// fallback is what is known of the session's model.
type fallback struct {
	Model   string `json:"model"`
	Refused bool   `json:"refused"` // the first model has just refused
	Armed   bool   `json:"armed"`
}

// fallbackArchitect tells a session that has lost its first model how to still
// get that model's reasoning. A person who just switches models is left alone:
// the switch must follow a refusal, or go to one of the architect's fallbacks.
func fallbackArchitect(_ context.Context, t *turn) error {
	architect, ok := t.config.Categories["architect"]
	first := t.config.Resolve(t.config.Fallback.Model, architect.Model)
	if !ok || architect.Disable || first == "" || t.ev.Subagent {
		return nil
	}
	was := t.memory.Fallback
	now := fallback{Model: cmp.Or(runtime.CurrentModel(t.ev), was.Model), Armed: was.Armed}
	listed := slices.ContainsFunc(architect.FallbackModels, func(m omo.Model) bool { return sameModel(now.Model, t.config.Resolve(m)) })
	switch onFirst := sameModel(now.Model, first); {
	case t.ev.Kind == runtime.StopFailure:
		now.Refused = onFirst && isRefusal(t.ev)
	case onFirst: // a tool call shows that it is answering again
		now.Armed, now.Refused = false, was.Refused && t.ev.Kind != runtime.PostToolUse
	case was.Armed && t.isUserInput():
		t.addContext(`Reminder: take hard design questions to the task tool, with category "architect".`)
	case sameModel(was.Model, first) && (was.Refused || listed):
		now.Armed = true
		t.addContext(fmt.Sprintf(fallbackDirective, first, now.Model))
		t.notify(fmt.Sprintf("%s has taken over from %s, and will consult the architect on the hard parts", now.Model, first))
	}
	t.updateMemory(func(m *Memory) { m.Fallback = now })
	return nil
}

const fallbackDirective = `This session has fallen back from %s to %s. You do the work. Split the problem into parts, and for each part that needs deep reasoning call the task tool with category "architect". The architect sees nothing of this conversation, so make each question complete in itself.`

func isRefusal(ev runtime.Event) bool {
	const policy = `(?is)This request triggered restrictions on.* and was blocked under Anthropic's Usage Policy`
	return ev.Failure == "refusal" || regexp.MustCompile(policy).MatchString(ev.LastMessage)
}

// sameModel ignores the provider, and the date that a CLI adds to an id.
func sameModel(seen, configured string) bool {
	bare := func(id string) string { return id[strings.LastIndex(id, "/")+1:] }
	seen, configured = bare(seen), bare(configured)
	return seen == configured || strings.HasPrefix(seen, configured+"-20") || strings.HasPrefix(seen, configured+"[")
}
