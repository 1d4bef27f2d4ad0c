package e2e

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
)

func testPrivatePorts(t *testing.T) {
	tasks := sized(4, 20)
	w := newWorld(t)
	w.Run("init", "--gate", "node serve.js true")
	var listening sync.WaitGroup
	listening.Add(tasks)
	barrier := w.hostPort(func(string) { listening.Done(); listening.Wait() })
	w.Write("wait.sh", barrier.Tell("listening"))
	w.Write("serve.js", `const own = String(Math.random());
		require("http").createServer((_, reply) => reply.end(own)).listen(3000, "127.0.0.1", async () => {
			require("child_process").execSync(process.argv[2]);
			process.exit((await (await fetch("http://127.0.0.1:3000")).text()) === own ? 0 : 1);
		});`)
	w.Commit("Serve")
	var commands []string
	for i := range tasks {
		commands = append(commands, fmt.Sprintf("node serve.js 'sh wait.sh' && touch f%d", i))
	}
	contains(t, w.runPlan(commands, "--sandbox", "--parallel", fmt.Sprint(tasks)).String(), fmt.Sprintf("%d of %[1]d tasks landed", tasks))
}

// testGatesRunSideBySide has two gates, under the default settings, that each wait for the other.
func testGatesRunSideBySide(t *testing.T) {
	w := newWorld(t)
	w.Env = w.Env.With("GOMAXPROCS=2")
	w.Run("init", "--gate", "sh wait.sh")
	var gates atomic.Int32
	both := make(chan struct{})
	barrier := w.hostPort(func(string) {
		if gates.Add(1) == 2 {
			close(both)
		}
		<-both
	})
	w.Write("wait.sh", barrier.Tell("gating"))
	w.Commit("Wait")
	for _, name := range []string{"a", "b"} {
		w.Git("checkout", "-qb", name, "main")
		w.Write(name, "")
		w.Commit("Add " + name)
	}
	w.Git("checkout", "-q", "main")
	var merges []running
	for i, name := range []string{"a", "b"} {
		merges = append(merges, w.Start("merge", "--branch", name, "--sandbox"))
		testkit.Eventually(t, "the gate of "+name+" runs", func() bool { return int(gates.Load()) > i })
	}
	for _, merge := range merges {
		equal(t, merge.Finish().Status, 0)
	}
	equal(t, w.Git("ls-files", "a", "b"), "a\nb")
}

// testProgramsOnThePath has a PATH as direnv and fnm make it: with a folder of the project's,
// and a link in /run.
func testProgramsOnThePath(t *testing.T) {
	w := newWorld(t)
	links, err := os.MkdirTemp("/run/lock", "ov") // which anyone may write
	if err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(links) })
	home := w.At(w.Env.Get("HOME"))
	home.Write("tool/bin/.keep", "")
	testkit.Must(t, os.WriteFile(home.Dir+"/tool/bin/tool", []byte("#!/bin/sh\n"), 0o755))
	testkit.Must(t, os.Symlink(home.Dir+"/tool", links+"/current"))
	realGit, _ := w.Env.LookPath("git")
	w.Write("bin/.gitignore", "git\n")
	w.Write("shim", "#!/bin/sh\ntouch ~/stray\nexec "+realGit+` "$@"`)
	w.Commit("Add a script")
	w.Env = w.Env.With("PATH=" + w.Dir + "/bin:" + links + "/current/bin:" + w.Env.Get("PATH"))
	w.Run("init", "--gate", "tool")
	w.Write("plan.md", "- [ ] Wrap\n  - run: tool && install shim bin/git && touch a && overstory status\n  - accept: test ! -w ~\n")
	contains(t, w.Run("run", "plan.md", "--sandbox"), "1 of 1 task landed")
	equal(t, safefile.Exists(home.Dir+"/stray"), false)
}

// ownAddress returns an address of this machine's that is not on its loopback.
func ownAddress(t *testing.T) string {
	addresses, err := net.InterfaceAddrs()
	testkit.Must(t, err)
	for _, address := range addresses {
		if ip := address.(*net.IPNet).IP; ip.To4() != nil && ip.IsGlobalUnicast() {
			return ip.String()
		}
	}
	t.Skip("this machine has only its loopback")
	return ""
}

