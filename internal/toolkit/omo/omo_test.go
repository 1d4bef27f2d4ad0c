package omo_test

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// home returns a home folder, and a session in its app/sub.
func home(t *testing.T) (testkit.Repo, omo.Source) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.Must(t, err)
	h := testkit.Repo{T: t, Dir: filepath.Join(dir, "home")}
	h.Write("app/sub/file", "")
	return h, omo.Source{Dir: filepath.Join(h.Dir, "app/sub"), Env: []string{"HOME=" + h.Dir}, Harness: "pi"}
}

func TestNearerFilesWin(t *testing.T) {
	h, source := home(t)
	h.Write("../.omo/omo.jsonc", `{"categories": {"above-home": {}}}`)
	h.Write(".omo/omo.jsonc", `{
		// mine
		"models": {"big": {"model": "vendor/big-1"}},
		"categories": {"deep": {"model": "small", "description": "kept"}, "__proto__": {}},
		"disabled_components": ["lsp"], "codegraph": {"enabled": 3},
	}`)
	h.Write(".omo/omo.json", `{"categories": {"shadowed": {}}}`)
	h.Write("app/.omo/omo.json", `{"categories": {"deep": {"model": "big"}}, "disabled_components": ["task"]}`)
	h.Write("elsewhere/omo.jsonc", `{"categories": {"linked": {}}}`)
	testkit.Must(t, os.Symlink(filepath.Join(h.Dir, "elsewhere"), filepath.Join(source.Dir, ".omo")))
	source.Env = source.Env.With("OVERSTORY_DISABLE=ultrawork")

	c, problems := source.Load()
	deep := c.Categories["deep"]
	if problems != nil || len(c.Categories) != 1 || deep.Description != "kept" || c.Resolve(deep.Model) != "vendor/big-1" {
		t.Errorf("categories %+v, problems %q", c.Categories, problems)
	}
	if !c.Enabled("lsp") || c.Enabled("task") || c.Enabled("ultrawork") {
		t.Errorf("disabled: %v", c.Disabled)
	}
	if c.Task.WaitFor(0) != time.Minute || c.Task.WaitFor(1) != 5*time.Second || c.Task.WaitFor(1e9) != 10*time.Minute {
		t.Errorf("waits: %+v", c.Task.Wait)
	}
}

func TestSectionsAndProfiles(t *testing.T) {
	h, source := home(t)
	h.Write(".omo/omo.jsonc", `{
		"task": {"team": {"max_members": 1}}, "[senpi]": {"task": {"team": {"max_members": 2}}},
		"profiles": {"a": {"task": {"team": {"max_members": 3}}}, "b": {"task": {"team": {"max_members": 3}}, "[senpi]": {"task": {"team": {"max_members": 4}}}}}}`)
	for _, c := range []struct {
		harness, env      string
		members, problems int
	}{
		{"claude", "", 1, 0}, {"pi", "", 2, 0}, {"pi", "OCX_PROFILE=a", 3, 0},
		{"pi", "OCX_PROFILE=a OMO_PROFILE=b", 4, 0}, {"codex", "OMO_PROFILE=b", 3, 0}, {"pi", "OMO_PROFILE=typo", 2, 1},
	} {
		config, problems := omo.Source{Dir: source.Dir, Env: source.Env.With(strings.Fields(c.env)...), Harness: c.harness}.Load()
		if config.Task.Team.MaxMembers != c.members || len(problems) != c.problems {
			t.Errorf("%+v: %d members, problems %q", c, config.Task.Team.MaxMembers, problems)
		}
	}
}

func TestAFileThatCannotBeUsedIsReportedAndSkipped(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"task\": }": "line 2",
		`{"task": {"team": {"max_members": 9}}, "profiles": {"x": {"agents": {"a": {"disable": "yes"}}}}}`: "agents.disable cannot be of type string",
		`{"[senpi]": {"telemetry": {"enabled": true}, "lsp": {"servers": {"x": {}}}}}`:                     "count only in ~/.omo",
	} {
		h, source := home(t)
		h.Write(".omo/omo.jsonc", `{"task": {"team": {"max_members": 2}}}`)
		h.Write("app/.omo/omo.jsonc", text)
		c, problems := source.Load()
		if c.Task.Team.MaxMembers != 2 || c.Telemetry.Enabled || len(c.LSP.Servers) > 0 ||
			len(problems) != 1 || !strings.Contains(problems[0], "app/.omo/omo.jsonc") || !strings.Contains(problems[0], want) {
			t.Errorf("%s: %+v, %q", text, c, problems)
		}
	}
}

