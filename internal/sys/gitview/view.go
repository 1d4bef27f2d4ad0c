// Package gitview gives a worktree a private stand-in for the repository's git folder,
// to be mounted in that folder's place.
//
// Git works in a view as usual, and whatever it does there stays there, with one
// exception: Sync carries over the worktree's own state and branch, after the objects
// that they need. So the repository is whole at every moment, whatever is killed.
package gitview

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// View is one worktree's stand-in for the git folder. It is not safe for concurrent use.
type View struct {
	dir string
	record
}

// record is what both sides held at the last Sync.
type record struct {
	Home   git.Repo // the checkout from which refs are moved
	Tree   git.Checkout
	Branch string            // the ref that the worktree may move, if any
	Stash  string            // the ref of its own stash, if any
	Own    map[string]string // where those two pointed
	Head   string            // the text of the real HEAD

	// The files of the worktree's own state, in the view and in the repository.
	Inner, Outer stamps

	followed stamps // the repository's files that the view has copies of
}

// CheckRepository refuses a repository of which no view can be made.
func CheckRepository(tree git.Checkout) error {
	if safefile.Exists(filepath.Join(tree.CommonDir, "reftable")) {
		return fault.New(fault.Unavailable, "the sandbox does not work with refs in a reftable").
			Hint("change that with: git refs migrate --ref-format=files")
	}
	return nil
}

// Create makes a view of a checkout in dir, which must not hold one. home is another
// checkout of the repository, or the same: one that outlives the view.
func Create(dir string, tree git.Checkout, home git.Repo) (*View, error) {
	if err := CheckRepository(tree); err != nil {
		return nil, err
	}
	v := &View{dir, record{Home: home, Tree: tree}}
	if name, err := os.ReadFile(filepath.Join(tree.GitDir, "overstory-branch")); err == nil {
		v.Branch, v.Stash = git.Branch(string(name)), git.StashRef(string(name))
	} else if ref, attached := strings.CutPrefix(readLine(tree.GitDir, "HEAD"), "ref: "); attached {
		v.Branch = ref
	}
	if err := os.MkdirAll(v.inner(), 0o700); err != nil {
		return nil, err
	}
	return v, v.withFolders(v.fill)
}

// Open returns the view that a killed process has left in dir. The error is
// fs.ErrNotExist if that never got to be used.
func Open(dir string) (*View, error) {
	v := &View{dir: dir}
	data, err := os.ReadFile(v.recordFile())
	return v, cmp.Or(err, json.Unmarshal(data, &v.record))
}

func (v *View) inner() string { return filepath.Join(v.dir, "git") }

func (v *View) recordFile() string { return filepath.Join(v.dir, "record.json") }

// ownDir returns the worktree's git folder, from the one that all share.
func (v *View) ownDir() string {
	if v.Tree.GitDir == v.Tree.CommonDir {
		return "."
	}
	return path.Join("worktrees", filepath.Base(v.Tree.GitDir))
}

// Mount is a folder that must show at another path for a view to work.
type Mount struct {
	From, To string
	Writable bool
}

// borrowed is where a view finds the repository's objects. Git LFS looks for its own
// beside an alternate's.
const borrowed = "borrowed"

// Mounts returns what to mount, the outermost first.
func (v *View) Mounts() []Mount {
	common := safefile.Resolve(v.Tree.CommonDir)
	mounts := []Mount{{v.inner(), common, true}}
	add := func(from, to string, writable bool) {
		if safefile.Exists(filepath.Join(common, from)) {
			mounts = append(mounts, Mount{filepath.Join(common, from), filepath.Join(common, to), writable})
		}
	}
	add("objects", borrowed+"/objects", false)
	add("lfs/objects", borrowed+"/lfs/objects", false)
	add("modules", "modules", false)
	if own := v.ownDir(); own != "." { // its submodules are nobody else's
		add(own+"/modules", own+"/modules", true)
	}
	return mounts
}

// folders is the view's git folder and the real one. No link leads out of the first.
type folders struct {
	inner *os.Root
	outer string
}

func (v *View) withFolders(fn func(folders) error) error {
	inner, err := os.OpenRoot(v.inner())
	if err != nil {
		return err
	}
	return errors.Join(fn(folders{inner, v.Tree.CommonDir}), inner.Close())
}

// unsigned ends a view's configuration. The keys are out of reach, and it is the landing
// that gets signed. No garbage is worth collecting.
const unsigned = "\n[commit]\n\tgpgSign = false\n[tag]\n\tgpgSign = false\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"

