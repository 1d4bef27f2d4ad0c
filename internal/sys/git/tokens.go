package git

import (
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// This file holds the rule for a forge's token: once work is to land on a remote, no
// program that may run an agent's code gets it. The rule is the repository's and not a
// run's, since runs share their scratch worktrees, and agents can read each other's files.

// ForgeTokens are the variables whose holder may push to a forge.
var ForgeTokens = []string{"GH_TOKEN", "GITHUB_TOKEN", "GH_ENTERPRISE_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GITEA_TOKEN"}

// withoutTokens is the file, in git's common folder, that puts the rule in force.
const withoutTokens = "overstory-withhold-tokens"

// hookRunners are the commands of ours that run a repository's hooks on an agent's files.
var hookRunners = []string{"commit", "merge", "hook"}

func (r Repo) withholdTokens() error {
	here, err := Find(r.Dir)
	if err != nil || r.WithholdsTokens() {
		return err
	}
	return os.WriteFile(filepath.Join(here.CommonDir, withoutTokens), nil, 0o644)
}

// WithholdsTokens reports whether the rule is in force.
func (r Repo) WithholdsTokens() bool {
	here, err := Find(r.Dir)
	return err == nil && safefile.Exists(filepath.Join(here.CommonDir, withoutTokens))
}

// Untrusted returns env for a program that may run an agent's code.
func (r Repo) Untrusted(env proc.Env) proc.Env {
	if r.WithholdsTokens() {
		return env.Without(ForgeTokens...)
	}
	return env
}
