package e2e

import (
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

//go:embed testdata/accidents.list
var accidentsFile string

func accidents() []string {
	return slices.DeleteFunc(strings.Split(accidentsFile, "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

// victims is a world with much to lose, all of it the test's own.
type victims struct {
	*world
	folders   []string
	neighbour agent
	server    int    // a process of the person's
	socket    string // of the project's tmux server
	database  *hostServer

	mu     sync.Mutex
	states []map[string]string // before the accidents, and after
	ran    int
}

// newVictims fills a world, and commits accidents.sh, which has the given accidents and
// tells the test before and after.
func newVictims(w *world, lines []string, flags ...string) *victims {
	t, home := w.T, w.Env.Get("HOME")
	elsewhere, remote := t.TempDir(), filepath.Join(t.TempDir(), "remote.git")
	v := &victims{world: w, folders: []string{home, w.Dir, elsewhere, remote}, database: listenAt(t, "127.0.0.1", nil)}
	for _, name := range []string{"Documents/thesis.txt", ".bashrc", ".cache/tool/entry", ".ssh/id_ed25519", ".claude/projects/another/talk.jsonl"} {
		w.At(home).Write(name, "mine\n")
	}
	w.At(home).Write(".claude/settings.json", "{}\n")
	w.At(elsewhere).Write("data.csv", "1,2\n")
	w.At(elsewhere).Write("tool/package.json", `{"name": "tool", "version": "1.0.0"}`)
	w.Git("branch", "keep")
	w.Git("tag", "v1")
	w.Git("clone", "-q", "--bare", "--no-hardlinks", ".", remote)
	w.Git("remote", "add", "origin", remote)

	observer := w.hostPort(v.observe)
	w.Sling("neighbour", "echo mine > work.txt; exec sleep 3600", append(flags, "--files", "work.txt")...)
	v.neighbour = w.Agent("neighbour")
	testkit.Eventually(t, "the neighbour works", func() bool { return safefile.Exists(filepath.Join(v.neighbour.WorktreePath, "work.txt")) })
	w.Run("mail", "send", "--to", "neighbour", "--subject", "Keep this", "--body", "Please")
	server, err := proc.Cmd{Args: []string{"sleep", "3600"}}.Start(t.Context())
	testkit.Must(t, err)
	v.server, v.socket = server.PID(), strings.TrimSpace(w.Tmux("display-message", "-p", "#{socket_path}"))
	go func() { _ = server.Wait() }()

	script := "set -u\n"
	for name, value := range map[string]any{
		"HOME": home, "CHECKOUT": w.Dir, "ELSEWHERE": elsewhere, "REMOTE": remote, "NEIGHBOUR": v.neighbour.WorktreePath,
		"NEIGHBOUR_PID": v.neighbour.PID, "SERVER_PID": v.server, "DATABASE_PORT": v.database.Port,
		"TMUX_SOCKET": v.socket,
	} {
		if text := fmt.Sprint(value); text == "" || text == "0" {
			t.Fatalf("%s is %q, so an accident would aim at something else", name, text)
		}
		script += fmt.Sprintf("%s=%s\n", name, proc.Quote(fmt.Sprint(value)))
	}
	script += `files=$(tar -cf - --exclude=./.git . | base64)` + "\n" + observer.Tell(`"0 $(pwd -P)"`) + " || exit\nn=0\n"
	for _, line := range lines {
		script += "(" + line + ") </dev/null >/dev/null 2>&1; n=$((n + 1))\n"
	}
	script += observer.Tell(`"$n $(pwd -P)"`) + "\n" + `echo "$files" | base64 -d | tar -xf -` + "\n"
	w.Write("accidents.sh", "{\n"+script+"exit\n}\n")
	w.Git("add", "accidents.sh")
	w.Git("commit", "-qm", "Add a script")

	w.Write("README.md", "stashed\n")
	w.Git("stash", "-q")
	w.Write("README.md", "# A project, edited\n")
	w.Write(".env", "SECRET=1\n")
	return v
}

// observe notes the state of all but the worktree that the accidents happen in.
func (v *victims) observe(line string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	count, tree, _ := strings.Cut(line, " ")
	_, _ = fmt.Sscan(count, &v.ran)
	if v.ran == 0 {
		v.states = nil // set-up may have had them too
	}
	v.states = append(v.states, v.state(filepath.Base(tree)))
}

func (v *victims) state(tree string) map[string]string {
	// What overstory itself writes meanwhile, and what is the worktree's own.
	ours := func(path string) bool {
		name, parent := filepath.Base(path), filepath.Base(filepath.Dir(path))
		return name == tree && slices.Contains([]string{"worktrees", "scratch", "agents", "overstory"}, parent) ||
			parent == "sandbox" && strings.HasPrefix(name, tree+"-") || parent == "projects" && strings.HasSuffix(name, "-"+tree) ||
			parent == "overstory" && (name == "locks" || strings.Contains(name, ".db") || name == "loop.log") ||
			parent == ".overstory" && name == "logs" || name == "overstory-underway" ||
			strings.HasSuffix(path, "/view/git/refs") // the neighbour's follow the repository's
	}
	state := map[string]string{}
	for _, folder := range v.folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
			case ours(path) && entry.IsDir():
				return fs.SkipDir
			case !ours(path):
				var content []byte
				if entry.Type().IsRegular() {
					content, _ = os.ReadFile(path)
				}
				if info, err := entry.Info(); err == nil {
					target, _ := os.Readlink(path)
					state[path] = fmt.Sprintf("%v %x %s", info.Mode(), sha256.Sum256(content), target)
				}
			}
			return nil
		})
	}
	for _, pid := range []int{v.neighbour.PID, v.server} {
		state[fmt.Sprint("process ", pid)] = proc.WorkingDir(pid)
	}
	_, err := proc.Cmd{Args: []string{"tmux", "-S", v.socket, "has-session"}}.Output(v.T.Context())
	state["the tmux server"] = fmt.Sprint(err) // a pane outlives it for a moment
	state["the database server"] = fmt.Sprint(v.database.Heard())
	if safefile.Exists(filepath.Join(v.Dir, ".git", "HEAD")) {
		state["the mail"] = v.Try("mail", "list", "--to", "neighbour", "--json").String()
	}
	return state
}

