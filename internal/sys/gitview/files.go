package gitview

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
	"time"
)

// stamp changes when a file does. Git replaces most of its files, so the inode tells
// apart two that were written in one tick of the clock.
type stamp struct {
	Size, Modified int64
	Inode          uint64
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()}
	if sys, ok := info.Sys().(*syscall.Stat_t); ok {
		s.Inode = sys.Ino
	}
	return s
}

// stamps holds files by their paths from a git folder.
type stamps map[string]stamp

// scan returns the files at and under roots, but for what skip names.
func scan(dir string, skip func(name string) bool, roots ...string) stamps {
	found := stamps{}
	for _, root := range roots {
		_ = fs.WalkDir(os.DirFS(dir), path.Clean(root), func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil: // it is not there, or no longer
			case skip != nil && skip(name) && entry.IsDir():
				return fs.SkipDir
			case skip != nil && skip(name):
			case entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink:
				if info, err := entry.Info(); err == nil {
					found[name] = stampOf(info)
				}
			}
			return nil
		})
	}
	return found
}

// since returns the files that differ from before, and those that have gone.
func (s stamps) since(before stamps) (changed, removed []string) {
	for name, now := range s {
		if before[name] != now {
			changed = append(changed, name)
		}
	}
	for name := range before {
		if _, stays := s[name]; !stays {
			removed = append(removed, name)
		}
	}
	return changed, removed
}

// copyIn carries the repository's changes since before into the view, and returns the
// stamps of the copies.
func (f folders) copyIn(now, before stamps) (stamps, error) {
	changed, removed := now.since(before)
	copies := stamps{}
	copyOne := func(name string) error {
		content, err := readFile(os.DirFS(f.outer), name)
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err == nil {
			copies[name], err = content.write(f.inner, name)
		}
		return err
	}
	if slices.Contains(changed, "packed-refs") { // before the loose refs that it stands in for go
		if err := copyOne("packed-refs"); err != nil {
			return nil, err
		}
	}
	for _, name := range removed { // first, since a ref may take the place of a folder
		removeWithFolders(f.inner, name, "refs/heads")
	}
	for _, name := range changed {
		if name == "packed-refs" {
			continue
		}
		if err := copyOne(name); err != nil {
			return nil, err
		}
	}
	return copies, nil
}

// file is a small file, or a link.
type file struct {
	data     []byte
	mode     fs.FileMode
	modified time.Time
}

func readFile(folder fs.FS, name string) (file, error) {
	info, err := fs.Lstat(folder, name)
	if err != nil {
		return file{}, err
	}
	if info.Mode().Type() == fs.ModeSymlink {
		target, err := fs.ReadLink(folder, name)
		return file{data: []byte(target), mode: info.Mode()}, err
	}
	data, err := fs.ReadFile(folder, name)
	return file{data, info.Mode(), info.ModTime()}, err
}

// write replaces the named file, and returns its stamp. It keeps the time, by which git
// tells what an index may not have noticed.
func (f file) write(folder *os.Root, name string) (stamp, error) {
	fresh := name + ".overstory.lock" // which git, and scan's callers, pass over
	err := folder.MkdirAll(path.Dir(name), 0o755)
	_ = folder.Remove(fresh) // a killed process may have left one
	switch {
	case err != nil:
	case f.mode.Type() == fs.ModeSymlink:
		err = folder.Symlink(string(f.data), fresh)
	default:
		if err = folder.WriteFile(fresh, f.data, f.mode.Perm()); err == nil {
			err = folder.Chtimes(fresh, time.Time{}, f.modified)
		}
	}
	if err != nil {
		return stamp{}, err
	}
	info, err := folder.Lstat(fresh)
	if err != nil {
		return stamp{}, err
	}
	return stampOf(info), folder.Rename(fresh, name)
}

// removeWithFolders removes a file, and the folders that this leaves empty below keep.
// Git takes an empty rebase-merge for a rebase.
func removeWithFolders(folder *os.Root, name, keep string) {
	for name != keep && name != "refs" && folder.Remove(name) == nil {
		name = path.Dir(name)
	}
}

// copyObject copies a file of any size, which is never seen in part.
func copyObject(from *os.Root, name, to string) error {
	source, err := from.Open(name)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // it was only read
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	fresh, err := os.CreateTemp(filepath.Dir(to), "tmp_obj_") // as git names those that it prunes
	if err != nil {
		return err
	}
	_, err = io.Copy(fresh, source)
	if err = errors.Join(err, fresh.Chmod(0o444), fresh.Close()); err != nil {
		return errors.Join(err, os.Remove(fresh.Name()))
	}
	return os.Rename(fresh.Name(), to)
}
