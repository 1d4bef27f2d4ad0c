package runtime

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

func newOpenCode(settings Settings) Runtime {
	return preset{
		name: "opencode", pkg: "opencode-ai", tested: "1.19.5",
		template: []string{"opencode", "--model={model}", "--prompt={prompt}"},
		yolo:     []string{"--auto"},
		// An input box of three empty lines and the model's name, beside the sidebar.
		ready: `(?m)^[^┃\n]*\n( *┃( {80}.*)?\n){3} *┃ .*\n *╹`,
	}.build(settings)
}

// gemini is Gemini CLI: a command that also asks about trust.
type gemini struct{ command }

func newGemini(settings Settings) Runtime {
	return gemini{preset{
		name: "gemini", pkg: "@google/gemini-cli", tested: "0.72.0",
		template: []string{"gemini", "--model={model}", "--prompt-interactive={prompt}"},
		yolo:     []string{"--yolo"},
		ready:    `[>*] +Type your message`, // not "!", which is its shell mode
	}.build(settings)}
}

func geminiTrustFile(env proc.Env) string {
	home := cmp.Or(env.Get("GEMINI_CLI_HOME"), env.Get("HOME"))
	return cmp.Or(env.Get("GEMINI_CLI_TRUSTED_FOLDERS_PATH"), filepath.Join(home, ".gemini", "trustedFolders.json"))
}

func (g gemini) Check(ctx context.Context, root string, env proc.Env) error {
	if err := g.command.Check(ctx, root, env); err != nil {
		return err
	}
	rule, err := geminiRule(root, env)
	if err == nil && (rule == "" || rule == "DO_NOT_TRUST") {
		return g.untrusted(root)
	}
	return err
}

// geminiRule returns the nearest rule of trust that covers dir, or "".
func geminiRule(dir string, env proc.Env) (found string, err error) {
	var rules map[string]string
	if err := readJSON(geminiTrustFile(env), &rules); err != nil {
		return "", err
	}
	nearest := ""
	for folder, rule := range rules {
		if rule == "TRUST_PARENT" {
			folder = filepath.Dir(folder)
		}
		if strings.HasPrefix(dir+"/", strings.TrimSuffix(folder, "/")+"/") && len(folder) > len(nearest) {
			nearest, found = folder, rule
		}
	}
	return found, nil
}

// Launch first extends the person's trust in the project to its folder of trees.
// Gemini CLI trusts by path, where other CLIs trust a repository's every worktree.
func (g gemini) Launch(spec Spec) (proc.Cmd, error) {
	ctx := context.Background()
	if err := g.Check(ctx, spec.Root, spec.Env); err != nil {
		return proc.Cmd{}, err
	}
	project, err := layout.Find(spec.Root)
	if err != nil {
		return proc.Cmd{}, err
	}
	if trees := string(project.Trees()); strings.HasPrefix(spec.Dir, trees+"/") {
		if err := g.Trust(ctx, trees, spec.Env); err != nil {
			return proc.Cmd{}, err
		}
	}
	return g.command.Launch(spec)
}

func (gemini) Trust(ctx context.Context, root string, env proc.Env) error {
	return updateJSON(ctx, geminiTrustFile(env), []string{root}, `"TRUST_FOLDER"`)
}
