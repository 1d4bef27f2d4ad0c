package gitview

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Sync is Publish, and then brings the view's other refs up to date.
func (v *View) Sync(ctx context.Context) error {
	return v.withFolders(func(f folders) error { return errors.Join(v.publish(ctx, f), v.follow(f)) })
}

// Publish makes the worktree's own state and refs the same on both sides. It starts no
// process unless a ref has moved. If the branch has moved on both, the repository's
// holds, and the view's commit is saved to a ref.
func (v *View) Publish(ctx context.Context) error {
	return v.withFolders(func(f folders) error { return v.publish(ctx, f) })
}

// Finish is the last Publish, once nothing runs in the view. What was put in git's shared
// stash there would go with the view, so it is first moved to the worktree's own.
func (v *View) Finish(ctx context.Context) error {
	return v.withFolders(func(f folders) error {
		if err := v.adoptStash(f); err != nil {
			return err
		}
		return v.publish(ctx, f)
	})
}

func (v *View) adoptStash(f folders) error {
	const sharedLog = "logs/refs/stash" // which has only the entries that were made in the view
	entries, _ := f.inner.ReadFile(sharedLog)
	latest := readRef(v.inner(), "refs/stash")
	if v.Stash == "" || len(entries) == 0 || !isID(latest) {
		return nil
	}
	own, _ := f.inner.ReadFile("logs/" + v.Stash) // it may have none
	if _, err := (file{data: append(own, entries...), mode: 0o644}).write(f.inner, "logs/"+v.Stash); err != nil {
		return err
	}
	if err := writeRef(f.inner, v.Stash, latest); err != nil {
		return err
	}
	return f.inner.Remove(sharedLog)
}

func (v *View) publish(ctx context.Context, f folders) error {
	if _, err := f.inner.Stat(v.headFile()); errors.Is(err, fs.ErrNotExist) { // the view was deleted
		return v.fill(f)
	}
	inner, innerRefs := v.ownState(v.inner()), v.ownRefs(v.inner())
	outerRefs := v.ownRefs(f.outer)
	if !isID(innerRefs[v.Branch]) && v.Own[v.Branch] != "" { // nobody destroys their own branch on purpose
		innerRefs[v.Branch] = v.Own[v.Branch]
		if err := writeRef(f.inner, v.Branch, v.Own[v.Branch]); err != nil {
			return err
		}
	}
	// A Publish that was killed has moved the branch, or HEAD, to where the view has it.
	head, innerHead := readLine(f.outer, v.headFile()), readLine(v.inner(), v.headFile())
	movedOutside := outerRefs[v.Branch] != v.Own[v.Branch] && outerRefs[v.Branch] != innerRefs[v.Branch] || head != v.Head && head != innerHead
	changedInside := !maps.Equal(inner, v.Inner) || !maps.Equal(innerRefs, v.Own)
	switch {
	case changedInside && !movedOutside:
		return v.push(ctx, f, inner, innerRefs, outerRefs)
	case changedInside:
		if err := v.saveCommit(ctx, f, innerRefs[v.Branch]); err != nil {
			return err
		}
		return v.pull(f)
	case movedOutside || v.changedOutside(f):
		return v.pull(f)
	}
	return nil
}

func isID(text string) bool {
	return (len(text) == 40 || len(text) == 64) && strings.Trim(text, "0123456789abcdef") == ""
}

func (v *View) headFile() string { return path.Join(v.ownDir(), "HEAD") }

func (v *View) indexFile() string { return path.Join(v.ownDir(), "index") }

// changedOutside leaves out the index, which a mere git status writes again.
func (v *View) changedOutside(f folders) bool {
	now, index := v.ownState(f.outer), v.indexFile()
	if last, known := v.Outer[index]; known {
		now[index] = last
	}
	return !maps.Equal(now, v.Outer)
}

func (v *View) saveCommit(ctx context.Context, f folders, commit string) error {
	if err := f.importObjects(); err != nil || commit == v.Own[v.Branch] {
		return err
	}
	_, err := v.Home.Keep(ctx, git.SavedRefs+filepath.Base(v.Tree.Top), commit)
	return err
}

// pull gives the view the repository's state of the worktree.
func (v *View) pull(f folders) (err error) {
	v.Own, v.Head, v.Outer = v.ownRefs(f.outer), readLine(f.outer, v.headFile()), v.ownState(f.outer)
	for ref, id := range v.Own {
		if err := writeRef(f.inner, ref, id); err != nil {
			return err
		}
	}
	if v.Inner, err = f.copyIn(v.Outer, v.ownState(v.inner())); err != nil {
		return err
	}
	return v.save()
}

