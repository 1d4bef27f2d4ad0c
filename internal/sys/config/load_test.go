package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
)

// saved returns the path of the configuration of a project called shop.
func saved(t testing.TB, text string) string {
	path := filepath.Join(t.TempDir(), "shop", ".overstory", "config.yaml")
	testkit.Must(t, safefile.Write(path, []byte(text), 0o644))
	return path
}

func load(t *testing.T, path string) config.Config {
	t.Helper()
	c, err := config.Load(path)
	testkit.Must(t, err)
	return c
}

const sample = `# Café
project:
  qualityGates:
    - go test ./...
    - name: Lint
      command: go vet ./...
agents:
  timeLimit: 1h 30m
  yolo: yes
merge:
  sharedFiles: ./docs/, {a,b}.txt
  regenerate:
    "**/*.lock": make lock
prices:
  gpt-5.1: {input: 1.25, output: $10}
guards:
  deny:
    - command: git push
      roles: builder, scout
runtime:
  capabilities:
    scout: codex
  codex:
    path: /opt/codex
    args: --search -q
`

func TestLoad(t *testing.T) {
	want := config.Default()
	want.Project.Name = "shop"
	want.Project.QualityGates = []config.QualityGate{{Command: "go test ./..."}, {Name: "Lint", Command: "go vet ./..."}}
	want.Agents.TimeLimit, want.Agents.Yolo = 90*time.Minute, true
	want.Merge.SharedFiles, want.Merge.Regenerate = []string{"docs", "{a,b}.txt"}, map[string]string{"**/*.lock": "make lock"}
	want.Prices = map[string]config.Price{"gpt-5.1": {Input: 1.25, Output: 10}}
	want.Guards.Deny = []config.DenyRule{{Command: "git push", Roles: []string{"builder", "scout"}}}
	want.Runtime.Capabilities = map[string]string{"scout": "codex"}
	want.Runtime.Named = map[string]config.NamedRuntime{"codex": {Path: "/opt/codex", Args: []string{"--search", "-q"}}}

	editors := testkit.Editors()
	editors["tabs"] = func(text string) []byte {
		return []byte(strings.NewReplacer("\n      ", "\n\t\t\t", "\n    ", "\n\t\t", "\n  ", "\n\t").Replace(text))
	}
	editors["document marks"] = func(text string) []byte { return []byte("---\n" + text + "---\n") }
	for editor, save := range editors {
		if got := load(t, saved(t, string(save(sample)))); !reflect.DeepEqual(got, want) {
			t.Errorf("%s:\ngot  %+v\nwant %+v", editor, got, want)
		}
	}
}

func TestDefaults(t *testing.T) {
	for _, path := range []string{"/nowhere/shop/.overstory/config.yaml", saved(t, ""), saved(t, "# nothing\nmodels:\nrun:\n  parallel:\n")} {
		c := load(t, path)
		if c.Project.Name != "shop" || c.Gate() != nil || c.Run.Parallel != 4 || c.Watchdog.Silence != 15*time.Minute || !c.Merge.AIResolveEnabled {
			t.Errorf("%s: got %+v", path, c)
		}
		if shared := c.Merge.SharedFiles.Inside([]string{"go.sum", "web/app/package.json", "main.go"}); len(shared) != 2 {
			t.Errorf("the shared files are %v", shared)
		}
	}
}

func TestLocalFileOverridesKeyByKey(t *testing.T) {
	path := saved(t, sample)
	testkit.Must(t, os.WriteFile(config.LocalPath(path), []byte("project:\n  qualityGates: [make]\nruntime:\n  codex:\n    path: /mine\n"), 0o644))
	c := load(t, path)
	if codex := c.Runtime.Named["codex"]; codex.Path != "/mine" || len(codex.Args) != 2 || !slices.Equal(c.Gate(), []string{"make"}) || !c.Agents.Yolo {
		t.Errorf("got %+v", c)
	}
}

