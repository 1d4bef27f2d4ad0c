package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

func TestFollowShowsEachEventOnceUntilInterrupted(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init")
	w.Run("mail", "send", "--to", "ann", "--subject", "before", "--body", "x")
	feed := w.Start("feed", "--follow", "--json")
	testkit.Eventually(t, "the past is shown", func() bool { return strings.Contains(feed.Output(), "before") })
	w.Run("mail", "send", "--to", "ann", "--subject", "after", "--body", "x")
	testkit.Eventually(t, "the new event is shown", func() bool { return strings.Contains(feed.Output(), "after") })
	feed.Signal(syscall.SIGINT)
	o := feed.Finish()
	equal(t, o.Status, 0)
	equal(t, strings.Count(o.Out, "\n"), 2)
}