// push gives the repository the view's state of the worktree. That is read before the
// objects are copied, so none that it needs is missing.
func (v *View) push(ctx context.Context, f folders, state stamps, refs, outerRefs map[string]string) error {
	changed, removed := state.since(v.Inner)
	files := map[string]file{}
	for _, name := range changed {
		content, err := readFile(f.inner.FS(), name)
		if err != nil {
			return err
		}
		files[name] = content
	}
	delete(files, v.headFile())
	if head := v.permittedHead(); head != v.Head { // on another branch, a commit moves it without writing it
		files[v.headFile()] = file{data: []byte(head + "\n"), mode: 0o644}
	}
	if err := f.importObjects(); err != nil {
		return err
	}
	if err := v.pushRefs(ctx, f, refs, outerRefs); err != nil {
		return err
	}
	outer, err := os.OpenRoot(f.outer)
	if err != nil {
		return err
	}
	defer func() { _ = outer.Close() }() // a folder has nothing to flush
	for name, content := range files {
		if v.Outer[name], err = content.write(outer, name); err != nil {
			return err
		}
	}
	for _, name := range removed {
		if name == v.headFile() || name == v.indexFile() { // the view is being deleted, and will be filled again
			continue
		}
		delete(v.Outer, name)
		removeWithFolders(outer, name, v.ownDir())
	}
	v.Inner, v.Own, v.Head = state, refs, readLine(f.outer, v.headFile())
	return v.save()
}

// permittedHead returns the view's HEAD as the repository may have it. On a branch that
// is not the worktree's own, it is detached: git would take that branch for checked out.
func (v *View) permittedHead() string {
	head := readLine(v.inner(), v.headFile())
	if ref, attached := strings.CutPrefix(head, "ref: "); attached && ref == v.Branch {
		return head
	} else if attached {
		head = readRef(v.inner(), ref)
	}
	if !isID(head) {
		return v.Head
	}
	return head
}

func (v *View) pushRefs(ctx context.Context, f folders, refs, outerRefs map[string]string) error {
	if tip := refs[v.Branch]; tip != outerRefs[v.Branch] {
		if err := v.Home.SetRef(ctx, v.Branch, tip, outerRefs[v.Branch], "overstory: as in its sandbox"); err != nil {
			return fmt.Errorf("move %s: %w", v.Branch, err)
		}
	}
	if refs[v.Stash] == outerRefs[v.Stash] {
		return nil
	}
	if err := v.Home.Point(ctx, v.Stash, refs[v.Stash]); err != nil || refs[v.Stash] == "" {
		return err
	}
	entries, err := f.inner.ReadFile("logs/" + v.Stash) // all but the latest are only there
	if err != nil {
		return err
	}
	return safefile.Write(filepath.Join(f.outer, "logs", v.Stash), entries, 0o644)
}

// importObjects copies the view's objects that the repository lacks. It replaces none.
func (f folders) importObjects() error {
	objects := scan(f.inner.Name(), func(name string) bool {
		base := path.Base(name)
		return base == "info" || strings.HasPrefix(base, "tmp_") || strings.HasPrefix(base, ".") || strings.HasPrefix(base, "multi-pack-index")
	}, "objects", "lfs/objects")
	// Git takes a pack to be there once its index is.
	isIndex := func(name string) bool { return strings.HasSuffix(name, ".idx") }
	names := slices.Collect(maps.Keys(objects))
	indexes := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !isIndex(name) })
	for _, name := range append(slices.DeleteFunc(names, isIndex), indexes...) {
		if to := filepath.Join(f.outer, name); !safefile.Exists(to) {
			if err := copyObject(f.inner, name, to); err != nil {
				return fmt.Errorf("copy %s into the repository: %w", name, err)
			}
		}
	}
	return nil
}

func writeRef(gitDir *os.Root, ref, id string) error {
	if id == "" {
		removeWithFolders(gitDir, ref, "refs/heads")
		return nil
	}
	_, err := file{data: []byte(id + "\n"), mode: 0o644}.write(gitDir, ref)
	return err
}

func (v *View) save() error {
	data, _ := json.Marshal(v.record) // strings and numbers always marshal
	fresh := v.recordFile() + ".new"
	if err := os.WriteFile(fresh, data, 0o600); err != nil {
		return err
	}
	return os.Rename(fresh, v.recordFile())
}
