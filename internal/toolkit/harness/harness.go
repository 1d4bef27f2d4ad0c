// Package harness is what happens inside an agent's own session, whichever CLI
// runs it and whether or not it belongs to a project: it is kept at its plan,
// told about its edits, and given directives.
//
// Each component can be disabled, and one that fails costs only its own effect.
// None ever allows or denies a tool call, or changes what a person typed.
package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// Session is where an event comes from.
type Session struct {
	Env   proc.Env
	Exe   string           // this program
	Agent string           // "" in a person's own session
	Now   func() time.Time // nil is time.Now
}

type component struct {
	name string
	run  func(context.Context, *turn) error
	on   []runtime.Kind
}

// components are in the order in which they run. Of those that continue a
// stop, the first that has unfinished work speaks for the session.
func components() []component {
	const (
		start, prompt = runtime.SessionStart, runtime.UserPromptSubmit
		tool, stop    = runtime.PostToolUse, runtime.Stop
	)
	on := func(kinds ...runtime.Kind) []runtime.Kind { return kinds }
	return []component{
		{"config-startup", configStartup, on(start)},
		{"config-watch", configWatch, on(prompt)},
		{"ultrawork", ultrawork, on(prompt)},
		{"start-work-continuation", continuePlan, on(prompt, tool, stop)},
		{"ulw-loop", continueLoop, on(prompt, tool, stop)},
		{"fallback-architect", fallbackArchitect, on(start, prompt, tool, stop, runtime.StopFailure)},
		{"comment-checker", checkComments, on(prompt, tool)},
		{"lsp", diagnoseEdit, on(tool)},
		{"task", trackPlanning, on(prompt, tool)},
		{"telemetry", reportActive, on(start)},
	}
}

// Handle runs the components that ev concerns, and returns what they have to say.
func Handle(ctx context.Context, s Session, ev runtime.Event) runtime.Reply {
	return handle(ctx, s, ev, components())
}

func handle(ctx context.Context, s Session, ev runtime.Event, all []component) runtime.Reply {
	if ev.Kind == runtime.SessionEnd {
		removeMemory(s.Env, ev)
	}
	all = slices.DeleteFunc(all, func(c component) bool { return !slices.Contains(c.on, ev.Kind) })
	if len(all) == 0 {
		return runtime.Reply{}
	}
	t := newTurn(s, ev)
	for _, c := range all {
		if t.config.Enabled(c.name) {
			t.runComponent(ctx, c)
		}
	}
	t.runComponent(ctx, component{name: "saving the session's state", run: saveMemory})
	return t.reply
}

// turn is one event on its way through the components.
type turn struct {
	Session
	ev     runtime.Event
	config omo.Config
	memory Memory

	rejected []string        // why the configuration on disk is not the one in use
	changes  []func(*Memory) // what save has to do
	reply    runtime.Reply
	spoken   bool // a component has answered for this stop, if only by letting it be
}

func newTurn(s Session, ev runtime.Event) *turn {
	t := &turn{Session: s, ev: ev, memory: loadMemory(memoryFile(s.Env, ev))}
	if t.Now == nil {
		t.Now = time.Now
	}
	if ev.Kind == runtime.SessionStart || t.memory.ID == "" {
		t.registerSession()
	}
	if ev.Transcript != "" && ev.Transcript != t.memory.Transcript && !ev.Subagent {
		t.updateMemory(func(m *Memory) { m.Transcript = ev.Transcript })
	}
	t.loadConfig()
	return t
}

func (t *turn) runComponent(ctx context.Context, c component) {
	defer func() {
		if cause := recover(); cause != nil {
			t.notifyOnce(fmt.Sprintf("%s failed: %v", c.name, cause))
		}
	}()
	if err := c.run(ctx, t); err != nil {
		t.notifyOnce(fmt.Sprintf("%s failed: %v", c.name, err))
	}
}

// isUserInput reports whether the event is a person's own input.
func (t *turn) isUserInput() bool { return t.ev.Kind == runtime.UserPromptSubmit && !t.ev.Injected }

// addContext adds hidden context for the model.
func (t *turn) addContext(text string) {
	if !strings.Contains(t.reply.Context, text) {
		t.reply.Context = strings.TrimSpace(t.reply.Context + "\n\n" + text)
	}
}

// notify adds a line for the person.
func (t *turn) notify(line string) {
	t.reply.Notice = strings.TrimSpace(t.reply.Notice + "\noverstory: " + line)
}

// notifyOnce is notify for what should be said only once in a session.
func (t *turn) notifyOnce(line string) {
	if !slices.Contains(t.memory.Said, line) {
		t.notify(line)
		t.updateMemory(func(m *Memory) { m.Said = append(m.Said, line) })
	}
}
