// Package du measures what files take on a disk.
package du

import (
	"fmt"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// Size is a number of bytes.
type Size int64

// String returns it in the decimal units that people read, such as 328 MB.
func (s Size) String() string {
	value, units := float64(s), []string{"B", "kB", "MB", "GB", "TB"}
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	if value < 9.95 && units[0] != "B" {
		return fmt.Sprintf("%.1f %s", value, units[0])
	}
	return fmt.Sprintf("%.0f %s", value, units[0])
}

// Of returns what removing files and folders would free: their blocks, but for those of a
// file that has a hard link elsewhere too, as pnpm and uv make. No symbolic link is followed,
// and what is missing or cannot be read counts for nothing.
func Of(paths ...string) (size Size) {
	type file struct{ device, inode any } // whose types differ between systems
	links := map[file]int{}
	for _, path := range paths {
		_ = filepath.WalkDir(path, func(path string, entry fs.DirEntry, unreadable error) error {
			var stat syscall.Stat_t
			if unreadable != nil || syscall.Lstat(path, &stat) != nil {
				return nil
			}
			if id := (file{stat.Dev, stat.Ino}); stat.Nlink > 1 && !entry.IsDir() {
				if links[id]++; links[id] != int(stat.Nlink) {
					return nil
				}
			}
			const block = 512
			size += Size(stat.Blocks) * block
			return nil
		})
	}
	return size
}

// Freed calls remove, and returns by how much less the paths take afterwards.
func Freed(remove func() error, paths ...string) (Size, error) {
	before := Of(paths...)
	err := remove()
	return max(0, before-Of(paths...)), err
}

// SharesBlocks reports whether dir is on a kind of disk where a copy may share its blocks
// with the original. No size can tell then whether they would be freed.
func SharesBlocks(dir string) bool {
	const btrfs, xfs, bcachefs, zfs = 0x9123683e, 0x58465342, 0xca451a4e, 0x2fc12fc1
	var disk unix.Statfs_t
	return runtime.GOOS == "darwin" || unix.Statfs(dir, &disk) == nil && slices.Contains([]uint32{btrfs, xfs, bcachefs, zfs}, uint32(disk.Type))
}
