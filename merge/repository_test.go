package merge_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func TestAHookSeesABranchAndTheTargetStaysPut(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.enqueue(p.branch("ABC-1", files{"a": "a"}), p.branch("ABC-2", files{"b": "bug"}))
	p.Git("branch", "ABC-1-landing") // the person's own
	branches, before := p.Git("branch", "--list", "ABC*", "-v"), p.tip()
	p.hook("pre-commit", `git symbolic-ref --short HEAD | grep -q '^ABC-' && git diff --quiet main `+before+` -- b`)
	p.hook("prepare-commit-msg", `echo "Ticket: $(git branch --show-current | cut -c1-5)" >> "$1"`)
	landed := p.land(merge.Landed, merge.GateFailed)[0]
	mentions(t, p.Git("log", "-1", "--format=%B"), "Ticket: ABC-1")
	equal(t, "main's moves", p.Git("log", "-g", "--format=%H", "main"), landed.Commit+"\n"+before)
	equal(t, "branches", p.Git("branch", "--list", "ABC*", "-v"), branches)
}

func TestWhatAHookReformatsIsGatedAndLands(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"other": "untouched"})
	p.hook("pre-commit", `for f in a b; do
		if grep -qs messy $f; then sed 's/messy //; s/beetle/bug/' $f > tmp; mv tmp $f; echo tidied > other; exit 1; fi
	done`)
	p.enqueue(p.branch("a", files{"a": "messy a\n"}), p.branch("b", files{"b": "messy beetle\n"}))
	p.land(merge.Landed, merge.GateFailed)
	equal(t, "files", p.Read("a")+p.Read("other"), "a\nuntouched")
	p.neverFailed(noBugs)
}

func TestAHookThatStashesLeavesThePersonsStashAlone(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.enqueue(p.branch("a", files{"a": "a"}))
	p.Write("README.md", "private")
	p.Git("stash", "-q")
	theirs := p.Git("stash", "list", "--format=%H")
	p.hook("pre-commit", "git stash -q --keep-index; git diff --cached --check; status=$?; git stash pop -q; exit $status")
	warnings, err := p.CheckHooks(t.Context(), "main", nil)
	testkit.Must(t, err)
	equal(t, "warnings", len(warnings), 0)
	p.land(merge.Landed)
	equal(t, "what landed", p.Git("diff", "--name-only", "main^", "main"), "a")
	equal(t, "the stash", p.Git("stash", "list", "--format=%H"), theirs)
}

func TestTheMessageIsOneThatTheHookAccepts(t *testing.T) {
	for name, c := range map[string]struct{ rule, own, want string }{
		"conventional": {`^chore: [a-z]`, "wip", "chore: do a"},
		"signed off":   {`^Signed-off-by: `, "Mine\n\nSigned-off-by: Test <test@example.com>", "Mine"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{}, nil)
			a := p.branch("a", files{"a": "a"})
			a.Head = commit(p.side, c.own, files{"a": "more"})
			p.Git("branch", "-f", "a", a.Head)
			p.hook("commit-msg", `grep -q `+proc.Quote(c.rule)+` "$1"`)
			p.enqueue(a)
			p.land(merge.Landed)
			equal(t, "history", p.subjects(), c.want+", First commit")
			mentions(t, p.Git("log", "-1", "--format=%(trailers)"), "Overstory-Task: task-a")
		})
	}
}

func TestTheRepositorysTroublesAreNotABranchs(t *testing.T) {
	for hook, script := range map[string]string{
		"pre-commit":            "echo out of order; exit 1",
		"commit-msg":            "echo out of order; exit 1",
		"reference-transaction": `if [ $1 = prepared ] && grep -q refs/heads/main; then echo out of order; exit 1; fi`,
	} {
		t.Run(hook, func(t *testing.T) {
			p := newProject(t, merge.Options{}, nil)
			p.enqueue(p.branch("a", files{"a": "a"}))
			p.hook(hook, script)
			mentions(t, p.land(merge.Blocked)[0].Problem, "hook", "out of order")
			equal(t, "it needs repair", p.only().NeedsRepair, true)
			p.hook(hook, "true")
			equal(t, "it still needs repair", p.land(merge.Landed)[0].NeedsRepair, false)
		})
	}
}

