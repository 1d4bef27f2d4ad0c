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

// mentionsItsPlace reports whether a file or a link under paths holds the worktree's path,
// as a virtual environment's scripts do. A copy would lead back here.
func (s *setUp) mentionsItsPlace(paths []string) bool {
	place, found := []byte(safefile.Resolve(s.Dir)), errors.New("found")
	return slices.ContainsFunc(paths, func(rel string) bool {
		return filepath.WalkDir(filepath.Join(s.Dir, rel), func(name string, entry fs.DirEntry, err error) error {
			var content []byte
			switch {
			case err != nil:
			case entry.Type() == fs.ModeSymlink:
				var target string
				target, err = os.Readlink(name)
				content = []byte(target)
			case entry.Type().IsRegular():
				content, err = os.ReadFile(name)
			}
			if bytes.Contains(content, place) {
				return found
			}
			return err
		}) != nil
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
