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

// The models that the CLIs ask for unless they are told another.
const (
	ClaudeModel = "claude-sonnet-4-5" // also OpenCode's
	PiModel     = "claude-opus-4-7"
	CodexModel  = "scripted-model"
	GeminiModel = "gemini-2.5-flash"
)

// NewHome installs the named CLIs and points them at server.
func NewHome(t testing.TB, server *model.Server, names ...string) Home {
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
		s := setups(server.URL)[name]
		env = env.With(s.env...)
		testkit.Must(t, safefile.Write(filepath.Join(dir, s.file), []byte(s.content), 0o600))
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

// setup is what makes one CLI start offline, without a login.
type setup struct {
	env           []string
	file, content string
}

func setups(url string) map[string]setup {
	const key = "made-up-key"
	return map[string]setup{
		"claude": {
			env: []string{
				"ANTHROPIC_BASE_URL=" + url, "ANTHROPIC_AUTH_TOKEN=" + key, "ANTHROPIC_MODEL=" + ClaudeModel,
				"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1", "DISABLE_TELEMETRY=1", "DISABLE_AUTOUPDATER=1",
				"CLAUDE_CODE_MAX_RETRIES=0",
			},
			file: ".claude.json", content: `{"hasCompletedOnboarding": true}`,
		},
		"codex": {
			env:  []string{"SCRIPTED_KEY=" + key},
			file: ".codex/config.toml", content: fmt.Sprintf(codexConfig, CodexModel, url),
		},
		"pi": {
			env:  []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"},
			file: ".pi/agent/models.json", content: fmt.Sprintf(piModels, url, key, ClaudeModel),
		},
		"opencode": {
			env:  []string{"OPENCODE_DISABLE_MODELS_FETCH=1", "OPENCODE_DISABLE_AUTOUPDATE=1", "npm_config_offline=true"},
			file: ".config/opencode/opencode.json", content: fmt.Sprintf(openCodeConfig, ClaudeModel, url, key),
		},
		"gemini": {
			env:  []string{"GEMINI_API_KEY=" + key, "GOOGLE_GEMINI_BASE_URL=" + url, "GEMINI_MODEL=" + GeminiModel},
			file: ".gemini/settings.json", content: geminiSettings,
		},
	}
}

const codexConfig = `model = %q
model_provider = "scripted"
check_for_update_on_startup = false

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false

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
