package safefile

import (
	"os"
	"path/filepath"
	"strings"
)

// maxLinks is where Linux, too, decides that links go round in a circle.
const maxLinks = 40

// Resolve returns the absolute path, free of links and dots, of the file that
// opening path would reach or create. The file need not exist, and a link that
// dangles is followed all the same. As for the kernel, link/.. is the folder
// above the link's target.
func Resolve(path string) string {
	if !filepath.IsAbs(path) {
		dir, _ := os.Getwd() // without one, no relative path opens anyway
		path = dir + "/" + path
	}
	resolved := "/"
	for links := 0; path != ""; {
		var name string
		name, path, _ = strings.Cut(path, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil || links == maxLinks {
			resolved = next
			continue
		}
		links++
		path = target + "/" + path
		if filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return resolved
}

// IsUnder reports whether path is dir or lies in it. It follows no link.
func IsUnder(dir, path string) bool {
	return strings.HasPrefix(path+"/", strings.TrimSuffix(dir, "/")+"/")
}