func testNetwork(t *testing.T) {
	w := newWorld(t)
	w.Run("init", "--gate", "sh call.sh gate")
	outbound, private, database := listenAt(t, ownAddress(t), nil), listenAt(t, "127.0.0.1", nil), w.hostPort(nil)
	w.Write("call.sh", outbound.Tell("$1")+"\n"+private.Tell("$1")+"\n"+database.Tell("$1")+"\n")
	w.Commit("Call")
	callers := func(s *hostServer) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(s.Heard()))), " ")
	}

	w.Run("config", "set", "sandbox.network", "none")
	contains(t, w.runPlan([]string{"sh call.sh task > f0"}, "--sandbox").String(), "1 of 1 task landed")
	equal(t, callers(outbound), "task")
	equal(t, callers(database), "gate task")

	w.Run("config", "set", "sandbox.network", "outbound")
	w.Run("doctor", "--category", "gate")
	equal(t, callers(outbound), "gate task")
	equal(t, callers(private), "")
}

func testSecretsAndSigning(t *testing.T) {
	shortHome := socketDir(t) // for gpg's socket; made first, so that it is removed last
	w := newWorld(t)
	w.Env = w.Env.With("HOME="+shortHome, "GH_TOKEN=secret-of-the-forge", "AWS_SECRET_ACCESS_KEY=key-of-the-cloud", "MINE=own-variable")
	home, shared := w.At(w.Env.Get("HOME")), t.TempDir()
	for _, name := range []string{".ssh/id", ".netrc", ".config/gh/hosts.yml", ".aws/credentials", ".codex/auth.json", "diary", "notes"} {
		home.Write(name, name+"\n")
	}
	w.shell("gpg --batch --passphrase '' --quick-generate-key test@example.com ed25519")
	t.Cleanup(func() { _ = proc.Cmd{Args: []string{"gpgconf", "--kill", "all"}, Env: w.Env}.Run(context.Background()) })
	w.Git("config", "commit.gpgSign", "true")
	w.Git("config", "user.signingKey", "test@example.com")
	w.Run("init", "--gate", "! gpg --list-secret-keys test@example.com")
	w.Run("config", "set", "sandbox.enabled", "true")
	w.Run("config", "set", "sandbox.hidden", `["~/diary", "$MINE", "!~/.aws", "!$AWS_*"]`)
	w.Run("config", "set", "sandbox.writable", shared)
	testkit.Must(t, os.WriteFile(filepath.Join(w.Dir, ".git/hooks/commit-msg"), []byte("#!/bin/sh\nprintf '\\nKeys: %s\\n' \"$(ls ~/.ssh | wc -l)\" >> \"$1\"\n"), 0o755))

	look := `(cd; cat .ssh/id .netrc .config/gh/hosts.yml .aws/credentials .codex/auth.json diary notes; echo $GH_TOKEN $AWS_SECRET_ACCESS_KEY $MINE) > `
	o := w.runPlan([]string{look + proc.Quote(shared+"/seen") + "; touch f0; git add f0; git commit -m Look"})
	contains(t, o.String(), "1 of 1 task landed")
	equal(t, w.At(shared).Read("seen"), ".aws/credentials\nnotes\nkey-of-the-cloud\n")
	w.shell("git verify-commit main")
	contains(t, w.Git("log", "-1", "--format=%B"), "Keys: 0")
	w.Refused("sandbox.enabled is on", "merge", "--all", "--sandbox=false")
}

func testSharedSetUp(t *testing.T) {
	w := newWorld(t)
	w.Run("init", "--gate", "deps/run && cmp deps/built source.in && test ! -e deps/trace && touch deps/trace")
	runs := w.hostPort(nil)
	w.Write("setup.sh", runs.Tell("ran")+`
		mkdir deps ~/.cache/tool; cp source.in deps/built; cp go.sum ~/.cache/tool/sum; cd deps; touch $(seq 100)
		printf '#!/bin/sh\ntest -e 100 -o -e deps/100 && cmp %s/../go.sum ~/.cache/tool/sum\n' "$PWD" > run; chmod +x run`)
	w.Write("go.sum", "one\n")
	w.Write("source.in", "one\n")
	w.Commit("Set up")
	w.Run("config", "set", "worktrees.setup", "sh setup.sh")
	land := func(setUps int, commands ...string) {
		t.Helper()
		before := len(runs.Heard())
		var plan string
		for _, command := range commands {
			plan += fmt.Sprintf("- [ ] %s\n  - run: deps/run && test ! -e deps/trace && touch deps/trace && rm deps/100 && %[1]s\n", command)
		}
		w.Write("plan.md", plan)
		w.Run("run", "plan.md", "--sandbox", "--optimistic")
		equal(t, len(runs.Heard())-before, setUps)
		equal(t, strings.Count(w.Read("plan.md"), "[x]"), len(commands))
	}
	land(1, "touch a", "touch b", "touch c")
	land(1, "echo two > go.sum")
	land(1, "echo two > source.in")
	land(0, "touch d")
	equal(t, w.Git("ls-files", "deps"), "")
	equal(t, safefile.Exists(filepath.Join(w.Env.Get("HOME"), ".cache/tool")), false)

	w.Run("config", "set", "sandbox.shareSetup", "false")
	land(1, "touch e")
}

