package sling

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Continue gives the parked task of a run back to the agent that req is to take over,
// if that can go on in its own conversation, and reports whether it has. The run's loop
// then resumes it. If it cannot, nothing is changed, and req is for Sling.
func (s *Slinger) Continue(ctx context.Context, req Request) (bool, error) {
	old, known, err := fault.Found(s.agents.Get(ctx, req.Takeover))
	if !known {
		return false, err
	}
	if same, err := s.isWanted(ctx, old, req); !same {
		return false, err
	}
	err = s.db.Write(ctx, func(ctx context.Context) error {
		sp := &spawn{Agent: old, request: req}
		if err := s.takeTask(ctx, sp); err != nil {
			return err
		}
		if err := s.takeFiles(ctx, sp); err != nil {
			return err
		}
		_, err := s.state.Record(ctx, old.Name, agentstate.Retried{})
		return err
	})
	if fault.CodeOf(err) == CodeOwned { // a file that it was granted, which a successor need not have
		return false, nil
	}
	return err == nil, err
}

// isWanted reports whether an agent that has ended is what req asks for, has its
// conversation, and was told the task as it is now. One that has been parked twice is
// not: its conversation may be what is wrong.
func (s *Slinger) isWanted(ctx context.Context, old agents.Agent, req Request) (bool, error) {
	chosen, err := s.choose(ctx, req)
	if err != nil {
		return false, err
	}
	rt, err := runtime.Configured(s.config, chosen.runtime)
	if err != nil {
		return false, err
	}
	task, err := s.board.Detail(ctx, req.Task)
	if err != nil {
		return false, err
	}
	holds := slices.DeleteFunc(task.Holds, func(h board.Hold) bool { return h.Agent != old.Name })
	told, _ := os.ReadFile(s.taskFile(old.Name)) // an earlier release has left none
	return !old.Running() && !old.Cleared && old.Run == req.Run && old.Parent == req.Parent && hasConversation(old, rt.Traits()) &&
		len(holds) == 1 && holds[0].EndReason == board.ReleaseRejected && bytes.Equal(told, terms(task.Card)) &&
		old.Role == chosen.role.Name && old.Runtime == chosen.runtime && old.On == chosen.on &&
		old.Reasoning == req.Reasoning && old.ContextSize == req.ContextSize &&
		old.Model == s.modelOf(req, chosen) && old.Yolo == (req.Yolo || s.config.Agents.Yolo), nil
}

// noteTask records the task that a run's agent is about to be told.
func (s *Slinger) noteTask(ctx context.Context, a agents.Agent) error {
	if a.Run == "" || a.Branch == "" || a.Command != "" || a.Launches > 0 {
		return nil
	}
	card, err := s.board.Card(ctx, a.Task)
	if err != nil {
		return err
	}
	return safefile.Write(s.taskFile(a.Name), terms(card), 0o600)
}

func (s *Slinger) taskFile(name string) string {
	return filepath.Join(s.layout.Private(name), "task.json")
}

// terms returns what a card asks for.
func terms(c board.Card) []byte {
	data, _ := json.Marshal([]any{c.Title, c.Desc, c.WinCondition, append([]string{}, c.Paths...), c.Job}) // they hold only text
	return data
}
