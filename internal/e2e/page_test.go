package e2e

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/front/web"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/browser"
	"github.com/overstory-go/overstory/internal/testkit/model"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

// TestPage shares one browser among its cases. All but the last play the agents in a rig.
func TestPage(t *testing.T) {
	t.Parallel()
	b := browser.Start(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, *browser.Browser)
	}{
		{"reviews", pageReviews}, {"mail", pageMail}, {"morning", pageTheMorningAfter}, {"large", pageLargePlan}, {"claude", pageWithClaudeCode},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, b) })
	}
}

// page is a tab that shows the page. The test fails if a script there throws, or is refused anything.
type page struct {
	*browser.Tab
	t *testing.T
}

func openPage(t *testing.T, b *browser.Browser, address string) page {
	p := page{b.Tab(t), t}
	t.Cleanup(func() { equal(t, p.Problems(), "") })
	p.Visit(address)
	return p
}

// serveRig serves a rig's project until the test ends, and returns the address.
func serveRig(r *rig.Rig) string {
	server := rig.Must(web.Listen(r.Ctx, r.App, ":0"))
	ctx, stop := context.WithCancel(r.Ctx)
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	r.T.Cleanup(func() {
		stop()
		testkit.Must(r.T, <-served)
	})
	return server.URL()
}

// holds fails the test unless a JavaScript expression is true now.
func (p page) holds(format string, args ...any) {
	p.t.Helper()
	if p.Eval(format, args...) != "true" {
		p.t.Errorf("not so: "+format, args...)
	}
}

// looksRight checks the page on a phone and on a laptop, light and dark: nothing is wider than
// the window, no name is cut, and the colours follow the scheme. With TEST_SCREENSHOTS, it
// saves each in that folder.
func (p page) looksRight(name string) {
	p.t.Helper()
	for _, width := range []int{400, 1280} {
		p.Resize(width, 800, 1)
		p.Until(`innerWidth === %d && all('html, dialog, dialog .body').every((e) => e.scrollWidth <= e.clientWidth)`, width)
		p.holds(`all('.task b, .item, .agent b, .need h3').every((e) => e.scrollWidth <= e.clientWidth && e.scrollHeight <= e.clientHeight + 1)`)
		for _, scheme := range []string{"dark", "light"} {
			p.Prefer(scheme)
			const green = `Number(getComputedStyle(document.documentElement).%s.match(/\d+/g)[1]) < 128`
			p.Until(green+` === %t && `+green+` === %t`, "backgroundColor", scheme == "dark", "color", scheme == "light")
			if dir := os.Getenv("TEST_SCREENSHOTS"); dir != "" {
				testkit.Must(p.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d-%s.png", name, width, scheme)), p.Picture(), 0o644))
			}
		}
	}
}

// pageWithClaudeCode has real processes: Claude Code with a scripted model, the run, and the server.
func pageWithClaudeCode(t *testing.T, b *browser.Browser) {
	open := filepath.Join(t.TempDir(), "open")
	w, _ := newModelWorld(t, model.Team(map[string]model.Script{
		"builder-2": model.Steps(
			model.Bash(`overstory mail send --to orchestrator --type question --subject "Which port?" --body "Either will do."`).Using(model.Usage{Input: 90000, Output: 9000}),
			model.Say("I have asked which port to take."),
		).On("Take 8080", model.Write("port.txt", "8080\n"), finish("Listen on 8080")),
	}), "until [ -e "+open+" ]; do sleep 0.1; done", "claude")
	w.Write("plan.md", "- [ ] 1. Choose a port\n")
	w.Commit("Plan")
	run := w.Start("run", "plan.md")
	address, server := w.serve()
	p := openPage(t, b, address.String())

	p.Await(".activity", "passes the gate")
	testkit.Must(t, os.WriteFile(open, nil, 0o600))
	p.Await(".need", "Which port?")
	p.Until(`/builder-2.*\$0\.[1-9]/.test(all('#spend .row')[0].textContent)`)
	p.Click("#agents button", "builder-2")
	p.Await(".terminal", "I have asked which port to take.")
	p.looksRight("terminal")
	p.Press("Escape")

	// Another site gets nowhere, even with the token.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>elsewhere") }))
	defer site.Close()
	elsewhere := b.Tab(t)
	elsewhere.Visit(site.URL)
	elsewhere.Await("p", "elsewhere")
	elsewhere.Eval(`fetch(%q, {method: 'POST', mode: 'no-cors', body: '{"text": "no"}'})`, address.JoinPath("api/mail", w.awaitNeeds(status.NeedQuestion)[0].Message, "reply"))
	w.awaitNeeds(status.NeedQuestion)

	// A suspended server shows wherever the page is scrolled to, and the clocks stand where it stopped.
	const clocks = `all('time').map((e) => e.textContent).join()`
	p.Click(".need textarea", "")
	p.Type("Take 8080")
	server.Signal(syscall.SIGSTOP)
	defer server.Signal(syscall.SIGCONT)
	p.Await(".stale-notice", "It may be suspended")
	stopped, aTickLater := p.Eval(clocks), p.Eval(`Date.now() + 1100`)
	p.Await("h1", "out of date")
	p.holds(`all('.need .primary')[0].ariaDisabled === 'true'`)
	p.looksRight("stale")
	p.Resize(1280, 400, 1)
	p.Until(`(scrollTo(0, 9999), scrollY > 0 && box(all('.stale-notice')[0]).top >= 0)`)
	p.Until(`Date.now() > %s`, aTickLater)
	equal(t, p.Eval(clocks), stopped)
	server.Signal(syscall.SIGCONT)

	p.Click(".need button", "Reply to builder-2")
	p.Await("h1", "plan.md has finished")
	equal(t, run.Finish().Status, 0)
	equal(t, w.Read("port.txt"), "8080\n")
	p.Click(".activity a", "Read the report")
	p.Until(`/\$0\.[1-9].*Listen on 8080/s.test(all('.recap')[0].textContent)`)
	p.holds(`performance.getEntriesByType('resource').every((r) => r.name.startsWith(location.origin))`)

	server.Signal(syscall.SIGINT)
	p.Await(".stale-notice", "cannot be reached")
	p.Until(`document.title.startsWith('(not live)')`)
	equal(t, server.Finish().Status, 0)
}
