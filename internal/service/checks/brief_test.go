package checks

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/merge"
)

func TestAReviewerIsToldHowToReadALongChange(t *testing.T) {
	got := brief(merge.Change{Entry: merge.Entry{Commit: "abc"}}, nil, nil, strings.Repeat("+line\n", 3000))
	if !strings.Contains(got, "Read it with: `git diff abc^ abc`") || strings.Contains(got, "+line") {
		t.Error(got)
	}
}
