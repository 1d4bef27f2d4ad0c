package service_test

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

// withOrigin gives a project a remote that has its main, and returns that.
func withOrigin(r *rig.Rig) testkit.Repo {
	origin := r.At(filepath.Join(filepath.Dir(r.Dir), "origin.git"))
	r.Git("init", "-q", "--bare", "-b", "main", origin.Dir)
	r.Git("remote", "add", "origin", origin.Dir)
	r.Git("push", "-qu", "origin", "main")
	return origin
}

func TestWorkWaitsForARemoteThatIsDown(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.via", "push")
	origin := withOrigin(r)
	writer, epic := startOne(r)
	testkit.Must(t, os.Rename(origin.Dir, origin.Dir+".away"))
	writer.Finish("a", "")
	r.Wait(time.Minute)
	equal(t, r.Stages(epic), "landing")
	contains(t, onlyNeed(r).Text, "remotes/origin/main cannot be fetched")

	testkit.Must(t, os.Rename(origin.Dir+".away", origin.Dir))
	r.Wait(30 * time.Second)
	equal(t, r.Stages(epic), "landed")
	equal(t, origin.Git("rev-parse", "main"), r.Card("t-2").Lane.LandedSHA)
	equal(t, r.OnMain("a"), false)
}

func TestWhatWasTakenOffTheRemoteDuringAGateStaysOff(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.via", "push")
	first := r.Git("rev-parse", "main")
	r.Write("secret", "key")
	r.Commit("Add a secret")
	origin := withOrigin(r)
	rewind := "if [ -e a ] && [ -e secret ]; then git -C '" + origin.Dir + "' update-ref refs/heads/main " + first + "; fi"
	epic := r.Register("- [ ] Write\n  run: touch a\n", board.RunSettings{Gate: []string{rewind}})
	r.Settle()
	equal(t, r.Stages(epic), "landed")
	equal(t, origin.Git("log", "--format=", "--name-only", "-m", "main", "--", "a", "secret"), "a")
}

func TestAPushThatIsKilledLandsOnce(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.via", "push")
	origin := withOrigin(r)
	ann, start := r.Sling(sling.Request{Name: "ann"}), r.Git("rev-parse", "main")
	ann.Finish("a", "")
	r.AtEachCommit(func() {
		origin.Git("update-ref", "refs/heads/main", start)
		mergeAll(r)
	}, func() {
		mergeAll(r)
		equal(t, r.Card(ann.Record().Task).Lane.LandedSHA, origin.Git("rev-parse", "main"))
		equal(t, origin.Git("rev-parse", "main^"), start)
	})
}

func TestAnAgentCannotChooseToPush(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	withOrigin(r)
	boss := r.Sling(sling.Request{Name: "boss", Role: agents.Coordinator})
	for _, target := range []string{"origin/main", "remotes/origin/main"} {
		_, err := r.TrySling(boss.Caller(), sling.Request{Name: "ann", Task: r.Task("Push to " + target), Target: target})
		says(t, err, "is a remote's branch")
	}
	boss.Sling(sling.Request{Name: "ann"}).Finish("a", "")
	_, err := r.Landing.Merge(r.Ctx, boss.Caller(), landing.Request{Via: "push"})
	refused(t, err, fault.Forbidden)
	_, err = r.Landing.Merge(r.Ctx, boss.Caller(), landing.Request{Into: "remotes/origin/main"})
	says(t, err, "is a remote's branch")
}

func TestABranchFollowsARemotesBranch(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	withOrigin(r)
	r.Git("branch", "work")
	r.Git("config", "branch.work.overstoryBase", "origin/main")
	r.Write("theirs", "")
	r.Commit("Add theirs")
	r.Git("push", "-q")
	r.Git("reset", "-q", "--hard", "work")
	r.Register("- [ ] Write\n  run: cp theirs ours\n", board.RunSettings{Target: "work"})
	r.Settle()
	equal(t, r.Git("ls-tree", "--name-only", "work", "ours"), "ours")
}
