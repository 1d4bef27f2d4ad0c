package sling

import (
	"context"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/compat/tracker"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/config"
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
	vars := s.PromptVars()
	vars.Parent, vars.Target, vars.Queue = a.Parent, a.Target, a.Resolves()
	if !a.Persistent { // else its prompt outlives its task
		vars.Task = a.Task
	}
	instructions := templates.Prompt(role.Prompt, vars)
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
		TaskID: a.Task, SpecPath: a.Spec, Spec: specText(a.Spec), Previous: a.Note,
		Worktree: a.Worktree, Branch: a.Branch, Target: a.Target,
		ReadOnly: a.ReadOnly, Files: a.Files, Shared: s.sharedFiles(a), Gate: s.config.Gate(),
		EndsOtherwise: a.Resolves() || a.Role == agents.Planner || a.Role == agents.Subagent,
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
	notes, err := s.board.RetryNotes(ctx, card.ID)
	if err != nil {
		return as, err
	}
	if as.Title, as.Description = card.Title, card.Brief(); notes != "" {
		as.Description = strings.TrimLeft(as.Description+"\n\n"+notes, "\n")
	}
	if a.Resolves() { // its note says what the queue wants done about the task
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
	epic, _, err := fault.Found(s.board.Card(ctx, a.Run))
	if err != nil {
		return as, err
	}
	if epic.Run != nil {
		as.Context, as.Gate = s.contextOf(epic, card), epic.Run.Gate
	}
	if a.Branch == "" || a.Command != "" {
		return as, nil
	}
	if as.BuildsOn, err = s.buildsOn(ctx, epic, card); err != nil {
		return as, err
	}
	as.Beside, err = s.beside(ctx, a, epic, card)
	return as, err
}

// specText returns a spec, or the start of a long one. The agent has its path too, so
// one that is not text is left to that.
func specText(file string) string {
	spec, _ := safefile.ReadText(file, plan.MaxSize)
	return text.ClipTo(spec, text.ClipLimit, "Read them in "+file)
}

// sharedFiles returns the files that an agent is told that it shares with all. Of the
// manifests and lock files that are so by default, those are the ones beside or above
// its own files.
func (s *Slinger) sharedFiles(a agents.Agent) (shared []string) {
	folders := []string{"."}
	for _, file := range a.Files {
		for dir := path.Clean(file); !slices.Contains(folders, dir); dir = path.Dir(dir) {
			folders = append(folders, dir)
		}
	}
	usual, tree := config.Default().Merge.SharedFiles, os.DirFS(a.Worktree)
	for _, pattern := range s.config.Merge.SharedFiles {
		if !slices.Contains(usual, pattern) {
			shared = append(shared, pattern)
			continue
		}
		for _, dir := range folders {
			found, _ := fs.Glob(tree, path.Join(dir, path.Base(pattern))) // a glob of its own may be of no folder
			shared = append(shared, found...)
		}
	}
	return shared
}