func TestErrorsNameFileLineAndKey(t *testing.T) {
	for text, want := range map[string]string{
		"\nagents:\n  maxConcurent: 3":              ":3: unknown key agents.maxConcurent; did you mean agents.maxConcurrent?",
		"project:\n  gates: [make]":                 ":2: unknown key project.gates; did you mean project.qualityGates?",
		"parallel: 3":                               ":1: unknown key parallel; did you mean run.parallel?",
		"run.parallel: 3":                           ":1: unknown key run.parallel; in the file, write each part",
		"runtime:\n  defauld: codex":                ":2: unknown key runtime.defauld; did you mean runtime.default?",
		"runtime:\n  codex:\n    colour: red":       ":3: unknown key runtime.codex.colour; the keys here are path, args, command",
		"run:\n  parallel: 0":                       `:2: run.parallel must be a whole number of 1 or more, not "0"`,
		"watchdog:\n  silence: 15":                  ":2: watchdog.silence must be a duration",
		"budget:\n  maxUsd: 1,5":                    ":2: budget.maxUsd must be a number",
		"merge:\n  auto: maybe":                     ":2: merge.auto must be true or false",
		"merge:\n  strategy: rebase":                ":2: merge.strategy must be one of merge, squash",
		"merge:\n  message: '{{.Titel}}'":           ":2: merge.message cannot be used: in its line 1, there is no field .Titel; write it in quotes",
		"merge:\n  message: {{.Title}}":             ":2: merge.message cannot be used: it must be one text; write it in quotes",
		"merge:\n  sharedFiles: [../x]":             `:2: merge.sharedFiles: "../x" is outside`,
		"worktrees:\n  setup: [a, b]":               ":2: worktrees.setup must be one value, not a list",
		"run: 3":                                    ":1: run must be a section",
		"- a":                                       ":1: the file must be a section",
		"run:\n  parallel: 2\nrun:\n  parallel: 3":  ":3: run is set twice; join it with the one on line 1",
		"project:\n  qualityGates:\n    - name: x":  ":3: each item of project.qualityGates needs a command",
		"project:\n  qualityGates:\n    - ' '":      ":3: each item of project.qualityGates needs a command",
		"guards:\n  deny:\n    - reason: no":        ":3: each item of guards.deny needs a command or a path",
		"run:\n  parallel: 2\n---\nrun:\n  x: 3":    ":3: not valid YAML: a second document",
		"merge:\n  sharedFiles:\n    - **/go.sum\n": ":3: not valid YAML",
	} {
		path := saved(t, text)
		if _, err := config.Load(path); fault.CodeOf(err) != fault.Invalid || !strings.HasPrefix(err.Error(), path+want) {
			t.Errorf("%q:\ngot  %v\nwant %s", text, err, want)
		}
	}
}

func TestFilesOfTheTypeScriptToolLoad(t *testing.T) {
	c := load(t, saved(t, `
project: {root: /old/place, defaultProfile: fast}
agents: {staggerDelayMs: 2000, maxDepth: 3}
seeds: {enabled: false}
watchdog: {tier1Enabled: true, tier1IntervalMs: 5}
coordinator: {exitTriggers: {allAgentsDone: true}}
logging: {verbose: true}
runtime: {printCommand: claude, pi: {provider: anthropic, modelMap: {opus: a/b}}}
`))
	if c.Agents.MaxDepth != 3 || c.TaskTracker != (config.TaskTracker{Backend: "seeds"}) {
		t.Errorf("got %+v", c)
	}
	for _, version := range []string{"0.6.1", "0.11.0"} {
		t.Run(version, func(t *testing.T) {
			c := load(t, testkit.Reference(t, "overstory-"+version+"/config.yaml"))
			if c.Project.Name != "project" || len(c.Gate()) != 3 || c.Providers["anthropic"].Type != "native" {
				t.Errorf("got %+v", c)
			}
		})
	}
}

func TestGet(t *testing.T) {
	path := saved(t, sample)
	for key, want := range map[string][2]string{
		"run.parallel":               {"4", "4"},
		"watchdog.silence":           {"15m", `"15m"`},
		"agents.timeLimit":           {"1h30m", `"1h30m"`},
		"prices.gpt-5.1.input":       {"1.25", "1.25"},
		"merge.regenerate.**/*.lock": {"make lock", `"make lock"`},
		"runtime.codex.args":         {"--search\n-q", `["--search","-q"]`},
		"runtime.pi.path":            {"", `""`},
		"worktrees.copy":             {"", "[]"},
		"run":                        {"commitTicks: false\nparallel: 4", `{"commitTicks":false,"parallel":4}`},
		"project.qualityGates":       {"- go test ./...\n- command: go vet ./...\n  name: Lint", `["go test ./...",{"command":"go vet ./...","name":"Lint"}]`},
	} {
		value, err := config.Get(path, key)
		testkit.Must(t, err)
		if data, _ := json.Marshal(value); value.String() != want[0] || string(data) != want[1] {
			t.Errorf("%s: got %q and %s, want %q", key, value, data, want)
		}
	}
	all, err := config.Get(path, "")
	testkit.Must(t, err)
	if again, err := config.Get(saved(t, all.String()), ""); err != nil || again.String() != all.String() {
		t.Errorf("all settings, as printed, load as %v (%v)", again, err)
	}
}

func TestTheManualListsEveryKeyWithItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/configuration.md")
	testkit.Must(t, err)
	var listed []string
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+\\.[\\w.]+)` \\| (?:`(.*?)` \\|)?").FindAllStringSubmatch(string(manual), -1) {
		key, shown := row[1], row[2]
		listed = append(listed, key)
		if value, err := config.Get("/nowhere/config.yaml", key); err != nil || shown != "" && value.String() != shown {
			t.Errorf("the manual says that %s is %q, but it is %v (%v)", key, shown, value, err)
		}
	}
	for _, key := range config.Keys() {
		if !slices.Contains(listed, key) {
			t.Errorf("docs/configuration.md has no row for %s", key)
		}
	}
}

func BenchmarkLoad(b *testing.B) {
	path := saved(b, sample)
	for b.Loop() {
		_, err := config.Load(path)
		testkit.Must(b, err)
	}
}
