package suite

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
)

// ciFiles are what a forge or a CI service runs, often with the project's secrets.
var ciFiles = scope.Scope(strings.Fields(`.github/workflows .github/actions .gitea/workflows .forgejo/workflows .gitlab-ci.yml .gitlab/ci
	.circleci .buildkite .travis.yml .drone.yml .woodpecker .woodpecker.yml Jenkinsfile azure-pipelines.yml bitbucket-pipelines.yml`))

// Protects returns how a file, folder or glob would give its owner a say in what judges
// the code of target, such as "a_test.go is an existing test". It returns "" if not at all.
func (s Suite) Protects(entry string, target Tree) string {
	covered := scope.Scope{entry}
	if len(covered.Overlap(ciFiles)) > 0 {
		if ciFiles.Covers(entry) {
			return entry + " is a CI file"
		}
		return entry + " can hold CI files"
	}
	c := comparison{Suite: s, target: target}
	for _, file := range slices.Concat(covered.Inside(target.Paths), covered) {
		switch kind, exists := s.kindOf(file), target.has(file); {
		case kind == test && exists:
			return file + " is an existing test"
		case kind == runner, kind == manifest && exists, kind == code && exists && c.runsScript(file):
			return file + " is a file of the gate"
		}
	}
	return ""
}
