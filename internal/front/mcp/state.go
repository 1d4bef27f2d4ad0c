package mcp

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/overstory-go/overstory/internal/toolkit/modestate"
)

type modeInput struct {
	Mode    string `json:"mode"`
	Session string `json:"session_id,omitempty"`
}

// usualKeys may be given beside the state, and then beat it.
type usualKeys struct {
	Active        *bool  `json:"active,omitempty"`
	Iteration     *int   `json:"iteration,omitempty"`
	MaxIterations *int   `json:"max_iterations,omitempty"`
	Phase         string `json:"current_phase,omitempty"`
	Task          string `json:"task_description,omitempty"`
	Error         string `json:"error,omitempty"`
	Plan          string `json:"plan_path,omitempty"`
	StartedAt     string `json:"started_at,omitempty"`
	CompletedAt   string `json:"completed_at,omitempty"`
}

func (s *server) offerState() {
	store := func(ctx context.Context) modestate.Store { return modestate.Open(ctx, s.Project.Dir, s.Project.Env) }

	offer(s, "state_read", reads, "Read a mode's state, which is {} if it has none.",
		func(ctx context.Context, in modeInput) (any, error) { return store(ctx).State(in.Mode, in.Session) })

	offer(s, "state_write", writes, "Save a mode's state. While ralph or autopilot is active, a turn that ends is continued, "+
		"up to max_iterations. Modes: "+strings.Join(modestate.Modes(), ", ")+".",
		func(ctx context.Context, in struct {
			modeInput
			usualKeys
			State modestate.State `json:"state,omitempty"`
		}) (any, error) {
			direct, _ := json.Marshal(in.usualKeys) // plain values
			if err := json.Unmarshal(direct, &in.State); err != nil {
				return nil, err
			}
			return store(ctx).Write(ctx, in.Mode, in.Session, in.State)
		})

	offer(s, "state_clear", writes, "Delete a mode's state: the session's or, without session_id, the shared one.",
		func(ctx context.Context, in modeInput) (any, error) {
			cleared, err := store(ctx).Clear(in.Mode, in.Session)
			return object{"cleared": cleared}, err
		})

	offer(s, "state_list_active", reads, "List the active modes.",
		func(ctx context.Context, in struct {
			Session string `json:"session_id,omitempty"`
		}) (any, error) {
			return store(ctx).Active(in.Session)
		})

	offer(s, "state_get_status", reads, "Show whether a mode, or each mode, is active, with its file and state.",
		func(ctx context.Context, in struct {
			Mode    string `json:"mode,omitempty"`
			Session string `json:"session_id,omitempty"`
		}) (any, error) {
			return store(ctx).List(in.Mode, in.Session)
		})
}
