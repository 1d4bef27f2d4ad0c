package merge_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func TestScopeIsCheckedAtVerifyAndAtLanding(t *testing.T) {
	for name, c := range map[string]struct{ change, strays string }{
		"own and shared files": {"echo new | tee mine/f go.mod", ""},
		"edit":                 {"echo new > other", "other"},
		"deletion":             {"rm other", "other"},
		"rename into scope":    {"mv other mine/other", "other"},
		"mode":                 {"chmod +x other", "other"},
		"link":                 {"ln -s mine/f link", "link"},
		"another's file":       {"echo new > mine/taken", "mine/taken"},
		"the project's folder": {"mkdir .overstory; echo new > .overstory/go.mod", ".overstory/go.mod"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{SharedFiles: []string{"**/go.mod"}}, files{"mine/f": "f", "other": "other"})
			p.sh("git switch -qc a; " + c.change + "; git add -A; git commit -qm Change; git switch -q main")
			e := merge.Entry{Branch: "a", Target: "main", Scope: []string{"mine"}, Forbidden: []string{"mine/taken"}}
			verified, err := p.Verify(t.Context(), e)
			equal(t, "the files refused", strings.Join(fault.RefsOf(err), " "), c.strays)
			p.enqueue(e)
			if c.strays == "" {
				testkit.Must(t, err)
				equal(t, "head", verified.Head, p.Git("rev-parse", "a"))
				equal(t, "files", strings.Join(verified.Files, " "), "go.mod mine/f")
				p.land(merge.Landed)
				return
			}
			equal(t, "code", fault.CodeOf(err), merge.CodeOutOfScope)
			mentions(t, p.land(merge.Refused)[0].Problem, c.strays)
		})
	}
}

func TestEmptyScopeSurvivesTheQueue(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	e := p.branch("a", files{"a": "a"})
	e.Scope = []string{}
	p.enqueue(e)
	p.land(merge.Refused)
}

func TestVerifyRefusals(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.sh(`git branch idle; git branch empty $(git commit-tree -m Empty -p main main^{tree}); git branch stranger $(git commit-tree -m Root main^{tree})`)
	for branch, want := range map[string]fault.Code{
		"idle": merge.CodeNoCommits, "empty": merge.CodeNoCommits, "stranger": fault.Invalid, "main": fault.Invalid, "missing": fault.NotFound, "--all": fault.NotFound,
	} {
		_, err := p.Verify(t.Context(), merge.Entry{Branch: branch, Target: "main"})
		equal(t, "the code for "+branch, fault.CodeOf(err), want)
	}
	p.enqueue(merge.Entry{Branch: "idle", Target: "missing"}, merge.Entry{Branch: "lost", Head: strings.Repeat("1", 40), Target: "main"})
	p.land(merge.Refused, merge.Refused)
}

func TestOmittedFilesAreLeftOutEvenInConflict(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"plan.md": "- [ ] a\n"})
	e := p.branch("a", files{"plan.md": "- [x] done\n", "notes/plan.md": "new", "a": "a"})
	e.Scope, e.Omit = []string{"a"}, []string{"plan.md", "notes"}
	commit(p.Repo, "Edit the plan", files{"plan.md": "- [ ] b\n"})
	p.Write("plan.md", "- [x] b\n")
	p.enqueue(e)
	mentions(t, p.land(merge.Landed)[0].Warnings[0], "plan.md")
	equal(t, "what landed", p.Git("diff", "--name-only", "main^", "main"), "a")
	equal(t, "the plan", p.Read("plan.md"), "- [x] b\n")
}

func TestPredictChangesNothingAndIsRight(t *testing.T) {
	p := newProject(t, merge.Options{AutoResolve: true, Resolver: resolver{resolve: writes(files{"line": "ours theirs\n"})}}, files{"list": "top\n", "line": "old\n"})
	entries := []merge.Entry{p.branch("a", files{"a": "a"}), p.branch("b", files{"list": "top\nb\n"}), p.branch("c", files{"line": "theirs\n"})}
	commit(p.Repo, "Ours", files{"list": "top\nours\n", "line": "ours\n"})
	state := func() string { return p.belongings() + p.sh("git for-each-ref; git worktree list; ls -A") }
	before := state()

	var predictions []merge.Prediction
	for _, e := range entries {
		prediction, err := p.Predict(t.Context(), e)
		testkit.Must(t, err)
		predictions = append(predictions, prediction)
	}
	equal(t, "the repository", state(), before)
	p.land()

	p.enqueue(entries...)
	for i, result := range p.land(merge.Landed, merge.Landed, merge.Landed) {
		equal(t, "tier", result.Tier, []merge.Tier{merge.TierClean, merge.TierAuto, merge.TierAI}[i])
		equal(t, "predicted tier", predictions[i].Tier, result.Tier)
		equal(t, "predicted conflicts", strings.Join(predictions[i].Conflicts, " "), strings.Join(result.Conflicts, " "))
	}
}