func TestOnlySignedCommitsMayBeMergedAndOursAreNot(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.Git("config", "merge.verifySignatures", "true")
	p.enqueue(p.branch("a", files{"a": "a"}))
	p.land(merge.Landed)
}

func TestALandingWaitsForAPull(t *testing.T) {
	for _, when := range []merge.Stage{"before", merge.StageGating, merge.StageLanding} {
		t.Run(string(when), func(t *testing.T) {
			var p *project
			var pull *proc.Process
			outside := t.TempDir()
			begun, proceed := filepath.Join(outside, "begun"), filepath.Join(outside, "proceed")
			startPull := func(now merge.Progress) {
				if now.Stage != when || pull != nil {
					return
				}
				slow := "touch " + proc.Quote(begun) + "; until test -e " + proc.Quote(proceed) + "; do sleep 0.02; done; git-upload-pack"
				var err error
				pull, err = proc.Cmd{Dir: filepath.Join(p.Dir, "folder"), Args: []string{"git", "-c", "pull.ff=only", "pull", "--upload-pack", slow, p.Dir, "upstream"}}.Start(t.Context())
				testkit.Must(t, err)
				testkit.Eventually(t, "the pull has begun", func() bool { return exists(begun) })
			}
			p = newProject(t, merge.Options{Progress: startPull}, files{"folder/file": "old"})
			upstream, before := p.branch("upstream", files{"theirs": "theirs"}), p.tip()
			p.enqueue(p.branch("a", files{"a": "a"}))
			p.Write("folder/file", "mine")
			startPull(merge.Progress{Stage: "before"})

			mentions(t, p.land(merge.Blocked)[0].Problem, "git pull is under way")
			equal(t, "main", p.tip(), before)
			testkit.Must(t, os.WriteFile(proceed, nil, 0o644))
			testkit.Must(t, pull.Wait())
			p.land(merge.Landed)
			equal(t, "the first parent", p.Git("rev-parse", "main^"), upstream.Head)
			equal(t, "status", p.Git("status", "--porcelain"), "M folder/file")
		})
	}
}

// linking makes a branch that puts a commit of another repository at lib.
func (p *project) linking(commit string) merge.Entry {
	p.side.Git("checkout", "-q", "--detach", "main")
	p.side.Git("update-index", "--add", "--cacheinfo", "160000,"+commit+",lib")
	return p.branch("a", files{"a": commit})
}

func TestALinkToARepositoryThatIsNoSubmoduleIsRefused(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	_, err := p.Verify(t.Context(), p.linking(p.tip()))
	if err == nil {
		t.Fatal("it may land")
	}
	mentions(t, err.Error(), "lib is a repository of its own", "git add lib")
}

func TestASubmodulesCommitMustBeWhereACloneLooks(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	library := testkit.NewRepo(t)
	url, err := filepath.Rel(p.Dir, library.Dir)
	testkit.Must(t, err)
	p.Git("-c", "protocol.file.allow=always", "submodule", "-q", "add", url, "lib")
	p.Commit("Add the library")
	p.sh("cd lib; git -c user.name=Test -c user.email=test@example.com commit -q --allow-empty -m Mine")
	entry := p.linking(p.Git("-C", "lib", "rev-parse", "HEAD"))

	_, err = p.Verify(t.Context(), entry)
	if err == nil {
		t.Fatal("it may land")
	}
	mentions(t, err.Error(), "submodule lib", "does not have that commit")

	library.Git("fetch", "-q", filepath.Join(p.Dir, "lib"), "HEAD:pushed")
	p.enqueue(entry)
	p.land(merge.Landed)
}
