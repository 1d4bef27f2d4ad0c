package merge_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func (p *project) sh(script string) string {
	p.T.Helper()
	out, err := proc.Shell(p.Dir, script).Output(p.T.Context())
	testkit.Must(p.T, err)
	return string(out)
}

// belongings describes all that is the person's: refs, stash, index and files.
func (p *project) belongings() string {
	return p.sh(`git rev-parse HEAD main; git stash list; git ls-files --stage; GIT_OPTIONAL_LOCKS=0 git status;
		find . -name .git -prune -o -name .overstory -prune -o -type f -exec cksum {} + | sort`)
}

func TestWhatIsThePersonsStaysTheirs(t *testing.T) {
	const rebase = `git -c sequence.editor='echo break >>' rebase -q -i HEAD~1`
	cases := map[string]struct{ put, problem, clear string }{
		"rebase":              {rebase, "rebase", "git rebase --continue"},
		"bisect":              {"git bisect start HEAD HEAD~2", "bisect", "git bisect reset"},
		"merge":               {"git merge --no-ff --no-commit other", "merge", "git merge --abort"},
		"edit with autoStash": {"git config merge.autoStash true; echo mine > tracked", "tracked", "git checkout tracked"},
		"staged edit":         {"echo mine > tracked; git add tracked", "tracked", "git reset --hard"},
		"untracked file":      {"mkdir new; echo mine > new/file", "new/file", "rm -r new"},
		"file for a folder":   {"echo mine > new", "new", "rm new"},
		"ignored file":        {"echo mine > .env", ".env", "rm .env"},
		"in ignored folder":   {"mkdir out; echo mine > out/kept", "out/kept", "mv out/kept out/moved"},
		"hidden edit":         {"git update-index --skip-worktree tracked; echo mine > tracked", "tracked", "git update-index --no-skip-worktree tracked; git checkout tracked"},
		"locked index":        {"touch -t 200001010000 .git/index.lock", "index.lock", "rm .git/index.lock"},
	}
	for name, c := range cases {
		for _, when := range []merge.Stage{"before", merge.StageGating} {
			t.Run(name+"/"+string(when), func(t *testing.T) {
				var p *project
				var before string
				put := func(now merge.Progress) {
					if now.Stage == when && before == "" {
						p.sh(c.put)
						before = p.belongings()
					}
				}
				p = newProject(t, merge.Options{Progress: put}, files{"tracked": "old\n", ".gitignore": ".env\nout/\n"})
				commit(p.Repo, "Second", files{"second": "2"})
				p.branch("other", files{"other": "other"})
				p.enqueue(p.branch("a", files{"tracked": "new\n", ".env": "theirs", "new/file": "theirs", "out/kept": "theirs"}))
				put(merge.Progress{Stage: "before"})

				for range 2 {
					mentions(t, p.land(merge.Blocked)[0].Problem, c.problem)
				}
				mentions(t, p.only().Problem, c.problem)
				equal(t, "the checkout", p.belongings(), before)

				p.sh(c.clear)
				p.land(merge.Landed)
				equal(t, "tracked", p.Read("tracked"), "new\n")
				equal(t, "gate runs", p.gateRuns(), 1)
			})
		}
	}
}

func TestEditsElsewhereAreKeptAndBlockOnlyTheirEntry(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"staged": "old\n", "edited": "old\n", ".gitignore": "*.log\nout/\n", "out/tracked": "old\n"})
	p.enqueue(p.branch("a", files{"edited": "theirs\n"}), p.branch("b", files{"dir/b": "b", "out/tracked": "new\n"}))
	p.sh(`echo mine > staged; git add staged; echo mine > edited; mkdir dir; echo mine | tee dir/untracked dir/x.log out/built`)
	status := p.Git("status", "--porcelain", "-uall")

	results := p.land(merge.Blocked, merge.Landed)
	if strings.Contains(results[0].Problem, "conflict") {
		t.Errorf("an edit in the way is called a conflict: %s", results[0].Problem)
	}
	equal(t, "status", p.Git("status", "--porcelain", "-uall"), status)
	equal(t, "files", p.sh("cat staged edited dir/untracked dir/x.log out/built"), strings.Repeat("mine\n", 5))
}

func TestTargetCheckedOutInALinkedWorktree(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	a := p.branch("a", files{"a": "a"})
	p.side.Git("switch", "-q", "-c", "feature", "main")
	a.Target = "feature"
	p.enqueue(a)
	p.land(merge.Landed)
	equal(t, "a", p.side.Read("a"), "a")
	equal(t, "status", p.side.Git("status", "--porcelain"), "")
	equal(t, "main", p.subjects(), "First commit")
}

// A write wakes the loop, which would try the entry again, without end.
func TestTryingABlockedEntryAgainWritesNothing(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.enqueue(p.branch("a", files{"a": "a"}))
	p.Write("a", "mine")
	p.land(merge.Blocked)
	log, past := filepath.Join(p.Dir, ".git", "overstory", "board.db-wal"), time.Unix(1e9, 0)
	testkit.Must(t, os.Chtimes(log, past, past))
	p.land(merge.Blocked)
	info, err := os.Stat(log)
	testkit.Must(t, err)
	equal(t, "the time of the last write", info.ModTime().Unix(), past.Unix())
}

func TestRepositoryThatGoGitCannotRead(t *testing.T) {
	t.Parallel()
	p := &project{Repo: testkit.Repo{T: t, Dir: t.TempDir()}}
	p.sh(`git init -q -b main --object-format=sha256; git config user.name Test; git config user.email test@example.com`)
	commit(p.Repo, "Start", files{"list": "top\n"})
	var err error
	p.Queue, err = merge.Open(t.Context(), p.Dir, merge.Options{AutoResolve: true})
	testkit.Must(t, err)
	defer func() { _ = p.Close() }()
	p.side, p.gate = p.Repo, []string{noBugs}
	p.enqueue(p.branch("a", files{"list": "top\na\n"}), p.branch("b", files{"list": "top\nb\n"}))
	p.Git("switch", "-q", "main")
	p.land(merge.Landed, merge.Landed)
	equal(t, "list", p.Read("list"), "top\na\nb\n")
}

func TestSubmodulePointerLandsWithAResolution(t *testing.T) {
	inner := testkit.NewRepo(t)
	old, next := inner.Git("rev-parse", "HEAD"), inner.Commit("Next")
	p := newProject(t, merge.Options{
		Resolver: resolver{resolve: then(writes(files{"f": "ours theirs\n"}), runs("git commit -qam Resolved"))},
		Prepare: func(ctx context.Context, dir string) error {
			return proc.Shell(dir, "git -c protocol.file.allow=always submodule update --init").Run(ctx)
		},
	}, files{"f": "old\n"})
	p.gate = []string{`test "$(git -C lib rev-parse HEAD)" = "$(git rev-parse HEAD:lib)"`}
	p.sh("git -c protocol.file.allow=always submodule add " + proc.Quote(inner.Dir) + " lib && git -C lib checkout " + old + " && git commit -am Lib")
	p.side.Git("checkout", "-q", "--detach", "main")
	p.side.Git("update-index", "--cacheinfo", "160000,"+next+",lib")
	p.enqueue(p.branch("a", files{"f": "theirs\n"}))
	commit(p.Repo, "Ours", files{"f": "ours\n"})
	p.land(merge.Landed)
	equal(t, "the submodule", p.Git("rev-parse", "main:lib"), next)
}
