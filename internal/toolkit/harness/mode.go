package harness

import (
	"cmp"
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/toolkit/modestate"
)

// defaultIterations bounds a mode that sets no max_iterations.
const defaultIterations = 10

// continueMode continues a stop while ralph or autopilot is active.
func continueMode(ctx context.Context, t *turn) error {
	store := modestate.Open(ctx, t.ev.Dir, t.Env)
	store.Now = t.Now
	for _, mode := range []string{"ralph", "autopilot"} {
		if status, ok := t.activeMode(store, mode); ok {
			_, err := store.Update(ctx, mode, status.Session, "hook", t.iterate)
			return err
		}
	}
	return nil
}

// activeMode prefers the session's own file. A model seldom knows its session's
// id, so a person's session also takes a shared state that no other has taken.
func (t *turn) activeMode(store modestate.Store, mode string) (modestate.Status, bool) {
	if own, err := store.Read(mode, t.ev.Conversation); err != nil || own.Exists || t.Agent != "" {
		return own, own.Active
	}
	shared, _ := store.Read(mode, "")
	return shared, shared.Active && (shared.State["session_id"] == nil || shared.State["session_id"] == t.ev.Conversation)
}

func (t *turn) iterate(status modestate.Status) modestate.State {
	state := status.State
	done, limit := state.Int("iteration"), cmp.Or(state.Int("max_iterations"), defaultIterations)
	if done >= limit {
		state["active"] = false
		t.notify(fmt.Sprintf("%s has ended at its limit of %d iterations", status.Mode, limit))
		return state
	}
	state["iteration"], state["session_id"] = done+1, t.ev.Conversation
	task, _ := state["task_description"].(string)
	end := "overstory state clear " + status.Mode
	if status.Session != "" {
		end += " --session " + status.Session
	}
	t.reply.Continue = true
	t.reply.Reason = fmt.Sprintf("%s is active, at iteration %d of %d. Carry on with %s\n\nWhen it is done and checked, end the mode with: %s",
		status.Mode, done+1, limit, cmp.Or(task, "your task."), end)
	return state
}
