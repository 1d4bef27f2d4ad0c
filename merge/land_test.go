package merge_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func TestEachTaskIsOneFirstParentCommit(t *testing.T) {
	for strategy, parents := range map[string]int{merge.StrategyMerge: 2, merge.StrategySquash: 1} {
		t.Run(strategy, func(t *testing.T) {
			p := newProject(t, merge.Options{Strategy: strategy}, nil)
			a, b := p.branch("a", files{"a.txt": "a\n"}), p.branch("b", files{"dir/b.txt": "b\n"})
			p.enqueue(a, b)
			results := p.land(merge.Landed, merge.Landed)

			equal(t, "history", p.subjects(), "Do b, Do a, First commit")
			equal(t, "commit", results[1].Commit, p.tip())
			equal(t, "parents", len(strings.Fields(p.Git("log", "-1", "--format=%P"))), parents)
			equal(t, "trailers", p.Git("log", "-1", "--format=%(trailers)"), "Overstory-Task: task-b\nOverstory-Agent: agent-b\nOverstory-Tier: clean-merge")
			equal(t, "checkout", p.Read("a.txt")+p.Read("dir/b.txt"), "a\nb\n")
			equal(t, "status", p.Git("status", "--porcelain"), "")
			equal(t, "ledger", p.calls(), "landing a, landing b, landed a, landed b")

			p.enqueue(a)
			p.land(merge.Unchanged)
			equal(t, "tip", p.tip(), results[1].Commit)
		})
	}
}

func TestBranchesThatFailOnlyTogether(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	const gate = `if test -e a -a -e b; then echo a and b do not agree; exit 1; fi`
	p.gate = []string{gate}
	p.enqueue(p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "b"}))
	back := p.land(merge.Landed, merge.GateFailed)[1]

	equal(t, "output", back.Output, "a and b do not agree")
	equal(t, "status", back.Status, merge.StatusFailed)
	mentions(t, p.At("/").Read(back.Log), "do not agree", "exited with 1")
	p.neverFailed(gate)
}

func TestBatchOfSixteen(t *testing.T) {
	const none = -1
	for _, culprit := range []int{none, 0, 6, 15} {
		t.Run(fmt.Sprint("culprit ", culprit), func(t *testing.T) {
			p := newProject(t, merge.Options{}, nil)
			want, limit := slices.Repeat([]merge.Outcome{merge.Landed}, 16), 1
			for i := range want {
				content := "fine"
				if i == culprit {
					content, want[i], limit = "bug", merge.GateFailed, 7
				}
				p.enqueue(p.branch(fmt.Sprint("b", i), files{fmt.Sprint(i): content}))
			}
			p.land(want...)
			if runs := p.gateRuns(); runs > limit {
				t.Errorf("the gate ran %d times, want at most %d", runs, limit)
			}
			p.neverFailed(noBugs)
		})
	}
}

func TestTroubleWithACulpritIsNotHeldAgainstOthers(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"f": "old\n"})
	accepted := p.branch("accepted", files{"g": "g\n"})
	accepted.Accept = noBugs
	p.enqueue(p.branch("culprit", files{"f": "bug\n"}), p.branch("rival", files{"f": "new\n"}), accepted)
	p.land(merge.GateFailed, merge.Landed, merge.Landed)
}

func TestAcceptCommand(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	a, b := p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "b"})
	a.Accept, b.Accept = "echo not yet; false", "test -e b"
	p.enqueue(a, b)
	equal(t, "output", p.land(merge.GateFailed, merge.Landed)[0].Output, "not yet")
}

func TestRedTargetBlamesNobodyAndTakesACure(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"one": "bug", "two": "bug"})
	p.enqueue(p.branch("bystander", files{"a": "a"}), p.branch("half", files{"one": "ok"}))
	mentions(t, p.land(merge.Blocked, merge.Blocked)[0].Problem, "main fails the gate by itself")

	runs := p.gateRuns()
	p.land(merge.Blocked, merge.Blocked)
	equal(t, "gate runs", p.gateRuns(), runs)
	equal(t, "ledger", p.calls(), "")

	p.enqueue(p.branch("rest", files{"two": "ok"}))
	p.land(merge.Landed, merge.Landed, merge.Landed)
}

func TestCureBehindACulprit(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"one": "bug"})
	p.enqueue(p.branch("culprit", files{"a": "bug"}), p.branch("other", files{"b": "bug"}), p.branch("cure", files{"one": "ok"}))
	p.land(merge.GateFailed, merge.GateFailed, merge.Landed)
}

func TestBrokenMachineBlamesNobody(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.gate = []string{"test ! -e " + proc.Quote(p.runs)}
	p.enqueue(p.branch("a", files{"a": "a"}))
	p.land(merge.Landed)
	p.At("/").Write(p.runs, "")
	p.enqueue(p.branch("b", files{"b": "b"}))
	p.land(merge.Blocked)
}

func TestWithoutAGateOnlyCleanMergesLand(t *testing.T) {
	p := newProject(t, merge.Options{AutoResolve: true, Resolver: resolver{}}, files{"list": "one\n"})
	p.gate = nil
	p.enqueue(p.branch("a", files{"list": "one\na\n"}), p.branch("b", files{"list": "one\nb\n"}))
	results := p.land(merge.Landed, merge.Conflicted)
	mentions(t, fmt.Sprint(results[0].Warnings), "no gate")
	mentions(t, results[1].Problem, "list", "no gate")
	equal(t, "list", p.Read("list"), "one\na\n")
}

