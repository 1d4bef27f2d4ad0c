package install_test

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/install"
)

type home struct{ testkit.Repo }

func newHome(t *testing.T, files map[string]string) home {
	h := home{testkit.Repo{T: t, Dir: t.TempDir()}}
	for name, content := range files {
		h.Write(name, content)
	}
	return h
}

func (h home) target(name, exe string) install.Target {
	target, err := install.For(name, exe, proc.Env{"HOME=" + h.Dir, "SENPI_CODING_AGENT_DIR=" + h.Dir + "/moved"})
	testkit.Must(h.T, err)
	return target
}

func (h home) files() map[string]string {
	files := map[string]string{}
	testkit.Must(h.T, fs.WalkDir(os.DirFS(h.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = h.Read(name)
		}
		return err
	}))
	return files
}

func (h home) expect(installed bool) func(install.Report, error) {
	return func(report install.Report, err error) {
		h.T.Helper()
		if err != nil || report.Installed != installed {
			h.T.Fatalf("%+v, %v", report, err)
		}
	}
}

func TestUninstallingRestoresEveryByte(t *testing.T) {
	for _, before := range []map[string]string{
		{},
		{".claude/settings.json": "", ".codex/config.toml": ""},
		{".claude/settings.json": "{}", ".claude.json": `{"mcpServers":{},"n":1e3}`, ".codex/config.toml": `model = "m"`},
		{
			".claude/settings.json": "{\r\n\t\"hooks\": {\r\n\t\t\"Stop\": [{\"hooks\": [{\"command\": \"say done\"}]}\r\n\t\t]\r\n\t}\r\n}\r\n",
			".codex/config.toml":    "# mine\n[mcp_servers.other]\ncommand = \"x\"\n", "moved/skills/ultrawork/SKILL.md": "my own",
		},
	} {
		for _, name := range install.Runtimes() {
			h := newHome(t, before)
			h.expect(true)(h.target(name, "/old/overstory").Install(t.Context(), true))
			target := h.target(name, "/my tools/ov")
			h.expect(false)(target.Status())
			h.expect(true)(target.Install(t.Context(), false))
			installed := h.files()
			h.expect(true)(target.Install(t.Context(), false))
			if !maps.Equal(installed, h.files()) {
				t.Errorf("%s: installing again changed something", name)
			}
			for file, content := range installed {
				if strings.Contains(content, "/old/") {
					t.Errorf("%s still calls the old program", file)
				}
			}
			h.expect(false)(target.Uninstall(t.Context()))
			if after := h.files(); !maps.Equal(after, before) {
				t.Errorf("%s left %q\nof %q", name, after, before)
			}
		}
	}
}

func TestWhatThePersonChangesMeanwhileStays(t *testing.T) {
	h := newHome(t, map[string]string{".claude/settings.json": `{"theme": "dark"}`, ".claude/skills/ulw-plan/SKILL.md": "my own"})
	for _, name := range []string{"claude", "codex"} {
		h.expect(true)(h.target(name, "ov").Install(t.Context(), false))
	}
	h.Write(".claude/settings.json", strings.Replace(h.Read(".claude/settings.json"), "dark", "light", 1))
	h.Write(".codex/config.toml", h.Read(".codex/config.toml")+"[projects.x]\ntrust_level = \"trusted\"\n")
	for _, name := range []string{"claude", "codex"} {
		h.expect(false)(h.target(name, "ov").Uninstall(t.Context()))
	}
	if got := h.files(); !maps.Equal(got, map[string]string{
		".claude/settings.json": "{\"theme\": \"light\"\n}", ".claude/skills/ulw-plan/SKILL.md": "my own",
		".codex/config.toml": "[projects.x]\ntrust_level = \"trusted\"\n",
	}) {
		t.Errorf("left %q", got)
	}
}

func TestAStatusLineOfThePersonsOwnIsKept(t *testing.T) {
	const settings, own = ".claude/settings.json", `{"statusLine": {"type": "command", "command": "mine | ov hook status-line"}}`
	h := newHome(t, map[string]string{settings: own})
	holds := func(parts ...string) {
		t.Helper()
		for _, part := range parts {
			if !strings.Contains(h.Read(settings), part) {
				t.Fatalf("want %s in %s", part, h.Read(settings))
			}
		}
	}
	h.expect(true)(h.target("claude", "ov").Install(t.Context(), true))
	holds(own[1 : len(own)-1])
	h.expect(false)(h.target("claude", "ov").Uninstall(t.Context()))
	holds(own)

	// Ours follows the program, and keeps what they have set beside the command.
	h.Write(settings, "{}")
	h.expect(true)(h.target("claude", "/old/ov").Install(t.Context(), false))
	h.Write(settings, strings.Replace(h.Read(settings), `"refreshInterval"`, `"padding": 2, "refreshInterval"`, 1))
	h.expect(true)(h.target("claude", "/new/ov").Install(t.Context(), false))
	holds("/new/ov hook status-line", `"padding": 2`)

	// One that they have put in its place stays.
	h.Write(settings, strings.Replace(h.Read(settings), "hook status-line", "hook status-line; date", 1))
	h.expect(false)(h.target("claude", "/new/ov").Uninstall(t.Context()))
	holds("hook status-line; date")
}

func TestDamagedSettingsStopEverything(t *testing.T) {
	for _, before := range []map[string]string{{".claude.json": `{"a":`}, {".claude/settings.json": `{"hooks": []}`}} {
		h := newHome(t, before)
		_, err := h.target("claude", "ov").Install(t.Context(), true)
		if err == nil || !strings.Contains(err.Error(), filepath.Join(h.Dir, ".claude")) || !maps.Equal(h.files(), before) {
			t.Errorf("%v, leaving %q", err, h.files())
		}
	}
}
