package guard_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/guard"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/worktree"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// team returns the policies of four agents, who all stand in one real worktree:
// a builder with files, one without, a scout and a supervisor.
func team(t testing.TB) map[string]guard.Policy {
	repo := testkit.NewRepo(t)
	repo.Write(".gitignore", "node_modules/\n/dist\n*.log\n")
	for _, file := range []string{"go.mod", "src/bucket.go", "server/server.go"} {
		repo.Write(file, "\n")
	}
	repo.Commit("Add code")
	repo.Write(".overstory/specs/t-1.md", "# A spec\n")
	trees, err := worktree.Open(repo.Dir, worktree.Options{})
	testkit.Must(t, err)
	for name, task := range map[string]string{"bucket": "t-1", "server": "t-2"} {
		_, err := trees.Create(t.Context(), worktree.Spec{Name: name, Branch: "overstory/" + name + "/" + task})
		testkit.Must(t, err)
	}
	own := repo.At(trees.Path("bucket"))
	own.Write("node_modules/x/index.js", "\n")
	testkit.Must(t, os.Symlink(repo.Dir, filepath.Join(own.Dir, "src/home")))
	testkit.Must(t, os.Symlink("/etc/absent", filepath.Join(own.Dir, "src/dangling")))

	builder := guard.Policy{
		Role: "builder", Writes: guard.WritesFiles,
		Worktree: own.Dir, Root: repo.Dir, State: filepath.Join(repo.Dir, ".git/overstory"), Home: t.TempDir(),
		Branch: "overstory/bucket/t-1", Target: "main",
		Files: scope.Scope{"src"}, Shared: scope.Scope{"**/go.mod"}, Owners: map[string]scope.Scope{"server": {"server"}},
		Rules: []guard.Rule{
			{Command: "terraform apply"},
			{Command: "make deploy*", Roles: []string{"builder"}, Reason: "releases are made by hand"},
			{Path: "**/migrations"},
			{Command: "*", Path: ".env"},
			{Command: "mcp__prod__*"},
		},
	}
	roamer, scout, supervisor := builder, builder, builder
	roamer.Files = nil
	scout.Role, scout.Writes = "scout", guard.WritesNothing
	supervisor.Role, supervisor.Writes = "supervisor", guard.WritesSpecs
	return map[string]guard.Policy{"builder": builder, "roamer": roamer, "scout": scout, "supervisor": supervisor}
}

type example struct{ agent, reason, command string }

func examples(t testing.TB, file string) (all []example) {
	data, err := os.ReadFile(filepath.Join("testdata", file))
	testkit.Must(t, err)
	var heading example
	for line := range strings.SplitSeq(strings.ReplaceAll(string(data), "\n\n    ", "\n    \n    "), "\n") {
		switch rest, indented := strings.CutPrefix(line, "    "); {
		case indented:
			all[len(all)-1].command += "\n" + rest
		case line == "" || line[0] == '#':
		case line[0] == '[' && line[1] != '[':
			heading.agent, heading.reason, _ = strings.Cut(strings.Trim(line, "[]"), ": ")
		default:
			all = append(all, example{heading.agent, heading.reason, line})
		}
	}
	return all
}

func checkCommand(p guard.Policy, command string) error {
	command = strings.ReplaceAll(command, `"ROOT`, `"`+p.Root)
	return p.Check(runtime.Tool{Name: "Bash", Command: command}, p.Worktree)
}

func TestForbiddenCommands(t *testing.T) {
	policies, all := team(t), examples(t, "forbidden.txt")
	for _, e := range all {
		err := checkCommand(policies[e.agent], e.command)
		if fault.CodeOf(err) != fault.Forbidden || !strings.Contains(err.Error(), e.reason) || strings.Contains(err.Error(), "guard failed") {
			t.Errorf("%s: %s\n\tgot %v, want a denial with %q", e.agent, e.command, err, e.reason)
		}
	}
	t.Logf("%d commands", len(all))
}

