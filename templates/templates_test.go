package templates_test

import (
	"reflect"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/overstory-go/overstory/templates"
)

func TestRoles(t *testing.T) {
	type powers struct {
		Writes     string
		Spawns     []string
		Persistent bool
	}
	workers, none := []string{"scout", "builder", "reviewer", "merger"}, []string{}
	want := map[string]powers{
		"coordinator": {"specs", templates.Roles()[1:], true},
		"supervisor":  {"specs", workers, true},
		"lead":        {"specs", workers, false},
		"scout":       {"nothing", none, false},
		"builder":     {"files", none, false},
		"reviewer":    {"nothing", none, false},
		"merger":      {"files", none, false},
		"monitor":     {"nothing", none, true},
	}
	got := map[string]powers{}
	for _, name := range templates.Roles() {
		definition, _ := templates.Role(name)
		front, body, _ := strings.Cut(strings.TrimPrefix(definition, "---\n"), "---\n")
		var p powers
		if err := yaml.Unmarshal([]byte(front), &p); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		got[name] = p
		if len(definition) > 5000 {
			t.Errorf("%s has %d bytes, which every call to the model pays for", name, len(definition))
		}
		if prompt := templates.Prompt(body, templates.Vars{}); strings.Contains(prompt, "{{") || strings.Contains(prompt, "mulch") {
			t.Errorf("%s keeps a placeholder or mentions mulch:\n%s", name, prompt)
		}
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, name := range []string{"", "architect", "../roles/builder"} {
		if _, ok := templates.Role(name); ok {
			t.Errorf("%q is a role", name)
		}
	}
}

func TestPrompt(t *testing.T) {
	const tracker = "{{TRACKER_CLI}} show, {{TRACKER_CREATE}} T, in {{TRACKER_NAME}}"
	const block = "a\n{{#MULCH}}\nb\n{{/MULCH}}\nc"
	for _, c := range []struct {
		body string
		vars templates.Vars
		want string
	}{
		{tracker, templates.Vars{}, "overstory task show, overstory task create T, in the board"},
		{tracker, templates.Vars{TrackerCLI: "bd", TrackerName: "beads"}, "bd show, bd create T, in beads"},
		{tracker, templates.Vars{TrackerCLI: "sd", TrackerCreate: "sd create --title"}, "sd show, sd create --title T, in sd"},
		{"{{TASK}} {{PARENT}} {{TARGET}}", templates.Vars{Task: "t-1", Target: "main"}, "t-1 orchestrator main"},
		{"{{#TEAM}}close{{/TEAM}}{{#QUEUE}}leave{{/QUEUE}}", templates.Vars{}, "close"},
		{"{{#TEAM}}close{{/TEAM}}{{#QUEUE}}leave{{/QUEUE}}", templates.Vars{Queue: true}, "leave"},
		{block, templates.Vars{}, "a\nc"},
		{block, templates.Vars{Mulch: true}, "a\nb\nc"},
		{strings.ReplaceAll(block, "\n", "\r\n"), templates.Vars{Mulch: true}, "a\r\nb\r\nc"},
		{"a{{#MULCH}} b{{/MULCH}}\nc{{#MULCH}} d{{/MULCH}}", templates.Vars{}, "a\nc"},
		{"{{#MULCH}}\nnever closed", templates.Vars{}, "{{#MULCH}}\nnever closed"},
		{"${{ secrets.X }} {{.Name}} {{OTHER}} {{", templates.Vars{}, "${{ secrets.X }} {{.Name}} {{OTHER}} {{"},
	} {
		if got := templates.Prompt(c.body, c.vars); got != c.want {
			t.Errorf("Prompt(%q, %+v) = %q, want %q", c.body, c.vars, got, c.want)
		}
	}
}

func TestOverlayCarriesTextsByteForByte(t *testing.T) {
	text := func(label string) string {
		return "  " + label + strings.Repeat(" \"$HOME\" 'it' `x` {{TRACKER_CLI}} <b>&%s\\\r\n\xff\t", 3000) + "\n\n"
	}
	a := templates.Assignment{Description: text("one"), Context: text("two"), Previous: text("three"), Expertise: text("four")}
	overlay := templates.Overlay(a)
	for _, want := range []string{a.Description, a.Context, a.Previous, a.Expertise} {
		if !strings.Contains(overlay, want) {
			t.Errorf("the text %.8q was changed", want)
		}
	}
}

func TestOverlayOfAReadOnlyRoleAsksForNoCommit(t *testing.T) {
	overlay := templates.Overlay(templates.Assignment{TaskID: "t-1", ReadOnly: true, Files: []string{"a.go"}, Shared: []string{"go.mod"}})
	for _, unwanted := range []string{"Commit", "may change", "go.mod", "Checks", "Parent", "Depth"} {
		if strings.Contains(overlay, unwanted) {
			t.Errorf("it mentions %q:\n%s", unwanted, overlay)
		}
	}
}
