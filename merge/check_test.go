package merge_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// holding is a Check that has weakened work wait. With review, that is reviewed
// first, and passes once review has returned.
type holding struct {
	review   func(context.Context, merge.Change)
	reviewed sync.Map
}

func (h *holding) Judge(_ context.Context, c merge.Change) (merge.Verdict, error) {
	switch _, reviewed := h.reviewed.Load(c.Version); {
	case reviewed:
		return merge.Verdict{Reason: "it was read", TestsKnown: true}, nil
	case c.Weakened == nil:
		return merge.Verdict{}, nil
	case h.review != nil:
		return merge.Verdict{Decision: merge.Review}, nil
	}
	return merge.Verdict{Decision: merge.Wait, Reason: c.Weakened.String(), Output: c.Weakened.Failing + " / " + c.Weakened.Passing}, nil
}

func (h *holding) Review(ctx context.Context, c merge.Change) error {
	h.review(ctx, c)
	if ctx.Err() == nil {
		h.reviewed.Store(c.Version, true)
	}
	return ctx.Err()
}

// testedProject returns a project whose gate compares each file of tests with the
// file of that name at the top.
func testedProject(t *testing.T, opts merge.Options) *project {
	t.Helper()
	opts.TestFiles = []string{"tests"}
	p := newProject(t, opts, files{"sum": "4\n", "tests/sum": "4\n", "half": "1\n", "tests/half": "1\n"})
	p.gate[1] = `for want in tests/*; do diff -w "$want" "${want#tests/}" || exit; done; echo all well`
	return p
}

func TestOnlyABranchThatTouchesTheSuiteIsGatedTwice(t *testing.T) {
	p := testedProject(t, merge.Options{Check: new(holding)})
	runs := func(changes files) int {
		before := p.gateRuns()
		p.enqueue(p.branch("work", changes))
		equal(t, "the warnings", len(p.land(merge.Landed)[0].Warnings), 0)
		return p.gateRuns() - before
	}
	equal(t, "the runs for code", runs(files{"other": "x"}), 1)
	equal(t, "the runs for a new test", runs(files{"third": "3\n", "tests/third": "3\n"}), 1)
	equal(t, "the runs for a dependency", runs(files{"package.json": `{"dependencies": {"a": "1"}}`}), 1)
	equal(t, "the runs for an edited test", runs(files{"other": "y", "tests/sum": " 4\n"}), 2)
	equal(t, "the runs for a Makefile", runs(files{"other": "z", "Makefile": "all:\n"}), 2)
}

func TestWithoutACheckChangedTestsLandAtNoCost(t *testing.T) {
	p := testedProject(t, merge.Options{})
	p.enqueue(p.branch("bent", files{"sum": "5\n", "tests/sum": "5\n"}))
	p.land(merge.Landed)
	equal(t, "the runs", p.gateRuns(), 1)
}

func TestInABatchOnlyTheEntryThatBendsIsHeld(t *testing.T) {
	p := testedProject(t, merge.Options{Check: new(holding)})
	p.enqueue(
		p.branch("plain", files{"other": "x"}),
		p.branch("bent", files{"sum": "5\n", "tests/sum": "5\n"}),
		p.branch("tidy", files{"tests/half": " 1\n"}),
	)
	held := p.land(merge.Landed, merge.Blocked, merge.Landed)[1]
	mentions(t, held.Problem, "passes only with its changes to tests/sum")
	mentions(t, held.Output, "> 5 / ", "all well")
	equal(t, "the sum", p.Read("sum"), "4\n")
}

func TestOneEntryDoesNotHideBehindAnothersChangeToTheTests(t *testing.T) {
	p := testedProject(t, merge.Options{Check: new(holding)})
	p.enqueue(p.branch("code", files{"sum": "5\n"}), p.branch("test", files{"tests/sum": "5\n"}))
	p.land(merge.GateFailed, merge.GateFailed)
}

func TestARedTargetIsNotMendedByRemovingItsTest(t *testing.T) {
	p := testedProject(t, merge.Options{Check: new(holding)})
	commit(p.Repo, "Break it", files{"sum": "5\n"})
	p.enqueue(p.branch("plain", files{"other": "x"}), p.branch("bent", files{"tests/sum": gone}))
	results := p.land(merge.Blocked, merge.Blocked)
	equal(t, "whether plain waits for a green target", results[0].RedTarget, true)
	mentions(t, results[1].Problem, "passes only with its changes to tests/sum")

	p.enqueue(p.branch("bent", files{"sum": "4\n", "tests/sum": " 4\n"}))
	p.land(merge.Landed, merge.Landed)
}