func TestMigrationRunsOnceAndOverwritesNothing(t *testing.T) {
	h, source := home(t)
	const mine = "{\n  // mine\n  \"categories\": {\"deep\": {\"model\": \"new\"}}\n}\n"
	h.Write(".omo/omo.jsonc", mine)
	h.Write(".omo/config.jsonc", `{"[senpi]": {"task": {"team": {"max_members": 3}}}}`)
	h.Write(".config/opencode/oh-my-opencode.json", `{"categories": {"deep": {"model": "old", "description": "d"}}, "lsp": 1}`)
	h.Write("app/.opencode/oh-my-openagent.jsonc", `{"agents": {"explore": {"disable": true}}}`)

	var racers sync.WaitGroup
	reports := make(chan string, 64)
	for range 8 {
		racers.Go(func() {
			for _, line := range source.Migrate(t.Context()) {
				reports <- line
			}
		})
	}
	racers.Wait()
	c, problems := source.Load()
	if deep := c.Categories["deep"]; len(reports) != 3 || problems != nil ||
		deep.Model != "new" || deep.Description != "d" || c.Task.Team.MaxMembers != 3 || !c.Agents["explore"].Disable {
		t.Errorf("%d reports, %+v, %q", len(reports), c, problems)
	}
	if text := h.Read(".omo/omo.jsonc"); !strings.Contains(text, "// mine") || !strings.Contains(text, `"[opencode]"`) {
		t.Errorf("omo.jsonc is now:\n%s", text)
	}
	if h.Read(".omo/omo.jsonc.before-2026-07-codex-config-jsonc") != mine {
		t.Error("the backup differs")
	}
}

func TestAnInterruptedMigrationIsFinished(t *testing.T) {
	for _, left := range []string{`{}`, `{"task": {"team": {"max_members": 3}}, "_migrations": ["2026-07-codex-config-jsonc"]}`} {
		h, source := home(t)
		h.Write(".omo/config.jsonc", `{"task": {"team": {"max_members": 3}}}`)
		h.Write(".omo/.migration-2026-07-codex-config-jsonc.json", `{}`)
		h.Write(".omo/omo.jsonc", left)
		first, second := source.Migrate(t.Context()), source.Migrate(t.Context())
		if c, _ := source.Load(); len(first) != 1 || second != nil || c.Task.Team.MaxMembers != 3 {
			t.Errorf("from %s: reported %q, then %q", left, first, second)
		}
	}
}

func TestPersonas(t *testing.T) {
	h, source := home(t)
	h.Write(".omo/omo.jsonc", `{
		"agents": {"explore": {"models": ["fast"], "tools": {"fetch": false}}, "momus": {"disable": true}, "mine": {"prompt": "p"}},
		"categories": {"quick": {"prompt_append": "Be brief."}, "architect": {"model": "big"}}}`)
	c, _ := source.Load()
	explore, err := c.Persona("", "explore")
	testkit.Must(t, err)
	if explore.Model != "fast" || explore.Prompt == "" || !explore.ReadOnly || !explore.Curated ||
		explore.Tools.Allow("mcp__overstory__fetch") || explore.Tools.Allow("Bash") || explore.Tools.Allow("lsp_rename") ||
		!explore.Tools.Allow("Glob") || !explore.Tools.Allow("mcp__overstory__lsp_symbols") {
		t.Errorf("explore: %+v", explore)
	}
	if librarian, _ := c.Persona("", "librarian"); !librarian.ReadOnly || !librarian.Curated || librarian.Gated ||
		!librarian.Tools.Allow("mcp__overstory__fetch") || librarian.Tools.Allow("Bash") || librarian.Tools.Allow("Write") {
		t.Errorf("librarian: %+v", librarian)
	}
	if quick, _ := c.Persona("quick", ""); quick.Prompt != "Be brief." || quick.ReadOnly || !quick.Tools.Allow("Bash") {
		t.Errorf("quick: %+v", quick)
	}
	if architect, _ := c.Persona("architect", ""); !architect.ReadOnly {
		t.Errorf("architect: %+v", architect)
	}
	for _, ask := range [][2]string{{"", "momus"}, {"nope", ""}, {"", ""}, {"quick", "explore"}} {
		if _, err := c.Persona(ask[0], ask[1]); err == nil {
			t.Errorf("%q was given", ask)
		}
	}
	if menu := c.Menu(); strings.Contains(menu, "momus") || !strings.Contains(menu, "mine") {
		t.Errorf("menu: %s", menu)
	}
}

func TestTheNarrowestLimitOnTasksApplies(t *testing.T) {
	task := omo.Task{Concurrency: 5, ProviderConcurrency: map[string]int{"acme": 2}, ModelConcurrency: map[string]int{"acme/big": 1}}
	for model, want := range map[string]int{"acme/big": 1, "acme/small": 2, "other/big": 5, "": 5} {
		if key, limit := task.Pool(model); limit != want {
			t.Errorf("%q: %s is %d, want %d", model, key, limit, want)
		}
	}
}
