package runtime

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// codexNetwork lets a build fetch its packages, and a test listen on loopback. The
// sandbox cannot open one without the other.
const codexNetwork = "sandbox_workspace_write.network_access=true"

// codexPermissions keeps Codex in its sandbox, with room to build, commit and mail.
func codexPermissions(spec Spec) ([]string, error) {
	if spec.Yolo {
		return []string{"--dangerously-bypass-approvals-and-sandbox"}, nil
	}
	tree, err := git.Find(spec.Dir)
	if err != nil {
		return nil, err
	}
	flags := []string{"--sandbox", "workspace-write", "--ask-for-approval", "never", "-c", codexNetwork}
	dirs := []string{tree.CommonDir, tree.GitDir}
	if !spec.Confined { // it runs no command at all if it cannot write one of them
		dirs = append(dirs, spec.StateDir, filepath.Join(spec.Root, layout.Folder, "specs"))
	}
	for _, dir := range append(dirs, BuildCaches(spec.Env)...) {
		if safefile.Exists(dir) {
			flags = append(flags, "--add-dir", dir)
		}
	}
	return flags, nil
}

// Confine repeats codexPermissions, and what the person has added to them, for
// `codex sandbox`, which takes settings but not an agent's flags.
func (c codex) Confine(ctx context.Context, root string, env proc.Env) ([]string, error) {
	project, err := git.Find(root)
	if err != nil {
		return nil, err
	}
	var own struct {
		Config struct {
			Sandbox struct {
				Roots []string `json:"writable_roots"`
			} `json:"sandbox_workspace_write"`
		}
	}
	if err := c.withAppServer(ctx, root, env, func(server *appServer) { server.call("config/read", object{}, &own) }); err != nil {
		return nil, err
	}
	var dirs []string
	for _, dir := range slices.Concat([]string{project.CommonDir}, BuildCaches(env), own.Config.Sandbox.Roots, valuesOf(c.settings.Args, "--add-dir")) {
		dirs = append(dirs, tomlString(dir))
	}
	settings := []string{`sandbox_mode="workspace-write"`, codexNetwork, "sandbox_workspace_write.writable_roots=[" + strings.Join(dirs, ",") + "]"}
	args := []string{"sandbox"}
	for _, setting := range append(settings, valuesOf(c.settings.Args, "-c", "--config")...) {
		args = append(args, "-c", setting)
	}
	cmd, err := c.command(root, env, append(args, "--")...)
	return cmd.Args, err
}

// valuesOf returns what args give to a flag that has these names.
func valuesOf(args []string, names ...string) (values []string) {
	for i, arg := range args {
		name, value, joined := strings.Cut(arg, "=")
		switch {
		case !slices.Contains(names, name):
		case joined:
			values = append(values, value)
		case i+1 < len(args):
			values = append(values, args[i+1])
		}
	}
	return values
}

// BuildCaches returns the folders outside a project in which build tools keep what
// they download and compile. It makes those of an installed tool, which could not do
// so in a sandbox.
func BuildCaches(env proc.Env) (dirs []string) {
	home := env.Get("HOME")
	if home == "" {
		return nil
	}
	at := func(variable, usual string) string { return cmp.Or(env.Get(variable), filepath.Join(home, usual)) }
	goPath := filepath.SplitList(at("GOPATH", "go"))[0]
	for _, cache := range []struct{ tool, dir string }{
		{"sh", at("XDG_CACHE_HOME", ".cache")}, // Go, pip, uv, Deno and many more
		{"", filepath.Join(home, "Library/Caches")},
		{"go", env.Get("GOCACHE")}, {"go", env.Get("GOMODCACHE")}, {"go", filepath.Join(goPath, "pkg")},
		{"npm", cmp.Or(env.Get("npm_config_cache"), at("NPM_CONFIG_CACHE", ".npm"))},
		{"pnpm", filepath.Join(at("XDG_DATA_HOME", ".local/share"), "pnpm/store")}, {"", filepath.Join(home, "Library/pnpm/store")},
		{"yarn", filepath.Join(home, ".yarn/berry")},
		{"bun", at("BUN_INSTALL_CACHE_DIR", ".bun/install/cache")},
		{"cargo", filepath.Join(at("CARGO_HOME", ".cargo"), "registry")}, {"cargo", filepath.Join(at("CARGO_HOME", ".cargo"), "git")},
		{"cargo", env.Get("CARGO_TARGET_DIR")},
		{"", env.Get("PIP_CACHE_DIR")}, {"uv", env.Get("UV_CACHE_DIR")},
		{"mvn", filepath.Join(home, ".m2/repository")}, {"gradle", at("GRADLE_USER_HOME", ".gradle")},
		{"dotnet", at("NUGET_PACKAGES", ".nuget/packages")},
	} {
		if !filepath.IsAbs(cache.dir) {
			continue
		}
		if _, installed := env.LookPath(cache.tool); cache.tool != "" && installed {
			_ = os.MkdirAll(cache.dir, 0o755) // the tool will say so if it misses it
		}
		if safefile.Exists(cache.dir) {
			dirs = append(dirs, cache.dir)
		}
	}
	return dirs
}
