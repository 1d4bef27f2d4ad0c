package omo_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

func loadText(t *testing.T, text string) omo.Config {
	t.Helper()
	home := testkit.Repo{T: t, Dir: t.TempDir()}
	home.Write(".omo/omo.jsonc", text)
	config, problems := omo.Source{Dir: home.Dir, Env: proc.Env{"HOME=" + home.Dir}, Harness: "claude"}.Load()
	if problems != nil {
		t.Fatal(problems)
	}
	return config
}

func TestKeysWithNoEffectAreNamed(t *testing.T) {
	config := loadText(t, `{
		"$schema": "x", "codegraph": {"on": true}, "[opencode]": {"theme": 1}, "profiles": {"other": {"colour": 1}}, "taks": {},
		"models": {"big": {"model": "m", "variant": "max"}},
		"categories": {"quick": {"model": "big", "temperature": 0, "reasoningEffort": "low", "fallback_models": ["b"], "tools": {"bash": false}}},
		"agents": {
			"explore": {"execution_mode": "process"}, "writer": {"execution_mode": "in-process", "max_depth": 2},
			"reader": {"execution_mode": "process", "tools": {"write": false, "edit": false}, "models": ["a"]}
		},
		"teams": {"t": {"leadAgentId": "a", "members": [{"name": "a", "colour": "red"}]}},
		"task": {"ttl_ms": 1, "team": {"max_parallel_members": 2}, "state_dir": "x"},
		"lsp": {"servers": {"s": {"initialization": {"any": {"thing": 1}}}}},
	}`)
	const want = "agents.explore.execution_mode agents.writer.execution_mode categories.quick.fallback_models categories.quick.temperature " +
		"models.big.variant taks task.state_dir teams.t.leadAgentId teams.t.members.colour"
	if got := strings.Join(config.Unused, " "); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestWhoReadsInPlaceAndWhoMayHandOn(t *testing.T) {
	const agents = `"agents": {"librarian": {"allowed_subagents": ["explore"]}, "reader": {"execution_mode": "in-process", "tools": {"write": false, "edit": false}}}`
	usual, apart := loadText(t, `{`+agents+`}`), loadText(t, `{"task": {"default_execution_mode": "process", "max_depth": 2}, `+agents+`}`)
	explore, _ := usual.Persona("", "explore")
	for _, c := range []struct {
		config             omo.Config
		category, subagent string
		inPlace, handsOn   bool
	}{
		{usual, "review", "", true, false}, {usual, "quick", "", false, false}, {usual, "", "explore", true, false}, {usual, "", "librarian", true, true},
		{apart, "review", "", false, true}, {apart, "", "explore", true, false}, {apart, "", "reader", true, true},
	} {
		p, err := c.config.Persona(c.category, c.subagent)
		if handsOn := p.Tools.Allow("task") && p.Reach.Allows(1, explore); err != nil || p.InPlace != c.inPlace || handsOn != c.handsOn {
			t.Errorf("%s%s: %+v, %v", c.category, c.subagent, p, err)
		}
	}
	if _, err := loadText(t, `{"task": {"max_depth": 0}}`).Persona("quick", ""); err == nil {
		t.Error("a task can be handed on at max_depth 0")
	}
}