func TestHarmlessCommands(t *testing.T) {
	policies, all := team(t), examples(t, "harmless.txt")
	for _, e := range all {
		if err := checkCommand(policies[e.agent], e.command); err != nil {
			t.Errorf("%s: %s\n\t%v", e.agent, e.command, err)
		}
	}
	t.Logf("%d commands", len(all))
}

func TestTools(t *testing.T) {
	policies := team(t)
	p := policies["builder"]
	write := func(files ...string) runtime.Tool { return runtime.Tool{Name: "Write", Writes: files} }
	for _, c := range []struct {
		agent  string
		tool   runtime.Tool
		denial string
	}{
		{"builder", write("src/new.go", p.Worktree+"/src/[id]/page.tsx", "go.mod", "dist/app", "/tmp/notes.md"), ""},
		{"builder", write(p.Root + "/src/bucket.go"), "work in " + p.Worktree},
		{"builder", write(p.Worktree + "-2/src/bucket.go"), "outside your worktree"},
		{"builder", write("src/home/README.md"), "outside your worktree"},
		{"builder", write("~/.claude/settings.json"), "outside your worktree"},
		{"builder", write("src/a.go", "server/server.go"), "overstory scope request server/server.go --why"},
		{"builder", write("my notes.md"), "overstory scope request 'my notes.md' --why"},
		{"scout", write(".overstory/scratch/try.py"), ""},
		{"builder", write(".overstory/scratch/.gitignore"), "own state"},
		{"builder", write(".overstory/scratch/../config.yaml"), "own state"},
		{"builder", write("README.md"), "not among your files (src)"},
		{"builder", write("src"), ""},
		{"builder", write("src/migrations/1.sql"), "forbids changes to **/migrations"},
		{"roamer", write("README.md"), ""},
		{"roamer", write(".claude/commands/fix.md"), ""},
		{"roamer", write(".claude/settings.local.json"), "hooks"},
		{"roamer", write(".git"), "git's own"},
		{"scout", write("src/bucket.go"), "--type result"},
		{"scout", write(".overstory/specs/t-1.md"), "does not write specs"},
		{"supervisor", write(".overstory/specs/t-9.md", p.Root+"/.overstory/specs/t-9.md"), ""},
		{"supervisor", write("src/bucket.go"), "overstory sling"},
		{"scout", runtime.Tool{Name: "Read", Reads: []string{p.Root + "/README.md"}}, ""},
		{"scout", runtime.Tool{Name: "Read", Reads: []string{p.Root + "/.env"}}, "forbids * on .env"},
		{"scout", runtime.Tool{Name: "WebFetch"}, ""},
		{"scout", runtime.Tool{Name: "mcp__prod__query"}, "this project forbids"},
		{"builder", runtime.Tool{Name: "AskUserQuestion"}, "--type question"},
		{"builder", runtime.Tool{Name: "Agent"}, "overstory sling"},
		{"builder", runtime.Tool{Name: "Agent", Input: []byte(`{"subagent_type": "Explore"}`)}, ""},
		{"builder", runtime.Tool{Name: "Agent", Input: []byte(`{"subagent_type": "general-purpose"}`)}, "may only read"},
		{"builder", runtime.Tool{Name: "Agent", Input: []byte(`{"subagent_type": "Plan", "isolation": "remote"}`)}, "leave isolation out"},
		{"builder", runtime.Tool{Name: "Agent", Input: []byte(`{"subagent_type": "Explore"}`), BySubagent: true}, "may only read"},
		{"builder", runtime.Tool{Name: "Bash", Command: "git log | grep -r x src", BySubagent: true}, ""},
		{"builder", runtime.Tool{Name: "Bash", Command: "echo x > src/bucket.go", BySubagent: true}, "may only read"},
		{"builder", runtime.Tool{Name: "Bash", Command: "git commit -m x", BySubagent: true}, "may only read"},
		{"builder", runtime.Tool{Name: "Bash", Command: "sh -c 'ov mail check'", BySubagent: true}, "may only read"},
		{"builder", runtime.Tool{Name: "mcp__overstory__task", BySubagent: true}, "may only read"},
		{"scout", runtime.Tool{Name: "Read", Reads: []string{p.Root + "/.env"}, BySubagent: true}, "project's rules"},
		{"builder", runtime.Tool{Name: "collaborationspawn_agent"}, "overstory sling"},
		{"builder", runtime.Tool{Name: "mcp__codex_tui__create_thread"}, "overstory sling"},
		{"builder", runtime.Tool{Name: "request_user_input_async"}, "--type question"},
		{"builder", runtime.Tool{Name: "Bash", Command: "make deploy-eu"}, "releases are made by hand"},
	} {
		err := policies[c.agent].Check(c.tool, p.Worktree)
		if (err == nil) != (c.denial == "") || err != nil && !strings.Contains(err.Error(), c.denial) {
			t.Errorf("%s: %+v\n\tgot %v, want %q", c.agent, c.tool, err, c.denial)
		}
	}
}

