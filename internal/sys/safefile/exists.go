package safefile

import "os"

// Exists reports whether there is a file, a folder or a link at path.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Same reports whether two paths lead to one file or folder.
func Same(a, b string) bool {
	first, _ := os.Stat(a) // a missing file is the same as no other
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}
