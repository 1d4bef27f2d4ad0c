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
	Refused bool   `json:"refused"`        // it has just refused
	From    string `json:"from,omitempty"` // the model that it has taken over from
}

// fallbackArchitect tells a session that has lost its model how to still get deep reasoning.
// A person who just switches models is left alone: the switch must follow a refusal, or go to
// one of the architect's fallbacks.
func fallbackArchitect(_ context.Context, t *turn) error {
	architect, ok := t.config.Categories["architect"]
	if !ok || architect.Disable || t.ev.Subagent {
		return nil
	}
	was, only := t.memory.Fallback, t.config.Resolve(t.config.Fallback.Model)
	now := fallback{Model: cmp.Or(runtime.CurrentModel(t.ev), was.Model), From: was.From}
	switched := was.Model != "" && !sameModel(now.Model, was.Model)
	listed := slices.ContainsFunc(architect.FallbackModels, func(m omo.Model) bool { return sameModel(now.Model, t.config.Resolve(m)) })
	switch {
	case t.ev.Kind == runtime.StopFailure:
		now.Refused = isRefusal(t.ev)
	case was.From != "" && sameModel(now.Model, was.From):
		now.From = ""
	case was.From != "" && t.isUserInput():
		t.addContext(`Reminder: take hard design questions to the task tool, with category "architect".`)
	case was.From != "":
	case !switched: // a tool call or an answer shows that it is answering again
		now.Refused = was.Refused && t.ev.Kind != runtime.PostToolUse && t.ev.Kind != runtime.Stop
	case t.ev.Kind == runtime.Stop: // where the model could not be told
		now = was
	case (was.Refused || listed || runtime.SwitchedAtRefusal(t.ev, now.Model)) && (only == "" || sameModel(was.Model, only)):
		now.From = was.Model
		t.addContext(fmt.Sprintf(fallbackDirective, now.From, now.Model))
		t.reply.Notes = append(t.reply.Notes, runtime.Note{
			Type: runtime.NoteFallback, Details: map[string]string{"from": now.From, "to": now.Model},
			Text: fmt.Sprintf("%s has taken over from %s, and will consult the architect on the hard parts", now.Model, now.From),
		})
	}
	t.updateMemory(func(m *Memory) { m.Fallback = now })
	return nil
}

const fallbackDirective = `This session has fallen back from %s to %s. You do the work. Split the problem into parts, and for each part that needs deep reasoning call the task tool with category "architect". The architect sees nothing of this conversation, so make each question complete in itself.`

func isRefusal(ev runtime.Event) bool {
	const policy = `(?is)This request triggered restrictions on.* and was blocked under Anthropic's Usage Policy`
	return ev.Failure == runtime.FailureRefusal || regexp.MustCompile(policy).MatchString(ev.LastMessage)
}

// sameModel ignores the provider, and the date or the size of context that a CLI adds to an id.
func sameModel(one, other string) bool {
	bare := func(id string) string {
		id, _, _ = strings.Cut(id[strings.LastIndex(id, "/")+1:], "[")
		id, _, _ = strings.Cut(id, "-202")
		return id
	}
	return bare(one) == bare(other)
}