func TestPathsStartWhereTheAgentStands(t *testing.T) {
	p := team(t)["builder"]
	touch := runtime.Tool{Name: "Bash", Command: "touch x.go"}
	testkit.Must(t, p.Check(touch, p.Worktree+"/src"))
	if p.Check(touch, p.Root+"/src") == nil {
		t.Error("an agent that went to the user's checkout may write there")
	}
}

func TestWorktreesInATemporaryFolderAreNotScratch(t *testing.T) {
	p := team(t)["builder"]
	other := filepath.Join(t.TempDir(), "other")
	testkit.Repo{T: t, Dir: p.Root}.Git("worktree", "add", "--detach", other)
	for _, command := range []string{"touch " + other + "/new/x", "git -C " + other + " commit"} {
		if checkCommand(p, command) == nil {
			t.Errorf("allowed: %s", command)
		}
	}
}

func TestAPolicyThatSaysNothingAllowsNoWrite(t *testing.T) {
	if checkCommand(guard.Policy{}, "touch /srv/x") == nil {
		t.Error("allowed")
	}
}

// FuzzCheck holds that no command makes the guard panic or hang. The commands
// are only parsed.
func FuzzCheck(f *testing.F) {
	policies := team(f)
	for _, e := range append(examples(f, "forbidden.txt"), examples(f, "harmless.txt")...) {
		f.Add(e.command)
	}
	f.Add("a=x" + strings.Repeat("; a=$a$a", 64) + "; rm $a")
	f.Add("for a in {1..99}; do for b in {1..99}; do for c in {1..99}; do :; done; done; done")
	f.Add(strings.Repeat("echo $(", 500) + strings.Repeat(")", 500))
	f.Add("echo " + strings.Repeat("{", 100_000))
	f.Add("echo " + strings.Repeat("{a,b}", 100))
	f.Add("()0")
	f.Add("cat <<E\n" + strings.Repeat("a $x\n", 50_000) + "E")
	f.Add("rm " + strings.Repeat("a/", 50_000))
	f.Add("printf %999999999999s x | sh")
	f.Fuzz(func(t *testing.T, command string) {
		for _, agent := range []string{"builder", "scout"} {
			if err := checkCommand(policies[agent], command); err != nil && strings.Contains(err.Error(), "guard failed") {
				t.Fatal(err)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	p := team(b)["builder"]
	for b.Loop() {
		testkit.Must(b, checkCommand(p, `cd src && sed -i s/a/b/ bucket.go && go test ./... 2>&1 | tee /tmp/out && git commit -am "Fix it"`))
	}
}

func TestWhatDependsOnTheRepository(t *testing.T) {
	builder := team(t)["builder"]
	own := testkit.Repo{T: t, Dir: builder.Worktree}
	own.Git("update-ref", git.StashRef(builder.Branch), "HEAD")
	testkit.Must(t, os.Remove(filepath.Join(own.Dir, "src/bucket.go")))
	for command, allowed := range map[string]bool{
		"git checkout src/bucket.go":       true,
		"cd src && git checkout bucket.go": true,
		"git checkout feature/x":           false,
		"git stash drop":                   true,
		"/usr/bin/git stash pop":           false,
		"/usr/bin/git stash list":          true,
	} {
		if err := checkCommand(builder, command); (err == nil) != allowed {
			t.Errorf("%s: %v", command, err)
		}
	}
}
