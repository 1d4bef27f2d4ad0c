package pulls_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
)

var waiting = flag.Int("waiting", 5, "how many pull requests wait for an hour")

// The loop keeps its default settings, on a fake clock. Of the requests, a third have checks
// that never end, and the rest wait for approval.
func TestWaitingRequestsStayUnderAFifthOfTheLimit(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{Approvals: 1, Checks: []string{"ci"}})
	var plan strings.Builder
	for i := range *waiting {
		fmt.Fprintf(&plan, "- [ ] Write %[1]d\n  run: touch file-%[1]d\n", i)
	}
	epic := p.run(plan.String())
	equal(t, strings.Count(p.Stages(epic), "review"), *waiting)
	opening := p.hub.Usage().Requests
	for number := 1; number <= *waiting; number++ {
		p.hub.Report(p.pull(number).Head, "ci", []forge.CheckState{forge.Pending, forge.Passed, forge.Passed}[number%3], "")
	}

	for range time.Hour / (10 * time.Second) {
		p.Clock.Advance(10 * time.Second)
		p.Step()
	}
	hour := p.hub.Usage()
	requests := hour.Requests
	t.Logf("%d pull requests: %d requests to open them, and %d in an hour of waiting, which spent %d of the REST limit and %d points of GraphQL",
		*waiting, opening, requests, hour.Spent["core"], hour.Spent["graphql"])
	// The quick form would not see one call for each pull request and poll, but for the second bound.
	if requests < 100 || requests > min(forgekit.HourlyLimit/5, 150+4**waiting) {
		t.Errorf("%d requests in an hour", requests)
	}
	equal(t, strings.Count(p.needs(), "waits for approval"), *waiting)
}
