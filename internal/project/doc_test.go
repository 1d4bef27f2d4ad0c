package project

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestTheMapNamesEveryFile(t *testing.T) {
	doc, err := os.ReadFile("doc.go")
	if err != nil {
		t.Fatal(err)
	}
	var mapped, files []string
	for line := range strings.Lines(string(doc)) {
		if row, ok := strings.CutPrefix(line, "//\t"); ok {
			mapped = append(mapped, strings.Fields(row[len("old folders "):])...)
		}
	}
	paths, _ := filepath.Glob("*.go") // the pattern is valid
	for _, path := range paths {
		if path != "doc.go" && !strings.HasSuffix(path, "_test.go") {
			name, _, _ := strings.Cut(strings.TrimSuffix(path, ".go"), "_")
			files = append(files, name)
		}
	}
	slices.Sort(mapped)
	slices.Sort(files)
	if files = slices.Compact(files); !slices.Equal(mapped, files) {
		t.Errorf("doc.go names\n%v\nand the files are\n%v", mapped, files)
	}
}
