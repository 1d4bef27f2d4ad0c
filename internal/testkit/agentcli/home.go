package agentcli

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// Home is a user who has set up some CLIs, and trusts no repository yet.
type Home struct {
	Dir string
	Env proc.Env // the whole environment: add nothing of your own process's
}

// The models that the CLIs of NewHome ask for unless they are told another.
const (
	ClaudeModel = "claude-sonnet-4-5" // also OpenCode's
	PiModel     = "claude-opus-5-5"
	CodexModel  = "scripted-model"
	GeminiModel = "gemini-2.5-flash"
)

// NewHome installs the named CLIs and points them at server, with an API key.
// Claude Code and Codex do not retry there, so a failure is quick to show.
func NewHome(t testing.TB, server *model.Server, names ...string) Home {
	t.Helper()
	return newHome(t, setups(server.URL), names)
}

func newHome(t testing.TB, setups map[string]setup, names []string) Home {
	t.Helper()
	// Not t.TempDir: its path is too long for the sockets that the CLIs make, and
	// Codex wants its home outside the temporary folder.
	made, err := os.MkdirTemp(cache(t), "home")
	testkit.Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(made) })
	dir, err := filepath.EvalSymlinks(made)
	testkit.Must(t, err)

	bin := filepath.Join(dir, "bin")
	testkit.Must(t, os.Mkdir(bin, 0o755))
	env := proc.Env{
		"HOME=" + dir, "XDG_RUNTIME_DIR=" + dir, "PATH=" + bin + ":" + os.Getenv("PATH"),
		"SHELL=/bin/bash", "TERM=xterm-256color", "LANG=C.UTF-8", "DO_NOT_TRACK=1",
	}.With(testkit.Env...)

	for _, name := range names {
		testkit.Must(t, os.Symlink(Install(t, name), filepath.Join(bin, name)))
		s, ok := setups[name]
		if !ok {
			t.Fatalf("agentcli: this kind of home has no set-up for %s", name)
		}
		env = env.With(s.env...)
		for file, content := range s.files {
			testkit.Must(t, safefile.Write(filepath.Join(dir, file), []byte(content), 0o600))
		}
	}
	if slices.Contains(names, "pi") {
		testkit.Must(t, os.Symlink(Node(t), filepath.Join(bin, "node")))
	}
	// The rest of PATH may hold the person's own copies, which must never run.
	for _, name := range append(slices.Collect(maps.Keys(packages)), "senpi") {
		if !slices.Contains(names, name) {
			refusal := fmt.Sprintf("#!/bin/sh\necho 'this test did not install %s' >&2\nexit 127\n", name)
			testkit.Must(t, os.WriteFile(filepath.Join(bin, name), []byte(refusal), 0o755))
		}
	}
	return Home{Dir: dir, Env: env}
}

// setup is what makes one CLI start offline, with no dialog.
type setup struct {
	env   []string
	files files
}

// files is contents, by their paths in the home.
type files map[string]string

func setups(url string) map[string]setup {
	const key = "made-up-key"
	return map[string]setup{
		"claude": {
			env: []string{
				"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_AUTH_TOKEN=" + key, "ANTHROPIC_MODEL=" + ClaudeModel,
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
				"CLAUDE_CODE_MAX_RETRIES=0",
			},
			files: files{".claude.json": `{"hasCompletedOnboarding": true}`},
		},
		"codex": {
			env:   []string{"SCRIPTED_KEY=" + key},
			files: files{".codex/config.toml": fmt.Sprintf(codexConfig, CodexModel, url)},
		},
		"pi": {
			env:   []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
			files: files{".pi/agent/models.json": fmt.Sprintf(piModels, url, key, ClaudeModel)},
		},
		"opencode": {
			env:   []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "npm_config_offline=true"},
			files: files{".config/opencode/opencode.json": fmt.Sprintf(openCodeConfig, ClaudeModel, url, key)},
		},
		"gemini": {
			env:   []string{"GEMINI_API_KEY=" + key, "GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_MODEL=" + GeminiModel},
			files: files{".gemini/settings.json": geminiSettings},
		},
	}
}

// codexOffline keeps Codex from calling its maker. It ends the keys at the top of a file.
const codexOffline = `check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
`

const codexConfig = `model = %q
model_provider = "scripted"
` + codexOffline + `
[model_providers.scripted]
name = "scripted"
base_url = "%s/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"
request_max_retries = 0
stream_max_retries = 0
`

const piModels = `{"providers": {"anthropic": {
	"baseUrl": %q, "api": "anthropic-messages", "apiKey": %q, "models": [{"id": %q}]
}}}`

const openCodeConfig = `{
	"model": "anthropic/%s", "share": "disabled",
	"provider": {"anthropic": {"options": {"baseURL": "%s/v1", "apiKey": %q}}}
}`

const geminiSettings = `{
	"security": {"auth": {"selectedType": "gemini-api-key"}},
	"privacy": {"usageStatisticsEnabled": false},
	"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
}`
