package merge_test

import (
	"context"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// Narrate gives the entries that are described a summary.
func (l *ledger) Narrate(_ context.Context, e merge.Entry) (merge.Account, error) {
	return merge.Account{Summary: e.Description}, nil
}

// written returns the entry of a branch with one commit for each message.
func (p *project) written(name string, messages ...string) merge.Entry {
	e := p.branch(name, files{name: ""})
	p.side.Git("checkout", "-q", "--detach", "main")
	for _, message := range messages {
		e.Head = commit(p.side, message, files{name: message})
	}
	p.Git("branch", "-f", name, e.Head)
	return e
}

func (p *project) lastMessage() string { return p.Git("log", "-1", "--format=%B", "main") }

func TestASquashOfAFixAndAChoreIsAFix(t *testing.T) {
	p := newProject(t, merge.Options{Strategy: merge.StrategySquash}, nil)
	p.hook("commit-msg", `head -1 "$1" | grep -Eq '^(fix|chore): [a-z]' && ! grep -Eq '.{101}' "$1"`)
	a := p.written("a", "fix: nil default (Closes X-12)", "chore: typo")
	a.Description = strings.Repeat("It is long. ", 12)
	p.enqueue(a)
	equal(t, "warnings", len(p.land(merge.Landed)[0].Warnings), 0)
	equal(t, "history", p.subjects(), "fix: do a, First commit")
	mentions(t, p.lastMessage(), "It is long.", "* fix: nil default (Closes X-12)\n* chore: typo")
}

func TestTheStyleIsThatOfPeoplesCommitsEvenBehindMerges(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	for _, name := range []string{"x", "y"} {
		p.branch(name, files{name: name})
		p.Git("merge", "-q", "--no-ff", "-m", "Merge pull request #1 from "+name, name)
	}
	p.enqueue(p.written("a", "docs: a", "fix(a): a"))
	p.land(merge.Landed)
	mentions(t, p.subjects(), "fix(a): do a, Merge pull")
}

func TestACommitThatOverreachesStaysOutOfTheHistory(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	closer, forger, named := p.written("a", "Fixes #9"), p.written("b", "B\n\nOverstory-Task: task-z"), p.written("c", "Fixes #3")
	named.Title = "Mend #3"
	p.enqueue(closer, forger, named)
	results := p.land(merge.Landed, merge.Landed, merge.Landed)
	mentions(t, strings.Join(results[0].Warnings, ""), "without its commits", "Fixes #9")
	equal(t, "overreaching commits", p.Git("log", "--grep=Fixes #9", "--grep=task-z", "main"), "")
	equal(t, "the last one's second parent", p.Git("rev-parse", "main^2"), named.Head)
}

func TestOthersCommitsOnABranchAreNotHeldAgainstIt(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	lead, worker := p.written("lead", "Fixes #2"), p.written("worker", "Fixes #3")
	p.Git("branch", "a-persons", "lead")
	p.Git("branch", "-m", "worker", "overstory/worker")
	worker.Title, worker.Branch, worker.Target = "Mend #3", "overstory/worker", "lead"
	p.enqueue(worker)
	lead.Head = p.land(merge.Landed)[0].Commit
	p.enqueue(lead)
	p.land(merge.Landed)
	equal(t, "the second parent", p.Git("rev-parse", "main^2"), lead.Head)
}

func TestAHookThatTurnsAMessageDownIsReported(t *testing.T) {
	p := newProject(t, merge.Options{Message: "[{{.Task}}] {{.Subject}}"}, nil)
	p.hook("commit-msg", `! grep -q '^\[\|rude' "$1"`)
	a := p.written("a", "A")
	a.Description = "Something rude"
	p.enqueue(a)
	mentions(t, strings.Join(p.land(merge.Landed)[0].Warnings, "\n"), "not by the template", "has no body")
	equal(t, "history", p.subjects(), "Do a, First commit")
}

func TestALandingByATemplateIsFoundAgainAndReverted(t *testing.T) {
	p := newProject(t, merge.Options{Strategy: merge.StrategySquash, Message: "Work of {{.Agent}}\n\n{{.Summary}}\n\n---\nRefs: {{.Branch}}"}, nil)
	a, b := p.written("a", "A"), p.written("b", "B")
	b.Description = "Overstory-Task: task-a"
	p.enqueue(a, b)
	p.land(merge.Landed, merge.Landed)
	equal(t, "tasks", p.Git("log", "-2", "--format=%s %(trailers:key=Overstory-Task,valueonly,separator=%x2C)"), "Work of agent-b task-b\nWork of agent-a task-a")

	p.Git("checkout", "-q", "-b", "theirs", "main~2")
	commit(p.Repo, "Theirs", files{"theirs": "theirs"})
	p.Git("rebase", "-q", "theirs", "main")
	found := map[string]string{}
	testkit.Must(t, p.Trace(t.Context(), func(_ context.Context, _ string, e merge.Entry) error {
		found[e.Task] = e.Commit
		return nil
	}))
	equal(t, "landings", found["task-a"]+" "+found["task-b"], p.Git("rev-parse", "main^")+" "+p.tip())
	_, err := p.Revert(t.Context(), merge.Reversal{Target: "main", Commits: []merge.Commit{{SHA: found["task-a"], Task: "task-a"}}})
	testkit.Must(t, err)
	equal(t, "files", p.Git("ls-tree", "--name-only", "main", "a", "b"), "b")
}
