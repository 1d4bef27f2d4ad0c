package planner

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/base/fault"
)

func checkFree(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fault.New(fault.Duplicate, "%s exists", path).Hint("name another file with --out")
	}
	return nil
}

// WriteNew writes a plan to a file that does not exist yet, and returns its path.
// Without a path it takes the first of plan.md, plan-2.md and so on that is free.
func WriteNew(path string, text []byte) (string, error) {
	name := cmp.Or(path, "plan.md")
	for n := 2; path == "" && checkFree(name) != nil; n++ {
		name = fmt.Sprintf("plan-%d.md", n)
	}
	if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
		return "", err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", cmp.Or(checkFree(name), err)
	}
	_, err = file.Write(text)
	return name, errors.Join(err, file.Close())
}
