//go:build cluster

package e2e

import (
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

func TestClusterHasTheSandboxOnHubAndNode(t *testing.T) {
	testkit.Need(t, "bwrap", "slirp4netns")
	c := newCluster(t, "test ! -w ~", nil)
	c.Run("config", "set", "worktrees.setup", "test ! -w ~")
	c.Write("plan.md", "- [ ] Look around\n  - run: sh look.sh\n")
	c.Write("look.sh", `set -e; test ! -w ~; echo "${OVERSTORY_TICKET:-no ticket}" > seen; git add seen; git commit -m Look
		overstory mail send --to orchestrator --subject 'From inside' --body-file seen; echo more >> seen`)
	c.Commit("Plan")

	landed(t, c.Try("run", "plan.md", "--on", "nomad", "--sandbox"))
	equal(t, c.Read("seen"), "no ticket\nmore\n")
	contains(t, c.Run("mail", "list"), "From inside")
}
