package suite_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/suite"
)

func TestProtects(t *testing.T) {
	judges := suite.Suite{Tests: scope.Scope{"**/*_test.go", "**/testdata"}, Gate: []string{"./gate.sh"}}
	target := suite.Tree{
		Paths: []string{"api/a.go", "api/a_test.go", "api/testdata/in", "docs/a.md", "gate.sh", "go.mod", "tools/release.sh", "web/package.json"},
		Read:  func(string) []byte { return nil },
	}
	for entry, want := range map[string]string{
		"api/a.go": "", "api/new_test.go": "", "api/testdata/new": "", "docs": "", "go.mod": "", "tools/release.sh": "", "new/package.json": "",
		".github/README.md":         "",
		"api/a_test.go":             "api/a_test.go is an existing test",
		"api":                       "api/a_test.go is an existing test",
		"api/*/in":                  "api/testdata/in is an existing test",
		"gate.sh":                   "gate.sh is a file of the gate",
		"api/Makefile":              "api/Makefile is a file of the gate",
		"web/package.json":          "web/package.json is a file of the gate",
		".github/workflows/new.yml": ".github/workflows/new.yml is a CI file",
		".github":                   ".github can hold CI files",
		"**":                        "** can hold CI files",
	} {
		if got := judges.Protects(entry, target); got != want {
			t.Errorf("%s: got %q, want %q", entry, got, want)
		}
	}
}
