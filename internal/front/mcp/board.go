package mcp

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/sling"
)

func (s *server) offerAgents() {
	operate(s, "status", reads, "Show the project's agents, runs, merge queue and unread mail.",
		func(ctx context.Context, c call, _ struct{}) (any, error) { return c.Status.Snapshot(ctx, c.lead) })

	operate(s, "sling", directs, "Start an agent on a card of the board, in a worktree of its own.",
		func(ctx context.Context, c call, in struct {
			Task    string   `json:"task"`
			Name    string   `json:"name"`
			Role    string   `json:"capability,omitempty" jsonschema:"its role; builder by default"`
			Files   []string `json:"files,omitempty" jsonschema:"the files, folders and globs that it owns"`
			Spec    string   `json:"spec,omitempty"`
			Runtime string   `json:"runtime,omitempty"`
			Model   string   `json:"model,omitempty"`
			Command string   `json:"run,omitempty" jsonschema:"a shell command that does the task, in place of a model"`
		}) (any, error) {
			return c.Delegation.Assign(ctx, c.Caller, c.lead, sling.Request{
				Task: in.Task, Name: in.Name, Role: in.Role, Files: in.Files, Spec: in.Spec, Runtime: in.Runtime, Model: in.Model, Command: in.Command,
			})
		})

	operate(s, "merge", lands, "Land branches through the gate. Without branches, it lands all that wait in the queue.",
		func(ctx context.Context, c call, in struct {
			Branches []string `json:"branches,omitempty"`
			Into     string   `json:"into,omitempty"`
			DryRun   bool     `json:"dry_run,omitempty"`
		}) (any, error) {
			m := landing.Request{Branches: in.Branches, Into: in.Into}
			if in.DryRun {
				return c.Landing.Predict(ctx, c.Caller, m)
			}
			results, err := c.Landing.Merge(ctx, c.Caller, m)
			shapes := []object{}
			for _, r := range results {
				shapes = append(shapes, object{"entry": r.Entry, "outcome": r.Outcome, "problem": r.Problem, "output": r.Output, "warnings": r.Warnings})
			}
			return shapes, err
		})
}

func (s *server) offerBoard() {
	operate(s, "board_list", reads, "List the board's unfinished cards.",
		func(ctx context.Context, c call, in struct {
			Query  string `json:"query,omitempty"`
			Parent string `json:"parent,omitempty"`
			All    bool   `json:"all,omitempty" jsonschema:"finished ones too"`
			Ready  bool   `json:"ready,omitempty" jsonschema:"only those that nothing holds back"`
		}) (any, error) {
			if in.Ready {
				return c.Tasks.Ready(ctx)
			}
			return c.Tasks.List(ctx, board.Filter{Query: in.Query, Parent: in.Parent}, in.All)
		})

	operate(s, "board_get", reads, "Show a card with its comments, requests and attempts.",
		func(ctx context.Context, c call, in struct {
			ID string `json:"id"`
		}) (any, error) {
			return c.Tasks.Get(ctx, in.ID)
		})

	operate(s, "board_create", writes, "Add a card to the board. A worker's is a proposal.",
		func(ctx context.Context, c call, in struct {
			Title  string     `json:"title"`
			Desc   string     `json:"description,omitempty"`
			Kind   board.Kind `json:"kind,omitempty" jsonschema:"epic, story or subtask"`
			Parent string     `json:"parent,omitempty"`
			Files  []string   `json:"files,omitempty"`
		}) (any, error) {
			files, err := scope.Parse(in.Files...)
			if err != nil {
				return nil, err
			}
			return c.Editor.Create(ctx, c.Caller, board.NewCard{Title: in.Title, Desc: in.Desc, Kind: in.Kind, ParentID: in.Parent, Paths: files})
		})

	operate(s, "board_close", writes, "Finish a card. Its agent's branch is queued to land.",
		func(ctx context.Context, c call, in struct {
			ID       string `json:"id"`
			Reason   string `json:"reason"`
			NoChange bool   `json:"no_change,omitempty" jsonschema:"there is nothing to land"`
			Fail     bool   `json:"fail,omitempty" jsonschema:"give it up for now"`
		}) (any, error) {
			return c.Work.Close(ctx, c.Caller, in.ID, tasks.Closing{Reason: in.Reason, NoChange: in.NoChange, Fail: in.Fail})
		})
}