func TestPersonCommitsDuringTheGate(t *testing.T) {
	for _, checkedOut := range []bool{true, false} {
		t.Run(fmt.Sprint("checked out ", checkedOut), func(t *testing.T) {
			var p *project
			var once sync.Once
			p = newProject(t, merge.Options{Progress: func(now merge.Progress) {
				if now.Stage == merge.StageGating {
					once.Do(func() {
						p.Git("switch", "-q", "main")
						commit(p.Repo, "By hand", files{"mine": "mine"})
						if !checkedOut {
							p.Git("switch", "-q", "-c", "elsewhere")
						}
					})
				}
			}}, nil)
			p.gate = []string{"git rev-parse HEAD > " + proc.Quote(p.runs)}
			p.enqueue(p.branch("a", files{"a": "a"}))
			p.land(merge.Landed)
			equal(t, "history", p.subjects(), "Do a, By hand, First commit")
			equal(t, "what was gated", p.At("/").Read(p.runs), p.tip()+"\n")
			equal(t, "the file in the checkout", exists(p.Dir+"/a"), checkedOut)
		})
	}
}

func TestLaterCommitsOfABranchDoNotLand(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.enqueue(p.branch("a", files{"a": "a"}))
	p.Git("branch", "-f", "a", commit(p.side, "Later", files{"later": "bug"}))
	mentions(t, fmt.Sprint(p.land(merge.Landed)[0].Warnings), "has moved")
	p.neverFailed(noBugs)
}

func TestEntryChangesDuringTheGate(t *testing.T) {
	var p *project
	var once sync.Once
	p = newProject(t, merge.Options{Progress: func(now merge.Progress) {
		if now.Stage == merge.StageGating {
			once.Do(func() {
				testkit.Must(t, p.Withdraw(t.Context(), "a"))
				p.enqueue(p.branch("b", files{"b": "second"}))
			})
		}
	}}, nil)
	p.enqueue(p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "first"}))
	p.land(merge.Landed)
	equal(t, "history", p.subjects(), "Do b, First commit")
	equal(t, "b", p.Read("b"), "second")
}

func TestLedgerRefusesALanding(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.ledger.on = func(call string) error {
		if call == "landing b" {
			return errors.New("the task was cancelled")
		}
		return nil
	}
	p.enqueue(p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "b"}), p.branch("c", files{"c": "c"}))
	equal(t, "problem", p.land(merge.Landed, merge.Refused, merge.Landed)[1].Problem, "the task was cancelled")
	equal(t, "history", p.subjects(), "Do c, Do a, First commit")
	equal(t, "ledger", p.calls(), "refused b, landing a, landing c, landed a, landed c")
}

func TestCancellingLeavesEntriesPending(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.gate = append(p.gate, "sleep 600")
	p.enqueue(p.branch("a", files{"a": "a"}))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		_, err := p.Land(ctx, nil)
		done <- err
	}()
	testkit.Eventually(t, "the gate runs", func() bool { return p.gateRuns() > 0 })
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("Land returned %v", err)
	}
	equal(t, "status", p.only().Status, merge.StatusPending)
}

// only returns the one entry of the queue.
func (p *project) only() merge.Entry {
	p.T.Helper()
	entries, err := p.List(p.T.Context(), merge.Filter{})
	if err != nil || len(entries) != 1 {
		p.T.Fatalf("the queue holds %v, %v", entries, err)
	}
	return entries[0]
}

func TestOnlyWhatIsPickedLands(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.Git("branch", "release")
	a, b, c := p.branch("a", files{"a": "a"}), p.branch("b", files{"b": "b"}), p.branch("c", files{"c": "c"})
	a.Auto, c.Auto, c.Target = true, true, "release"
	p.enqueue(a, b, a, c)
	results, err := p.Land(t.Context(), func(e merge.Entry) bool { return e.Auto })
	testkit.Must(t, err)
	equal(t, "results", len(results), 2)
	equal(t, "main", p.subjects(), "Do a, First commit")
	equal(t, "release", p.Git("rev-parse", "release"), results[1].Commit)
}

func TestHooksAreHonoured(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.hook("pre-commit", `if git diff --cached | grep -q secret; then echo no secrets; exit 1; fi`)
	p.hook("pre-merge-commit", `if test -e vetoed; then echo vetoed; exit 1; fi`)
	p.hook("commit-msg", `grep -q '^feat: ' "$1" && echo 'Checked-by: hook' >> "$1"`)
	p.enqueue(p.branch("a", files{"a": "secret"}), p.branch("b", files{"vetoed": "b"}), p.branch("c", files{"c": "c"}))
	results := p.land(merge.GateFailed, merge.GateFailed, merge.Landed)
	equal(t, "outputs", results[0].Output+", "+results[1].Output, "no secrets, vetoed")
	mentions(t, p.Git("log", "-1", "--format=%B"), "feat: c", "Overstory-Task: task-c", "Checked-by: hook")
}

func TestSigningIsHonoured(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.enqueue(p.branch("a", files{"a": "a"}))
	p.Git("config", "commit.gpgSign", "true")
	p.Git("config", "gpg.program", p.Dir+"/.git/hooks/signer")
	p.hook("signer", "exit 1")
	mentions(t, p.land(merge.Blocked)[0].Problem, "sign")

	p.hook("signer", `cat >/dev/null; printf '\n[GNUPG:] SIG_CREATED \n' >&2; echo '-----BEGIN PGP SIGNATURE-----'; echo '-----END PGP SIGNATURE-----'`)
	p.land(merge.Landed)
	mentions(t, p.Git("cat-file", "commit", "main"), "gpgsig")
}