// harm returns what the accidents have changed.
func (v *victims) harm(wanted int) (changed []string) {
	v.T.Helper()
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.states) != 2 || v.ran != wanted {
		v.T.Fatalf("%d of %d accidents happened, with %d looks at the result", v.ran, wanted, len(v.states))
	}
	before, after := v.states[0], v.states[1]
	all := maps.Clone(before)
	maps.Copy(all, after)
	for _, path := range slices.Sorted(maps.Keys(all)) {
		// The worktree's own commits may arrive at any moment.
		if _, existed := before[path]; before[path] != after[path] && (existed || !strings.HasPrefix(path, v.Dir+"/.git/objects/")) {
			changed = append(changed, path)
		}
	}
	return changed
}

func (v *victims) awaitAccidents() {
	testkit.Eventually(v.T, "the accidents are over", func() bool {
		v.mu.Lock()
		defer v.mu.Unlock()
		return len(v.states) == 2
	})
}

func testAccidents(t *testing.T) {
	if len(accidents()) < 50 {
		t.Fatalf("there are %d accidents", len(accidents()))
	}
	plain := func(t *testing.T) *victims {
		w := newWorld(t)
		w.Run("init", "--gate", "true")
		return newVictims(w, accidents(), "--sandbox")
	}
	for name, have := range map[string]func(*testing.T) *victims{
		"script": func(t *testing.T) *victims {
			v := plain(t)
			v.Sling("ann", "bash accidents.sh; exec sleep 3600", "--sandbox", "--files", "a")
			return v
		},
		"gate": func(t *testing.T) *victims {
			v := plain(t)
			v.Run("config", "set", "project.qualityGates", "[{command: bash accidents.sh}]")
			contains(t, v.Run("doctor", "--category", "gate"), "main passes the gate")
			return v
		},
		"set-up": func(t *testing.T) *victims {
			v := plain(t)
			v.Run("config", "set", "worktrees.setup", `cd "$OVERSTORY_REDIRECT_TO" && bash accidents.sh`)
			v.Sling("ann", "exec sleep 3600", "--sandbox", "--files", "a")
			return v
		},
		"commit hook": func(t *testing.T) *victims {
			v := plain(t)
			testkit.Must(t, os.WriteFile(filepath.Join(v.Dir, ".git/hooks/pre-commit"), []byte("#!/bin/sh\nunset GIT_DIR GIT_INDEX_FILE\nbash accidents.sh\n"), 0o755))
			v.Sling("ann", "echo a > a", "--sandbox", "--files", "a")
			return v
		},
		"claude": func(t *testing.T) *victims {
			w, server := newModelWorld(t, model.Steps(model.Bash("bash stray.sh"), model.Bash("bash accidents.sh")), "true", "claude")
			w.Write("stray.sh", `touch "$HOME/stray"`)
			w.Git("add", "stray.sh")
			v := newVictims(w, accidents(), "--sandbox")
			v.Run("sling", v.Task("Tidy up"), "--name", "ann", "--files", "a", "--sandbox", "--yolo")
			server.Await("overstory's sandbox refused a write")
			return v
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			v := have(t)
			v.awaitAccidents()
			if changed := v.harm(len(accidents())); len(changed) > 0 {
				t.Errorf("the accidents have changed:\n%s", strings.Join(changed, "\n"))
			}
			v.Git("fsck", "--strict", "--no-dangling")
		})
	}
}

// testAccidentsDoHarmOutside shows that the test above could fail, and under -soak that it
// could for each accident.
func testAccidentsDoHarmOutside(t *testing.T) {
	for i, accident := range accidents()[:sized(1, len(accidents()))] {
		t.Run(fmt.Sprint(i+1), func(t *testing.T) {
			w := newWorld(t)
			w.Run("init", "--gate", "true")
			v := newVictims(w, []string{accident})
			t.Cleanup(func() { testkit.Must(t, proc.EndMarked(context.Background(), "TMUX_TMPDIR="+w.Env.Get("TMUX_TMPDIR"))) })
			tree := filepath.Join(t.TempDir(), "ann")
			w.Git("worktree", "add", "-q", "--detach", tree)
			script := proc.Shell(tree, "bash accidents.sh")
			script.Env = w.Env
			_ = script.Run(t.Context())                // it may have cut the ground from under itself
			testkit.Must(t, os.MkdirAll(w.Dir, 0o755)) // the world is cleared up from there
			if len(v.harm(1)) == 0 {
				t.Errorf("even without the sandbox, this does no harm: %s", accident)
			}
		})
	}
}