// withoutLogins returns git's configuration without the tokens that a clone can have in a
// remote's address, or in a header.
func withoutLogins(settings []byte) []byte {
	settings = regexp.MustCompile(`(https?://)[^/\s"]+@`).ReplaceAll(settings, []byte("$1"))
	return regexp.MustCompile(`(?im)^[ \t]*extraheader[ \t]*=.*$`).ReplaceAll(settings, nil)
}

// fill makes the view like the repository.
func (v *View) fill(f folders) error {
	for _, dir := range []string{"objects/info", "objects/pack", "refs/heads", borrowed + "/objects", v.ownDir()} {
		if err := f.inner.MkdirAll(dir, 0o755); err != nil {
			return err
		}
	}
	if v.ownDir() != "." && safefile.Exists(filepath.Join(v.Tree.Top, ".gitmodules")) {
		if err := os.MkdirAll(filepath.Join(v.Tree.GitDir, "modules"), 0o755); err != nil {
			return err
		}
	}
	settings, err := os.ReadFile(filepath.Join(f.outer, "config"))
	if err != nil {
		return err
	}
	if err := f.inner.WriteFile("config", append(withoutLogins(settings), unsigned...), 0o644); err != nil {
		return err
	}
	if err := f.inner.WriteFile("objects/info/alternates", []byte(filepath.Join(safefile.Resolve(f.outer), borrowed, "objects")+"\n"), 0o644); err != nil {
		return err
	}
	once := []string{"hooks", "git-crypt", v.ownDir() + "/git-crypt"}
	if v.Stash != "" {
		once = append(once, "logs/"+v.Stash)
	}
	if _, err := f.copyIn(scan(f.outer, nil, once...), nil); err != nil {
		return err
	}
	v.followed, v.Outer = nil, nil
	if err := v.follow(f); err != nil {
		return err
	}
	return v.pull(f)
}

// follow brings the view's copies of the other refs, and of the ignore rules, up to
// date. One that was changed only in the view stays so.
func (v *View) follow(f folders) error {
	// Loose refs come before packed-refs, since git moves them that way.
	roots := []string{"refs", "packed-refs", "shallow", "info"}
	if own := v.ownDir(); own != "." {
		roots = append(roots, "HEAD")
		for _, name := range []string{"commondir", "gitdir", "overstory-project", "overstory-branch"} {
			roots = append(roots, own+"/"+name)
		}
	}
	now := scan(f.outer, func(name string) bool {
		return name == v.Branch || name == v.Stash || strings.HasSuffix(name, ".lock")
	}, append(roots, v.ownDir()+"/config.worktree")...)
	if _, err := f.copyIn(now, v.followed); err != nil {
		return err
	}
	v.followed = now
	return nil
}

// ownState returns the files in which git keeps the worktree's HEAD, its index and an
// unfinished merge or rebase, in the git folder at dir.
func (v *View) ownState(dir string) stamps {
	own := v.ownDir()
	if own == "." {
		return scan(dir, nil, "HEAD", "index")
	}
	return scan(dir, func(name string) bool {
		switch name = strings.TrimPrefix(name, own+"/"); name {
		case "commondir", "gitdir", "config.worktree", "locked", "modules", "lfs", "git-crypt":
			return true
		}
		return strings.HasPrefix(name, "overstory-") || strings.HasPrefix(name, ".") || strings.HasSuffix(name, ".lock") && !v.isHookIndex(name)
	}, own)
}

// isHookIndex reports whether name is the file that git has told us, as its hook, to take
// for the index. In git commit --all that is a lock file.
func (v *View) isHookIndex(name string) bool {
	index := os.Getenv("GIT_INDEX_FILE")
	return index != "" && safefile.Same(index, filepath.Join(v.Tree.GitDir, name))
}

// ownRefs returns where the worktree's refs point in the git folder at dir.
func (v *View) ownRefs(dir string) map[string]string {
	refs := map[string]string{}
	for _, ref := range []string{v.Branch, v.Stash} {
		if ref != "" {
			refs[ref] = readRef(dir, ref)
		}
	}
	return refs
}

// readRef returns where a ref points, or "". No library would read one whose objects are
// only there once they are mounted.
func readRef(gitDir, ref string) string {
	if id := readLine(gitDir, ref); id != "" {
		return id
	}
	packed, _ := os.ReadFile(filepath.Join(gitDir, "packed-refs")) // there may be none
	before, _, found := strings.Cut(string(packed), " "+ref+"\n")
	if !found {
		return ""
	}
	return before[strings.LastIndexByte(before, '\n')+1:]
}

func readLine(dir, name string) string {
	data, _ := os.ReadFile(filepath.Join(dir, name)) // one that is missing is empty
	return strings.TrimSpace(string(data))
}
