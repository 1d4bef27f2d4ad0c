package deps

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// stampOf returns a text that changes when anything at or under path does. It reads no file.
func stampOf(path string) string {
	sum := sha256.New()
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil // what cannot be seen is left out, each time
		}
		if info, err := entry.Info(); err == nil {
			fmt.Fprintln(sum, name, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
		return nil
	})
	return fmt.Sprintf("%.12x", sum.Sum(nil))
}

// isLarge reports whether path is a folder that is not worth copying. A small one is, since
// our own git has to find such things as husky's hooks.
func isLarge(path string) bool {
	const mostFiles, mostBytes = 64, 1 << 20
	files, size, enough := 0, int64(0), errors.New("enough")
	err := filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == path {
			return err
		}
		if info, err := entry.Info(); err == nil {
			files, size = files+1, size+info.Size()
		}
		if files > mostFiles || size > mostBytes {
			return enough
		}
		return nil
	})
	return errors.Is(err, enough)
}

// anyUnder reports whether matches is true of an entry at or under one of paths, or one
// cannot be read. It is given the entry's path from the top of the worktree.
func (s *setUp) anyUnder(paths []string, matches func(rel string, entry fs.DirEntry) bool) bool {
	return slices.ContainsFunc(paths, func(top string) bool {
		return filepath.WalkDir(filepath.Join(s.Dir, top), func(name string, entry fs.DirEntry, err error) error {
			if rel, _ := filepath.Rel(s.Dir, name); err == nil && matches(rel, entry) {
				return errors.New("found")
			}
			return err
		}) != nil
	})
}

// holdsCaches reports whether earlier gates have left something that set-up may build on.
// What it then made would be of their commits too, or lack what it found done.
func (s *setUp) holdsCaches(ctx context.Context) bool {
	if !s.Scratch {
		return false
	}
	others, err := s.bench().Others(ctx)
	return err != nil || s.anyUnder(others, func(rel string, _ fs.DirEntry) bool { return s.caches.Covers(rel) })
}

// leadsBack reports whether a copy of paths would have another worktree use the code of
// this one, or of the checkout. In the sandbox set-up sees a path that is right for each, so
// only links are looked at. Without it a file may hold the path, as a virtual environment's do.
func (s *setUp) leadsBack(paths []string) bool {
	place := safefile.Resolve(s.Dir)
	return s.anyUnder(paths, func(rel string, entry fs.DirEntry) bool {
		if entry.Type() == fs.ModeSymlink {
			target, _ := os.Readlink(filepath.Join(s.Dir, rel))
			return safefile.IsUnder(place, target) || strings.Contains(rel, "node_modules/") && safefile.IsUnder(s.Project.Root, target)
		}
		if s.layered || !entry.Type().IsRegular() {
			return false
		}
		content, err := os.ReadFile(filepath.Join(s.Dir, rel))
		return err != nil || bytes.Contains(content, []byte(place))
	})
}

// copyAll copies a file or a folder as it is. With share, it fails unless the copy shares its blocks.
func copyAll(ctx context.Context, from, to string, share bool) error {
	args := []string{"cp", "-a"}
	if share {
		args = append(args, "--reflink=always")
	}
	_, err := proc.Cmd{Args: append(args, "--", from, to)}.Output(ctx)
	return err
}

// hasReflinks reports whether cp may be able to share blocks between files in dir.
func hasReflinks(dir string) bool {
	return runtime.GOOS == "linux" && du.SharesBlocks(dir)
}

func sameDisk(a, b string) bool {
	var first, second unix.Stat_t
	return unix.Stat(a, &first) == nil && unix.Stat(b, &second) == nil && first.Dev == second.Dev
}