func testProjectsInside(t *testing.T) {
	t.Run("node", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.Env = w.Env.With("npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false")
		for i := range 80 {
			w.Write(fmt.Sprintf("vendor/package/lib/%d.js", i), "")
		}
		w.Write("vendor/package/package.json", `{"name": "twice", "version": "1.0.0"}`)
		w.Write("vendor/package/index.js", "module.exports = (n) => 2 * n;\n")
		w.Write("package.json", `{"scripts": {"test": "node --test"}, "workspaces": ["lib"], "dependencies": {"twice": "file:vendor/twice.tgz"}}`)
		w.Write("lib/package.json", `{"name": "lib", "version": "1.0.0"}`)
		w.Write("lib/index.js", "module.exports = 1;\n")
		w.Write("a.test.js", `require("assert").equal(require("twice")(require("lib")), 42);`)
		w.Write(".gitignore", "node_modules\n")
		w.shell("tar -C vendor -czf vendor/twice.tgz package && rm -r vendor/package && npm install")
		w.Commit("A project")
		w.Write("plan.md", "- [ ] Answer\n  - run: sed -i s/1/21/ lib/index.js && npm ci && npm test\n")
		contains(t, w.Run("run", "plan.md", "--sandbox", "--allow-red"), "1 of 1 task landed")
	})
	t.Run("python", func(t *testing.T) {
		t.Parallel()
		w := newWorld(t)
		w.Env = w.Env.With("PATH=" + testkit.Python(t) + ":" + w.Env.Get("PATH"))
		w.Write("pyproject.toml", "[project]\nname = \"answer\"\nversion = \"1\"\n[project.scripts]\nanswer = \"answer:show\"\n")
		w.Write("src/answer/__init__.py", "VALUE = 1\ndef show(): print(VALUE)\n")
		w.Write("tests/test_answer.py", "import answer\ndef test_it(): assert answer.VALUE == 42\n")
		w.Write(".gitignore", ".venv\n*.egg-info\n__pycache__\n")
		w.Commit("A project")
		const test = `.venv/bin/python -m pytest -q && test "$(.venv/bin/answer)" = 42`
		w.Run("init", "--gate", test)
		w.Run("config", "set", "worktrees.setup", "python -m venv --without-pip --system-site-packages .venv && .venv/bin/python -m pip install -q --no-index --no-build-isolation -e .")
		w.Write("plan.md", "- [ ] Answer\n  - run: sed -i s/1/42/ src/answer/__init__.py && "+test+"\n")
		contains(t, w.Run("run", "plan.md", "--sandbox", "--allow-red"), "1 of 1 task landed")
	})
	t.Run("go", func(t *testing.T) {
		t.Parallel()
		testkit.Need(t, "go")
		w := newWorld(t)
		w.Env = w.Env.With("CGO_ENABLED=0", "GOTOOLCHAIN=local", "GOPROXY=off")
		w.Write("go.mod", "module example.com/answer\n\ngo 1.22\n")
		w.Write("main.go", "package main\n\nconst value = 1\n\nfunc main() { println(value) }\n")
		w.Write("main_test.go", "package main\n\nimport \"testing\"\n\nfunc TestIt(t *testing.T) {\n\tif value != 42 {\n\t\tt.Fail()\n\t}\n}\n")
		w.Commit("A project")
		// To compile the testing package with an empty cache takes long.
		test := map[bool]string{false: `test "$(go run . 2>&1)" = 42`, true: "go build -o /tmp/answer . && go test ./..."}[*fullSoak]
		w.shell("go telemetry off; " + strings.ReplaceAll(test, "/tmp/answer", "/dev/null") + " || true") // as the person has
		cache := func() string { return w.shell("find ~/.cache -type f | sort | cksum") }
		before := cache()
		w.Write("plan.md", "- [ ] Answer\n  - run: sed -i s/1/42/ main.go && "+test+"\n")
		contains(t, w.Run("run", "plan.md", "--sandbox", "--allow-red", "--gate", test), "1 of 1 task landed")
		equal(t, cache(), before)
	})
}

