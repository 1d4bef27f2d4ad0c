package landing

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/merge"
)

func TestAResolverIsToldHowToReadWhatIsTooLong(t *testing.T) {
	long := strings.Repeat("Words. ", 3000)
	brief := resolveBrief(merge.Conflict{Base: "base", Diff: long, Landed: []merge.Entry{{Task: "t-7", Description: long}}})
	for _, want := range []string{"Read them with: `overstory task show t-7`", "Read it with: `git diff base "} {
		if !strings.Contains(brief, want) {
			t.Errorf("want %q in the brief", want)
		}
	}
}
