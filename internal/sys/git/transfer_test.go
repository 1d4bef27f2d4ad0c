package git_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestWorkTravelsToACloneAndBack(t *testing.T) {
	identity := []string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}
	for name, source := range map[string]func(testkit.Repo) testkit.Repo{
		"ordinary": func(r testkit.Repo) testkit.Repo { return r },
		"shallow": func(r testkit.Repo) testkit.Repo {
			r.Commit("Second")
			shallow := r.At(r.T.TempDir())
			shallow.Git(append([]string{"clone", "--depth=1", "file://" + r.Dir, "."}, identity...)...)
			return shallow
		},
		"SHA-256": func(r testkit.Repo) testkit.Repo {
			testkit.Must(r.T, os.RemoveAll(filepath.Join(r.Dir, ".git")))
			r.Git("init", "--object-format=sha256", "-b", "main")
			r.Git("config", "user.name", "Test")
			r.Git("config", "user.email", "test@example.com")
			r.Commit("First")
			return r
		},
	} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			home := source(testkit.NewRepo(t))
			node := home.At(t.TempDir())
			hub, clone := git.Repo{Dir: home.Dir}, git.Repo{Dir: node.Dir}
			start := home.Git("rev-parse", "HEAD")

			likeness, err := hub.Likeness(ctx)
			testkit.Must(t, err)
			testkit.Must(t, clone.InitLike(ctx, likeness))
			var pack bytes.Buffer
			testkit.Must(t, hub.Pack(ctx, &pack, []string{start}, []string{start[1:] + "0"}))
			testkit.Must(t, clone.AddPack(ctx, &pack))
			node.Git("checkout", "-b", "main", start)

			home.Write(".git/hooks/post-checkout", "#!/bin/sh\nexit 1\n")
			testkit.Must(t, os.Chmod(filepath.Join(home.Dir, ".git/hooks/post-checkout"), 0o755))
			for _, change := range []func(){
				func() {
					node.Write("kept", "1\n")
					node.Commit("Keep")
					node.Write("kept", "2\n")
					node.Write("new/file", "3\n")
				},
				func() { node.Git("clean", "-fd"); node.Git("rm", "-q", "README.md"); node.Git("reset", "-q") },
				func() { node.Git("reset", "--hard", start) },
			} {
				change()
				work, err := clone.Work(ctx, "main")
				testkit.Must(t, err)
				testkit.Must(t, clone.Pack(ctx, &pack, []string{work.Files}, []string{start}))
				testkit.Must(t, hub.Unpack(ctx, &pack))
				testkit.Must(t, hub.Become(ctx, "main", work))
				state := func(r testkit.Repo) string {
					return r.Git("log", "--format=%H") + r.Git("status", "--short", "-uall") + r.Git("diff")
				}
				if got, want := state(home), state(node); got != want {
					t.Fatalf("the mirror is\n%s\nand the worktree\n%s", got, want)
				}
			}
		})
	}
}

func TestAPackThatLacksItsHistoryIsRefused(t *testing.T) {
	ctx, home, other := t.Context(), testkit.NewRepo(t), testkit.NewRepo(t)
	other.Write("only-here", "1\n")
	missing := other.Commit("Missing")
	var pack bytes.Buffer
	testkit.Must(t, git.Repo{Dir: other.Dir}.Pack(ctx, &pack, []string{other.Commit("Sent")}, []string{missing}))
	if err := (git.Repo{Dir: home.Dir}).Unpack(ctx, &pack); err == nil {
		t.Error("a commit without its parent was taken")
	}
	if err := (git.Repo{Dir: home.Dir}).Become(ctx, "main", git.Work{Head: "--empty", Files: "HEAD"}); fault.CodeOf(err) != fault.Invalid {
		t.Errorf("an option for a commit: %v", err)
	}
}
