package omo

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/reasoning"
)

// Persona is who a task is given to: a category or a subagent, with the user's
// fields laid over the built-in ones.
type Persona struct {
	Name, Description, Prompt string
	Model, Runtime, Reasoning string
	Tools                     Tools
	Background                bool

	// Reach is what it may hand on in turn.
	Reach Reach

	ReadOnly bool
	InPlace  bool // it reads in its caller's checkout, and has no worktree
	Subagent bool // and not a category
	Curated  bool // a built-in subagent, which answers once and joins no team
	Gated    bool // it is there only while a plan is being made
}

// Reach says whom a delegate may give tasks to.
type Reach struct {
	MaxDepth  int      // of those tasks, where a session's own are at 1
	Subagents []string // these at any depth
}

// Allows reports whether a delegate at depth may give a task to p.
func (r Reach) Allows(depth int, p Persona) bool {
	return depth < r.MaxDepth || p.Subagent && slices.Contains(r.Subagents, p.Name)
}

// AllowsAny reports whether there is anyone whom Allows.
func (r Reach) AllowsAny(depth int) bool { return depth < r.MaxDepth || len(r.Subagents) > 0 }

// Tools says which tools may be used. "*" stands for those not named.
type Tools map[string]bool

// Allow takes a tool by Claude Code's name, or by the one that we offer it under.
func (t Tools) Allow(tool string) bool {
	name := strings.ToLower(strings.TrimPrefix(tool, "mcp__overstory__"))
	name = cmp.Or(map[string]string{"glob": "find", "multiedit": "edit", "notebookedit": "edit"}[name], name)
	for _, key := range []string{name, "*"} {
		if allowed, ok := t[key]; ok {
			return allowed
		}
	}
	return true
}

func curated(description, prompt string, gated bool) Persona {
	tools := Tools{"*": false}
	// Claude Code loads the description of an MCP tool with toolsearch.
	for name := range strings.FieldsSeq("read find grep fetch github toolsearch lsp_diagnostics lsp_symbols lsp_goto_definition lsp_find_references") {
		tools[name] = true
	}
	return Persona{Description: description, Prompt: prompt, Tools: tools, ReadOnly: true, Curated: true, Gated: gated}
}

func (c Config) subagents() map[string]Persona {
	all := map[string]Persona{
		"explore": curated("finds things in this repository",
			"Search this repository in several ways before you conclude. Give the answer, then each file and line that supports it.", false),
		"librarian": curated("looks things up in other code and documents",
			"Find the answer in the source or documentation of the version that this project uses. Quote what you rely on, with its address.", false),
		"metis": curated("finds what a draft plan overlooks",
			"Compare the plan with the request and the code. List unstated assumptions, missing work, needless work and open questions, the costliest first.", true),
		"momus": curated("judges whether a plan can be carried out",
			"Check that each task names files that exist, can be started without a question, and has a check. Answer OKAY, or REJECT with at most three things that would block the work.", true),
	}
	for name, a := range c.Agents {
		p := all[name]
		p.Description, p.Prompt, p.Background = cmp.Or(a.Description, p.Description), cmp.Or(a.Prompt, p.Prompt), a.Background
		if p.Curated && (a.MaxDepth != nil || a.Subagents != nil) {
			maps.Copy(p.Tools, Tools{"task": true, "task_output": true, "task_cancel": true})
		}
		all[name] = p.with(c.Resolve(a.Model, a.Models...), a.Runtime, a.Reasoning, a.Tools)
		if a.Disable {
			delete(all, name)
		}
	}
	for name, p := range all {
		a := c.Agents[name]
		p.Subagent, p.Reach = true, Reach{*cmp.Or(a.MaxDepth, &c.Task.MaxDepth), a.Subagents}
		p.InPlace = p.ReadOnly && (p.Curated || cmp.Or(a.Mode, c.Task.Mode) != process)
		all[name] = p
	}
	return all
}

func (c Config) categories() map[string]Persona {
	all := map[string]Persona{
		"quick":  {Description: "makes a small, well-defined change"},
		"deep":   {Description: "makes a change that needs study first", Prompt: "Understand the code and its tests before you change anything."},
		"review": {Description: "reads and judges, changing nothing", ReadOnly: true},
	}
	for name, category := range c.Categories {
		p := all[name]
		p.Description, p.Prompt = cmp.Or(category.Description, p.Description), strings.TrimSpace(p.Prompt+"\n\n"+category.PromptAppend)
		p.ReadOnly = p.ReadOnly || name == "architect"
		all[name] = p.with(c.Resolve(category.Model, category.FallbackModels...), category.Runtime, category.Reasoning, category.Tools)
		if category.Disable {
			delete(all, name)
		}
	}
	for name, p := range all {
		p.Reach, p.InPlace = Reach{MaxDepth: c.Task.MaxDepth}, p.ReadOnly && c.Task.Mode != process
		all[name] = p
	}
	return all
}

func (p Persona) with(model, runtime, effort string, tools map[string]bool) Persona {
	p.Model, p.Runtime = model, runtime
	if reasoning.IsLevel(effort) {
		p.Reasoning = effort
	}
	if p.Tools == nil {
		p.Tools = Tools{}
	}
	for name, allowed := range tools {
		p.Tools[strings.ToLower(name)] = allowed
	}
	p.ReadOnly = p.ReadOnly || !p.Tools.Allow("write") && !p.Tools.Allow("edit")
	return p
}

// Persona returns a category or a subagent. Exactly one must be named.
func (c Config) Persona(category, subagent string) (Persona, error) {
	if (category == "") == (subagent == "") {
		return Persona{}, fault.New(fault.Invalid, "give exactly one of category and subagent_type")
	}
	if c.Task.MaxDepth < 1 {
		return Persona{}, fault.New(fault.Forbidden, "task.max_depth in omo.jsonc is %d, so no task can be handed on", c.Task.MaxDepth).Hint("do it yourself")
	}
	kind, name, all := "category", category, c.categories()
	if subagent != "" {
		kind, name, all = "subagent_type", subagent, c.subagents()
	}
	p, ok := all[name]
	if !ok {
		return p, fault.New(fault.NotFound, "there is no %s %q", kind, name).Hint("use one of: %s", strings.Join(slices.Sorted(maps.Keys(all)), ", "))
	}
	p.Name = name
	return p, nil
}

// Menu lists the personas, for a model to choose from.
func (c Config) Menu() string {
	list := func(all map[string]Persona) (text string) {
		for _, name := range slices.Sorted(maps.Keys(all)) {
			text += fmt.Sprintf("\n- %s %s", name, all[name].Description)
		}
		return text
	}
	return "category:" + list(c.categories()) + "\nsubagent_type:" + list(c.subagents())
}
