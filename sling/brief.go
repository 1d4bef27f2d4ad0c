package sling

import (
	"context"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/templates"
)

// brief writes an agent's overlay and, for a model, returns its instructions.
func (s *Slinger) brief(ctx context.Context, a agents.Agent, traits runtime.Traits) (string, error) {
	overlay, placed, err := s.writeOverlay(ctx, a)
	if err != nil || !traits.Model {
		return "", err
	}
	role, err := s.Role(a.Role)
	if err != nil {
		return "", err
	}
	instructions := templates.Prompt(role.Prompt, s.PromptVars())
	if !placed || !traits.ReadsOverlay { // else it would be paid for twice
		instructions += "\n" + overlay
	}
	return instructions, nil
}

// PromptVars returns what this project's prompts say of its tracker and of mulch.
func (s *Slinger) PromptVars() templates.Vars {
	vars := templates.Vars{Mulch: s.config.Mulch.Enabled && tracker.HasMulch(s.layout.Root, s.env)}
	if issues := tracker.Of(s.layout.Root, s.config, s.env); issues != nil {
		vars.TrackerCLI, vars.TrackerName, vars.TrackerCreate = issues.CLI(), issues.Name(), issues.CreateCommand()
	}
	return vars
}

// Rebrief writes an agent's overlay again, after its task or files have changed.
func (s *Slinger) Rebrief(ctx context.Context, a agents.Agent) error {
	_, _, err := s.writeOverlay(ctx, a)
	return err
}

// writeOverlay puts the overlay into the agent's folder, and into its worktree
// unless the repository has a file of its own there.
func (s *Slinger) writeOverlay(ctx context.Context, a agents.Agent) (overlay string, placed bool, err error) {
	assignment, err := s.assignment(ctx, a)
	if err != nil {
		return "", false, err
	}
	overlay = templates.Overlay(assignment)
	if err := safefile.Write(s.layout.Overlay(a.Name), []byte(overlay), 0o644); err != nil {
		return "", false, err
	}
	if a.Branch != "" { // a borrowed worktree is not ours to furnish
		placed, err = s.trees.Place(ctx, a.Worktree, layout.OverlayPath, []byte(overlay))
	}
	return overlay, placed, err
}

func (s *Slinger) assignment(ctx context.Context, a agents.Agent) (templates.Assignment, error) {
	as := templates.Assignment{
		Agent: a.Name, Role: a.Role, Parent: a.Parent, Depth: a.Depth, Goals: a.OpenGoals(),
		TaskID: a.Task, SpecPath: a.Spec, Previous: a.Note,
		Worktree: a.Worktree, Branch: a.Branch, Target: a.Target,
		ReadOnly: a.ReadOnly, Files: a.Files, Shared: s.config.Merge.SharedFiles, Gate: s.config.Gate(),
	}
	if mulch := s.config.Mulch; mulch.Enabled {
		as.Expertise = tracker.Expertise(ctx, s.layout.Root, s.env, mulch.Domains, a.Files)
	}
	if a.Task == "" {
		return as, nil
	}
	card, err := s.board.Card(ctx, a.Task)
	if err != nil {
		return as, err
	}
	as.Title, as.Description = card.Title, card.Brief()
	if a.Resolves() && a.ReadOnly { // it judges the task, and its note says how
		as.Description, as.Previous = text.Paragraphs(as.Description, a.Note), ""
	} else if len(card.Checklist) > 0 {
		as.Description += "\n\nTick each item when it is done: overstory task check " + a.Task + " NUMBER"
	}
	if card.Job.ChangesTests {
		as.Description += "\n\nThis task may change existing tests, as far as it calls for that."
	}
	if card.AcceptCmd != nil {
		as.Accept = *card.AcceptCmd
	}
	if a.Run == "" {
		return as, nil
	}
	epic, err := s.board.Card(ctx, a.Run)
	if err == nil && epic.Run != nil {
		as.Context, as.Gate = s.contextOf(epic, card), epic.Run.Gate
	}
	return as, err
}
