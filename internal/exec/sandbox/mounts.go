package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// mountTable is what a sandbox shows at which path. A deeper path wins, and of two that
// are the same, the later.
type mountTable struct {
	scratch string // a folder for what the mounts need
	mounts  []mount
	sealed  []string // the empty folders that become read-only once all is mounted
	err     error
}

type mount struct {
	at   string
	args []string // bubblewrap's, without at
}

func (t *mountTable) add(at string, args ...string) { t.mounts = append(t.mounts, mount{at, args}) }

// bind shows a path of the host's as it is, if there is one.
func (t *mountTable) bind(option, path string) {
	if path = safefile.Resolve(path); safefile.Exists(path) {
		t.add(path, option, path)
	}
}

func (t *mountTable) readOnly(path string) { t.bind("--ro-bind", path) }

func (t *mountTable) writable(path string) { t.bind("--bind", path) }

// empty shows an empty folder that cannot be written.
func (t *mountTable) empty(dir string) {
	t.add(dir, "--tmpfs")
	t.sealed = append(t.sealed, dir)
}

// overlay shows folders on top of each other, the lowest first. What is written goes to
// changes or, if that is "", is thrown away.
func (t *mountTable) overlay(at, changes string, lower ...string) {
	var args []string
	for _, dir := range lower {
		if safefile.Exists(dir) {
			args = append(args, "--overlay-src", dir)
		}
	}
	if changes == "" {
		t.add(at, append(args, "--tmp-overlay")...)
	} else {
		t.add(at, append(args, "--overlay", t.mkdir(changes), t.newFolder())...)
	}
}

func (t *mountTable) mkdir(dir string) string {
	t.err = errors.Join(t.err, os.MkdirAll(dir, 0o755))
	return dir
}

func (t *mountTable) newFolder() string {
	return t.mkdir(filepath.Join(t.scratch, strconv.Itoa(len(t.mounts))))
}

// file shows content at a path. What is written to it is thrown away.
func (t *mountTable) file(option, at string, content []byte) {
	path := filepath.Join(t.scratch, strconv.Itoa(len(t.mounts)))
	t.err = errors.Join(t.err, os.WriteFile(path, content, 0o600))
	t.add(at, option, path)
}

func (t *mountTable) args() (args []string) {
	slices.SortStableFunc(t.mounts, func(a, b mount) int { return strings.Count(a.at, "/") - strings.Count(b.at, "/") })
	for _, m := range t.mounts {
		args = append(append(args, m.args...), m.at)
	}
	for _, dir := range t.sealed {
		args = append(args, "--remount-ro", dir)
	}
	return args
}

// mounts returns the options by which bubblewrap shows the command its files.
func (r *run) mounts() ([]string, error) {
	t := &mountTable{scratch: r.dir}
	r.mountSystem(t)
	r.mountCaches(t)
	r.mountProject(t)
	r.mountTree(t)
	if r.Purpose == Agent {
		r.mountAgentHome(t)
	}
	for _, dir := range r.Readable {
		t.readOnly(dir)
	}
	for _, dir := range r.Writable {
		t.writable(t.mkdir(dir))
	}
	for _, path := range r.alsoWritable() {
		switch {
		case safefile.IsUnder("/dev", path):
			t.bind("--dev-bind", path)
		case safefile.Exists(path):
			t.writable(path)
		default:
			t.writable(t.mkdir(path))
		}
	}
	r.hideSecrets(t)
	return t.args(), t.err
}

// mountSystem shows the whole machine read-only, but for the folders in which its services
// listen: a socket on a read-only disk still answers.
func (r *run) mountSystem(t *mountTable) {
	t.add("/", "--ro-bind", "/")
	t.add("/dev", "--dev")
	t.add("/proc", "--proc")
	r.mountRun(t)
	if settings := safefile.Resolve("/etc/resolv.conf"); safefile.Exists(settings) {
		t.file("--ro-bind", settings, resolverSettings())
	}
	needed := append(filepath.SplitList(r.env.Get("PATH")), r.env.Get("HOME"), r.Exe, r.Project.Root, string(r.Project.Trees()))
	for _, temporary := range []string{"/tmp", "/var/tmp"} {
		if temporary = safefile.Resolve(temporary); !safefile.Exists(temporary) {
			continue
		}
		own := safefile.Resolve(t.newFolder())
		t.add(temporary, "--bind", own)
		t.add(own, "--bind", own) // Codex's own sandbox looks for every path to it
		var shown []string
		for _, path := range needed {
			if rest, inside := strings.CutPrefix(path, temporary+"/"); inside {
				top, _, _ := strings.Cut(rest, "/")
				shown = append(shown, filepath.Join(temporary, top))
			}
		}
		slices.Sort(shown)
		for _, dir := range slices.Compact(shown) {
			t.readOnly(dir)
		}
	}
}

// mountRun shows nothing of /run but programs: NixOS has its own there, and fnm the links
// to Node that it puts on PATH.
func (r *run) mountRun(t *mountTable) {
	t.add("/run", "--tmpfs")
	t.add(runtimeDir, "--perms", "0700", "--dir")
	shown := []string{"/run/current-system", "/run/wrappers"}
	for _, dir := range shown {
		t.add(dir, "--ro-bind-try", dir)
	}
	for _, dir := range filepath.SplitList(r.env.Get("PATH")) {
		dir = filepath.Clean(dir)
		if !strings.HasPrefix(dir, "/run/") || slices.ContainsFunc(shown, func(other string) bool { return safefile.IsUnder(other, dir) }) {
			continue
		}
		shown = append(shown, dir)
		target := safefile.Resolve(dir)
		if target != dir {
			t.add(dir, "--symlink", target)
		}
		if strings.HasPrefix(target, "/run/") {
			t.readOnly(target)
		}
	}
}