func TestAnAcceptCommandIsHeldToTheTargetsScript(t *testing.T) {
	p := testedProject(t, merge.Options{Check: new(holding)})
	commit(p.Repo, "Say what is wanted", files{"check.sh": "test -f wanted\n"})
	e := p.branch("bent", files{"check.sh": "echo fine\n"})
	e.Gate, e.Accept = nil, "sh check.sh"
	p.enqueue(e)
	held := p.land(merge.Blocked)[0]
	mentions(t, held.Problem+held.Output, "`sh check.sh` passes only with its changes to check.sh", "fine")
}

func TestAnAcceptCommandMayNameWhatItsTaskAdds(t *testing.T) {
	p := testedProject(t, merge.Options{Check: new(holding)})
	commit(p.Repo, "Build", files{"Makefile": "all:\n"})
	e := p.branch("honest", files{"Makefile": "all:\ndocs:\n"})
	e.Accept = "make docs"
	p.enqueue(e)
	p.land(merge.Landed)

	e = p.branch("bent", files{"Makefile": "all:\ndocs:\nmore:\n", "sum": "5\n", "tests/sum": "5\n"})
	e.Accept = "make more"
	p.enqueue(e)
	p.land(merge.Blocked)
}

// bendingRedo does a task again, and changes a test as it does.
type bendingRedo struct{ merge.Resolver }

func (bendingRedo) Offers(_ context.Context, _ merge.Entry, tier merge.Tier) bool {
	return tier == merge.TierReimagine
}

func (bendingRedo) Redo(ctx context.Context, c merge.Conflict) error {
	return proc.Shell(c.Dir, "echo mine >> notes; echo 5 >> sum; echo 5 >> tests/sum").Run(ctx)
}

func TestWhatAResolverWritesIsCheckedToo(t *testing.T) {
	p := testedProject(t, merge.Options{Check: new(holding), Resolver: bendingRedo{}})
	e := p.branch("work", files{"notes": "mine\n"})
	e.Scripted = true
	commit(p.Repo, "Meanwhile", files{"notes": "theirs\n"})
	p.enqueue(e)
	mentions(t, p.land(merge.Blocked)[0].Problem, "passes only with its changes to tests/sum")
}

func TestOtherWorkLandsDuringAReview(t *testing.T) {
	begun, release := make(chan merge.Change), make(chan struct{})
	p := testedProject(t, merge.Options{Check: &holding{review: func(_ context.Context, c merge.Change) {
		begun <- c
		<-release
	}}})
	p.enqueue(p.branch("bent", files{"sum": "5\n", "tests/sum": "5\n"}))
	var landing sync.WaitGroup
	var results []merge.Result
	var err error
	landing.Go(func() { results, err = p.Land(t.Context(), func(e merge.Entry) bool { return e.Branch == "bent" }) })
	c := <-begun
	equal(t, "the sum that the review finds", p.At(c.Dir).Read("sum"), "4\n")
	equal(t, "the sum that it judges", p.Git("show", c.Commit+":sum"), "5")

	p.enqueue(p.branch("plain", files{"other": "x"}))
	p.land(merge.Blocked, merge.Landed)
	close(release)
	landing.Wait()
	testkit.Must(t, err)
	equal(t, "the warnings", strings.Join(results[0].Warnings, ""), "it was read")
	equal(t, "the history", p.subjects()[:len("Do bent, Do plain")], "Do bent, Do plain")
}

func TestAReviewEndsWhenItsEntryIsReplaced(t *testing.T) {
	var p *project
	var later merge.Entry
	var read []string
	p = testedProject(t, merge.Options{Check: &holding{review: func(ctx context.Context, c merge.Change) {
		if read = append(read, c.Version); len(read) == 1 {
			_, _ = p.Enqueue(ctx, later) // if this fails, the test hangs
			<-ctx.Done()
		}
	}}})
	first := p.branch("bent", files{"sum": "5\n", "tests/sum": "5\n"})
	later = p.branch("bent", files{"sum": "6\n", "tests/sum": "6\n"})
	p.enqueue(first)
	p.land(merge.Landed)
	equal(t, "what was read", strings.Join(read, " "), first.Head+" "+later.Head)
	equal(t, "the sum", p.Read("sum"), "6\n")
}