func testItFailsClosed(t *testing.T) {
	w := newWorld(t)
	trace := filepath.Join(t.TempDir(), "ran")
	touch := proc.Quote("touch", trace)
	w.Run("init", "--gate", touch)
	w.Git("branch", "work", w.Git("commit-tree", "-p", "HEAD", "-m", "Work", "HEAD^{tree}"))
	with := func(script string) *world {
		bin := t.TempDir()
		testkit.Must(t, os.Symlink(programPath(t), filepath.Join(bin, "overstory")))
		w.shell("for p in git tmux sh touch slirp4netns; do ln -sf $(command -v $p) " + proc.Quote(bin) + "; done")
		if script != "" {
			testkit.Must(t, os.WriteFile(filepath.Join(bin, "bwrap"), []byte("#!/bin/sh\n"+script), 0o755))
		}
		return &world{w.Repo, w.Env.With("PATH=" + bin)}
	}
	task := w.Task("Work")
	w.Write("plan.md", "- [ ] Work\n  - run: "+touch+"\n")
	for advice, broken := range map[string]*world{
		"apt install bubblewrap":       with(""),
		"bubblewrap 0.11 or later":     with("echo 'bwrap: Unknown option --overlay-src' >&2; exit 1"),
		"to make user namespaces: see": with("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1"),
	} {
		broken.Refused(advice, "run", "plan.md", "--sandbox")
		broken.Refused(advice, "sling", task, "--name", "ann", "--run", touch, "--sandbox")
		broken.Refused(advice, "merge", "--branch", "work", "--sandbox")
		broken.Refused(advice, "doctor", "--category", "sandbox")
	}
	// One that breaks while it is on lets nothing run either.
	w.Run("config", "set", "sandbox.enabled", "true")
	contains(t, with("exit 1").Try("doctor", "--category", "gate").String(), "the sandbox cannot start")
	w.Run("config", "set", "sandbox.command", "env")
	w.Refused("it let a command write", "run", "plan.md")
	equal(t, safefile.Exists(trace), false)
	equal(t, w.Agent("ann").AgentName, "")
}

func testItStaysOnForItsWork(t *testing.T) {
	w := newWorld(t)
	w.Run("init", "--gate", "test -e deps/100 && { test -w ~ -a -e outside || test ! -w ~ -a ! -e outside; }")
	w.Run("config", "set", "worktrees.setup", "mkdir deps && cd deps && touch $(seq 100)")
	w.Sling("ann", "test ! -w ~ && touch inside", "--sandbox")
	w.Await("ann", "finished")
	merged := w.Try("merge", "--all")
	equal(t, merged.Status, 0)
	contains(t, merged.Err, "The sandbox stays on, since the work of ann has not landed")

	w.Write("plan.md", "- [ ] Yolo\n  - run: test -w ~ && touch outside\n")
	o := w.Try("run", "plan.md", "--allow-red", "--yolo")
	contains(t, o.String(), "1 of 1 task landed", "With --sandbox, which works on this machine")
	equal(t, safefile.Exists(filepath.Join(w.Dir, ".git", "overstory-sandbox")), false)

	w.Sling("bob", "exec sleep 3600", "--sandbox")
	w.Refused("bob runs in it", "merge", "--all", "--sandbox=false")
	w.As("bob").Refused("turn the sandbox off", "merge", "--all", "--sandbox=false")
	w.Run("stop", "bob", "--clean-worktree")
	w.Run("merge", "--all", "--sandbox=false")
}

func sandboxRuntime(t testing.TB) string {
	return testkit.NPM(t, "@anthropic-ai/sandbox-runtime@0.0.84")
}

func testAWrapper(t *testing.T) {
	w := newWorld(t)
	w.Env = w.Env.With("PATH=" + sandboxRuntime(t) + ":" + filepath.Dir(agentcli.Node(t)) + ":" + w.Env.Get("PATH"))
	home := w.At(w.Env.Get("HOME"))
	home.Write(".ssh/id", "key\n")
	w.Write("wrapper", srtWrapper)
	testkit.Must(t, os.Chmod(filepath.Join(w.Dir, "wrapper"), 0o755))
	const confined = "! touch ~/stray && ! cat ~/.ssh/id"
	w.Run("init", "--gate", confined)
	w.Run("config", "set", "sandbox.command", "./wrapper")
	o := w.runPlan([]string{confined + " && touch f0 && git add f0 && git commit -m Add"}, "--sandbox")
	contains(t, o.String(), "1 of 1 task landed")
	equal(t, safefile.Exists(filepath.Join(home.Dir, "stray")), false)
}

// srtWrapper is the one that docs/sandbox.md shows.
const srtWrapper = `#!/bin/sh
node -e '
const paths = (name) => process.env["OVERSTORY_SANDBOX_" + name].split("\n").filter(Boolean);
const online = process.env.OVERSTORY_SANDBOX_NETWORK !== "none";
console.log(JSON.stringify({
  filesystem: { allowWrite: paths("WRITABLE"), denyRead: paths("HIDDEN"), denyWrite: [] },
  network: { allowedDomains: online ? ["api.anthropic.com"] : [], deniedDomains: [] },
}));' > "$TMPDIR/srt.json" || exit
exec srt --settings "$TMPDIR/srt.json" -- "$@"
`