// mountCaches lets builds read the user's caches, and add to a layer of the worktree's.
func (r *run) mountCaches(t *mountTable) {
	var caches []string
	for _, dir := range runtime.BuildCaches(r.env) {
		caches = append(caches, safefile.Resolve(dir))
	}
	slices.Sort(caches)
	layers, last := r.state.Layers(), r.tree.Top
	for _, dir := range caches {
		if safefile.IsUnder(last, dir) || safefile.IsUnder(r.tree.Top, dir) {
			continue
		}
		last = dir
		own, lower := filepath.Join(r.state.Caches(), nameFor(dir)), []string{dir}
		if layers.Dir != "" {
			lower = append(lower, filepath.Join(layers.Caches(), nameFor(dir)))
		}
		switch {
		case safefile.IsUnder(dir, string(r.state)): // no layer can lie inside another
			t.add(dir, "--bind", t.mkdir(own))
		case r.lasting:
			t.overlay(dir, own, lower...)
		case r.ours:
			t.overlay(dir, "", append(lower, own)...)
		default:
			t.overlay(dir, filepath.Join(r.dir, nameFor(dir)), lower...)
		}
	}
}

// mountProject puts the view in place of git's folder. Of what overstory keeps there, only
// the programs show.
func (r *run) mountProject(t *mountTable) {
	t.readOnly(r.Project.Root)
	t.readOnly(r.Exe)
	t.empty(safefile.Resolve(statesOf(r.Project)))
	for _, m := range r.view.Mounts() {
		if m.Writable {
			t.add(m.To, "--bind", m.From)
		} else {
			t.add(m.To, "--ro-bind", m.From)
		}
	}
	t.empty(safefile.Resolve(r.Project.State))
	for _, programs := range []string{"bin", "python"} {
		t.readOnly(filepath.Join(r.Project.State, programs))
	}
}

// mountTree shows the worktree, with the result of set-up in it.
func (r *run) mountTree(t *mountTable) {
	top := r.tree.Top
	places := []string{top}
	if r.Purpose == SetUp {
		places = append(places, TreePath)
	} else {
		t.add(TreePath, "--symlink", top)
	}
	for _, place := range places {
		switch {
		case r.ours:
			t.add(place, "--bind", top)
		case r.Purpose == Gate || r.Purpose == Hook:
			t.overlay(place, "", top)
		default:
			t.add(place, "--ro-bind", top)
		}
		if link := filepath.Join(top, ".git"); r.tree.GitDir != link { // our own git follows it
			t.add(filepath.Join(place, ".git"), "--ro-bind", link)
		}
	}
	layers := r.state.Layers()
	for _, rel := range layers.Folders {
		dir, made := filepath.Join(top, rel), filepath.Join(layers.Tree(), rel)
		info, err := os.Lstat(dir)
		switch {
		case safefile.Resolve(dir) != dir || err == nil && !info.IsDir(): // something else has taken its place
		case !safefile.Exists(made):
			t.err = errors.Join(t.err, errors.New("what set-up made of "+rel+" is gone from "+layers.Dir))
		case r.lasting:
			t.overlay(dir, dir, made)
		default:
			t.overlay(dir, "", made, t.mkdir(dir))
		}
	}
}

// mountAgentHome lets an agent CLI keep its login and its conversation. The folder itself
// is writable, since a login is renewed under a lock there, and by renaming a new file.
func (r *run) mountAgentHome(t *mountTable) {
	t.add(t.mkdir(filepath.Join(layout.StateHome(r.env), "sessions")), "--tmpfs") // what our hooks remember of a session
	home, known := runtime.Homes(r.env, r.tree.Top)[r.Runtime]
	if !known {
		return
	}
	dir := t.mkdir(safefile.Resolve(home.Dir))
	t.writable(dir)
	for _, name := range home.Settings { // one that is missing could be made
		switch path := filepath.Join(dir, name); {
		case safefile.Exists(path):
		case strings.HasSuffix(name, "/"):
			t.mkdir(path)
		case strings.HasSuffix(name, ".json"):
			t.err = errors.Join(t.err, safefile.Write(path, []byte("{}\n"), 0o600))
		default:
			t.err = errors.Join(t.err, safefile.Write(path, nil, 0o600))
		}
	}
	for _, name := range home.Scratch {
		t.mkdir(filepath.Join(dir, name))
	}
	if home.Transcripts != "" {
		t.writable(t.mkdir(filepath.Join(dir, home.Transcripts)))
	}
	entries, err := os.ReadDir(dir)
	t.err = errors.Join(t.err, err)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		lasts := slices.ContainsFunc(append(home.Lasting, home.Login+"*"), func(glob string) bool {
			matches, _ := filepath.Match(glob, name)
			return matches
		})
		switch {
		case lasts || entry.Type() == os.ModeSymlink: // what a link leads to is read-only as it is
		case entry.IsDir() && !slices.Contains(home.Settings, name+"/"):
			t.overlay(path, "", path)
		default:
			t.add(path, "--ro-bind-try", path)
		}
	}
	if content, err := os.ReadFile(home.Mixed); err == nil {
		t.file("--bind", safefile.Resolve(home.Mixed), content)
	}
}

func (r *run) hideSecrets(t *mountTable) {
	paths, _ := r.hidden()
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && info.IsDir() {
			t.empty(path)
		} else {
			t.file("--ro-bind", path, nil)
		}
	}
}
