package runtime

import (
	"bytes"
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Pi asks before it loads a folder's own settings, extensions and skills. It keeps
// the answer for that folder alone, so we carry a repository's over to its worktrees.

func (p pi) stateFile(env proc.Env, name string) string {
	moved := env.Get(strings.ToUpper(p.traits.Name) + "_CODING_AGENT_DIR")
	if rest, ok := strings.CutPrefix(moved, "~/"); ok {
		moved = filepath.Join(env.Get("HOME"), rest)
	}
	return filepath.Join(cmp.Or(moved, filepath.Join(env.Get("HOME"), "."+p.traits.Name, "agent")), name)
}

// wouldAsk reports whether dir holds something that Pi loads only if it is trusted.
// Releases from before that question have no flag to answer it with.
func (p pi) wouldAsk(ctx context.Context, dir string, env proc.Env) bool {
	paths := []string{filepath.Join(dir, ".agents/skills")}
	for name := range strings.FieldsSeq("settings.json mcp.json extensions skills prompts themes SYSTEM.md APPEND_SYSTEM.md") {
		paths = append(paths, filepath.Join(dir, "."+p.traits.Name, name))
	}
	if !slices.ContainsFunc(paths, safefile.Exists) {
		return false
	}
	help, _ := p.query(ctx, env.Get("HOME"), env, "--help") // a Pi that cannot run does not ask
	return bytes.Contains(help, []byte("--no-approve"))
}

// trusts returns the person's answer for the repository at root, or nil if there is none.
func (p pi) trusts(root string, env proc.Env) (*bool, error) {
	var answers map[string]*bool
	if err := readJSON(p.stateFile(env, "trust.json"), &answers); err != nil {
		return nil, err
	}
	for dir, below := trustRoot(root), ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if answer := answers[dir]; answer != nil {
			return answer, nil
		}
	}
	var settings struct{ DefaultProjectTrust string }
	_ = readJSON(p.stateFile(env, "settings.json"), &settings) // Pi, too, starts without them
	return map[string]*bool{"always": new(true), "never": new(false)}[settings.DefaultProjectTrust], nil
}

func (p pi) checkTrust(ctx context.Context, root string, env proc.Env) error {
	answer, err := p.trusts(root, env)
	if err == nil && answer == nil && p.wouldAsk(ctx, root, env) {
		return p.untrusted(root)
	}
	return err
}

func (p pi) trustFlags(spec Spec) []string {
	if !p.wouldAsk(context.Background(), spec.Dir, spec.Env) {
		return nil
	}
	if answer, _ := p.trusts(spec.Root, spec.Env); answer != nil && *answer { // Check has read it
		return []string{"--approve"}
	}
	return []string{"--no-approve"}
}

func (p pi) Trust(ctx context.Context, root string, env proc.Env) error {
	return updateJSON(ctx, p.stateFile(env, "trust.json"), []string{trustRoot(root)}, "true")
}
