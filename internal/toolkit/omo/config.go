// Package omo reads omo.jsonc, the configuration of what happens inside an
// agent's session. Loading never fails: a file that cannot be used is reported
// and the others still apply. A project's files, which come with any clone,
// can neither name a program to run nor turn telemetry on.
package omo

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Config is the merged view of the chain for one harness and profile.
type Config struct {
	Disabled   []string            `json:"disabled_components"`
	Categories map[string]Category `json:"categories"`
	Agents     map[string]Agent    `json:"agents"`
	Teams      map[string]Team     `json:"teams"`
	Models     map[string]Model    `json:"models"`
	Task       Task                `json:"task"`
	LSP        LSP                 `json:"lsp"`
	Telemetry  Telemetry           `json:"telemetry"`
	Fallback   Fallback            `json:"fallback_architect"`

	// Unused are the keys that were read and have no effect.
	Unused []string `json:"-"`
}

// Category is a kind of work to delegate.
type Category struct {
	Description    string          `json:"description"`
	Model          Model           `json:"model"`
	FallbackModels Models          `json:"fallback_models"`
	PromptAppend   string          `json:"prompt_append"`
	Reasoning      string          `json:"reasoningEffort"`
	Tools          map[string]bool `json:"tools"`
	Runtime        string          `json:"runtime"`
	Disable        bool            `json:"disable"`
}

// Agent is a named subagent.
type Agent struct {
	Description string          `json:"description"`
	Prompt      string          `json:"prompt"`
	Model       Model           `json:"model"`
	Models      Models          `json:"models"`
	Tools       map[string]bool `json:"tools"`
	Runtime     string          `json:"runtime"`
	Background  bool            `json:"background"`
	Disable     bool            `json:"disable"`
	Reasoning   string          `json:"reasoningEffort"`
	Mode        string          `json:"execution_mode"`
	MaxDepth    *int            `json:"max_depth"`
	Subagents   []string        `json:"allowed_subagents"`
}

// The modes of execution. A task that only reads works in its caller's checkout, or in
// a worktree of its own.
const inProcess, process = "in-process", "process"

// Team is a set of agents that start together.
type Team struct {
	Name    string   `json:"name,omitempty"`
	Lead    string   `json:"leadAgentId,omitempty"` // ignored: the session that creates a team leads it
	Members []Member `json:"members"`
}

// Member is one agent of a team.
type Member struct {
	Name     string `json:"name"`
	Kind     string `json:"kind,omitempty"`
	Category string `json:"category,omitempty"`
	Subagent string `json:"subagent_type,omitempty"`
	Prompt   string `json:"prompt,omitempty"`
}

// Task limits delegation.
type Task struct {
	Concurrency         int            `json:"default_concurrency"`
	ProviderConcurrency map[string]int `json:"provider_concurrency"`
	ModelConcurrency    map[string]int `json:"model_concurrency"`
	Mode                string         `json:"default_execution_mode"`
	MaxDepth            int            `json:"max_depth"`
	TTLMs               int            `json:"ttl_ms"` // how long a task is remembered once it is over; 0 is for good

	Wait struct {
		MinMs     int `json:"min_ms"`
		DefaultMs int `json:"default_ms"`
		MaxMs     int `json:"max_ms"`
	} `json:"wait"`
	Team struct {
		MaxMembers  int     `json:"max_members"`
		MaxParallel int     `json:"max_parallel_members"`   // in a turn at once; 0 is no limit
		MaxMinutes  float64 `json:"max_wall_clock_minutes"` // 0 is no limit
	} `json:"team"`
}

// Pool returns the key that limits how many tasks run at once on a model, and its
// value, which is 0 for no limit. Models with the same key share the limit.
func (t Task) Pool(model string) (key string, limit int) {
	if limit, ok := t.ModelConcurrency[model]; ok {
		return "task.model_concurrency." + model, limit
	}
	provider, _, _ := strings.Cut(model, "/")
	if limit, ok := t.ProviderConcurrency[provider]; ok {
		return "task.provider_concurrency." + provider, limit
	}
	return "task.default_concurrency", t.Concurrency
}

// WaitFor returns how long to wait for a task when ms were asked for.
func (t Task) WaitFor(ms int) time.Duration {
	return time.Duration(min(max(cmp.Or(ms, t.Wait.DefaultMs), t.Wait.MinMs), t.Wait.MaxMs)) * time.Millisecond
}

// LSP adds language servers, and has them check each edit.
type LSP struct {
	AfterEdit bool              `json:"post_edit_diagnostics"`
	IdleMs    int               `json:"idle_ms"` // how long a server stays without a question
	Servers   map[string]Server `json:"servers"`
}

// Server is a language server.
type Server struct {
	Command    []string       `json:"command"`
	Extensions []string       `json:"extensions"`
	Options    map[string]any `json:"initialization"`
	Disable    bool           `json:"disable"`
}

// Telemetry sends nothing unless both fields are set.
type Telemetry struct {
	Enabled  bool   `json:"enabled"`
	Endpoint string `json:"endpoint"`
}

// Fallback names the only model whose loss calls for the architect. Without one, any does.
type Fallback struct {
	Model Model `json:"model"`
}

// Model is a model's id or its name in the catalog, written as a string or as
// an object with a "model".
type Model string

// UnmarshalJSON implements json.Unmarshaler.
func (m *Model) UnmarshalJSON(data []byte) error {
	if data[0] != '{' {
		return json.Unmarshal(data, (*string)(m))
	}
	return json.Unmarshal(data, &struct{ Model *Model }{m})
}

// Models is a list of models, or just one.
type Models []Model

// UnmarshalJSON implements json.Unmarshaler.
func (m *Models) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]Model)(m))
}

// Resolve returns the id of the first of the models that is set.
func (c Config) Resolve(model Model, others ...Model) string {
	model = cmp.Or(model, cmp.Or(others...))
	return string(cmp.Or(c.Models[string(model)], model))
}

// Enabled reports whether a component runs.
func (c Config) Enabled(component string) bool {
	return !slices.Contains(c.Disabled, component) && !slices.Contains(c.Disabled, "all")
}
