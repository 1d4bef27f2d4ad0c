package runtime

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// claudeState is the part of .claude.json that says which dialogs are answered.
type claudeState struct {
	Onboarded bool                                  `json:"hasCompletedOnboarding"`
	Account   any                                   `json:"oauthAccount"`
	Keys      struct{ Approved, Rejected []string } `json:"customApiKeyResponses"`
	Projects  map[string]struct {
		Trusted        bool `json:"hasTrustDialogAccepted"`
		ImportsAllowed bool `json:"hasClaudeMdExternalIncludesApproved"`
		ImportsAsked   bool `json:"hasClaudeMdExternalIncludesWarningShown"`
	} `json:"projects"`
}

func (s claudeState) decidedOnImports(root string) bool {
	project := s.Projects[trustRoot(root)]
	return project.ImportsAllowed || project.ImportsAsked
}

func claudeStateFile(env proc.Env) string {
	return filepath.Join(cmp.Or(env.Get("CLAUDE_CONFIG_DIR"), env.Get("HOME")), ".claude.json")
}

func (c claude) Check(ctx context.Context, root string, env proc.Env) error {
	if _, err := c.locate(root, env); err != nil {
		return err
	}
	var state claudeState
	if err := readJSON(claudeStateFile(env), &state); err != nil {
		return err
	}
	key := strings.TrimSpace(env.Get("ANTHROPIC_API_KEY"))
	keyEnd := key[max(0, len(key)-20):] // what Claude Code remembers of it
	switch {
	case !state.Onboarded:
		return fault.New(fault.Unavailable, "claude has not been set up yet").Hint("run it once and log in: claude")
	case key != "" && !slices.Contains(slices.Concat(state.Keys.Approved, state.Keys.Rejected), keyEnd):
		return fault.New(fault.Unavailable, "claude would ask whether to use ANTHROPIC_API_KEY").
			Hint("unset it, or run claude once and answer")
	case state.Account == nil && key == "" && env.Get("ANTHROPIC_AUTH_TOKEN") == "" && c.loggedOut(ctx, env):
		return fault.New(fault.Unavailable, "claude is not logged in").Hint("run: claude auth login")
	case !state.Projects[trustRoot(root)].Trusted:
		return c.untrusted(root)
	case state.decidedOnImports(root):
		return nil
	}
	if files := externalImports(root, env.Get("HOME")); len(files) > 0 {
		return fault.New(fault.Unavailable, "claude would ask whether the project's instructions may import %s", files[0]).
			Hint("run claude in %s once and answer, or import a file of the repository by a relative path", root)
	}
	return nil
}

// loggedOut asks the CLI, which is slow but knows every way to log in.
func (c claude) loggedOut(ctx context.Context, env proc.Env) bool {
	out, _ := c.query(ctx, env.Get("HOME"), env, "auth", "status") // it exits with 1 when the answer is no
	var status struct{ LoggedIn *bool }
	return json.NewDecoder(bytes.NewReader(out)).Decode(&status) == nil && status.LoggedIn != nil && !*status.LoggedIn
}

func (claude) Trust(ctx context.Context, root string, env proc.Env) error {
	return updateJSON(ctx, claudeStateFile(env), []string{"projects", trustRoot(root), "hasTrustDialogAccepted"}, "true")
}
