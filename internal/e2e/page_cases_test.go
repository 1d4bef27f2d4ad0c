package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/browser"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

const tenTasks = `## TODOs
- [ ] 1. Add a token bucket
  Refill it lazily, on each call.
  - files: limit/, README.md
- [ ] 2. Read limits from the config
  - files: config/
- [ ] 3. Keep a bucket for each client
  - files: store/
- [ ] 4. Generate the table of limits
  - files: table.txt
  - run: echo limits > table.txt
- [ ] 5. Count refusals in the metrics
  - files: metrics/
- [ ] 6. Limit the HTTP server, and answer with Retry-After when a client is refused
  - after: 1, 2, 3
- [ ] 7. Limit the gRPC server
  - after: 2, 3
- [ ] 8. Back off in the client
  - after: 4
- [ ] 9. Add a load test
  - after: 6, 7, 8
- [ ] 10. Document the limits
  - after: 5, 9
`

// handIn has the holder of a task commit a file, and close the task with a summary.
func handIn(r *rig.Rig, task, file, content, summary string) {
	a := r.Holder(task)
	a.BeginTurn()
	a.Commit(file, content)
	testkit.Must(r.T, a.Close(tasks.Closing{Reason: summary}))
	a.EndTurn()
}

// graphIsClear holds if no two boxes overlap, and no line passes behind one.
const graphIsClear = `(() => {
	const boxes = all('.task').map((e) => new DOMRect(e.offsetLeft, e.offsetTop, e.offsetWidth, e.offsetHeight));
	const inside = (p, b) => p.x > b.left + 1 && p.x < b.right - 1 && p.y > b.top && p.y < b.bottom;
	const points = all('.ink path').flatMap((path) => Array.from({length: path.getTotalLength() / 40}, (_, i) => path.getPointAtLength(40 * i)));
	return points.length > 0 && !points.some((p) => boxes.some((b) => inside(p, b))) &&
		!boxes.some((a, i) => boxes.slice(0, i).some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom));
})()`

func pageReviews(t *testing.T, b *browser.Browser) {
	r := rig.New(t)
	r.Write("limit/old.go", "package limit // which moves\n")
	r.Write("limit/bench.sh", "true\n")
	r.Commit("Limits")
	hold := filepath.Join(t.TempDir(), "hold")
	r.Register(tenTasks, board.RunSettings{Review: true, Parallel: 5, Gate: []string{"while [ -e " + hold + " ]; do sleep 0.1; done; test ! -e config/unread.go"}})
	r.Settle()
	tree := r.Holder("t-2").Tree()
	tree.Write("README.md", "# Gateway\n\n<img src=x onerror=document.title='acted'>\u202e\n")
	tree.Write("limit/naïve name.bin", "\x00\x01")
	tree.Git("mv", "limit/old.go", "limit/new.go")
	testkit.Must(t, os.Chmod(filepath.Join(tree.Dir, "limit/bench.sh"), 0o755))
	handIn(r, "t-2", "limit/bucket.go", fmt.Sprintf(picturedCode, "limit"), "Added a bucket that refills on each call.")
	handIn(r, "t-3", "config/limits.go", "package config\n", "Limits come from limits.yaml.")
	handIn(r, "t-4", "store/store.go", "package store\n", "One bucket for each address.")
	r.Settle()
	r.Wait(3 * time.Minute)
	p := openPage(t, b, serveRig(r))

	// Nothing has landed, the agents are in sight, and waiting for a review is not gate time.
	p.Await("h1", "4 things need you")
	p.Until(graphIsClear)
	p.holds(`box(all('.plan .meter i')[0]).width === 0 && box(all('#agents')[0]).bottom < 800`)
	p.Await(".task[data-state=working]", "builder-6")
	p.Await(".agent", "builder-2review")
	const timeIn = `all('.lane:has([title*=token]) [data-state=%s]').reduce((sum, e) => sum + parseFloat(e.style.width), 0)`
	p.holds(timeIn+` > 80 && `+timeIn+` < 5 && all('.axis .track span').length > 1`, "review", "gate")
	p.looksRight("ten")

	// Rejecting a command's work says that it parks the task, before and after.
	p.Click(".need .primary", "Review")
	for _, text := range []string{"Generate the table", "rejecting parks this task"} {
		p.Await("dialog", text)
	}
	p.Click("dialog textarea", "")
	p.Type("Not this table")
	p.Click("dialog button", "Reject and park")
	p.Await(".done", "Rejected and parked")
	equal(t, r.Card("t-5").Parked, "it was rejected: Not this table")

	// A review has the task, the summary, the gate and each file, all as text.
	p.Click("dialog button", "Next: 1. Add a token bucket")
	for _, text := range []string{"Refill it lazily", "refills on each call", "The gate passes", "+<img src=x onerror=", "⟨U+202E⟩"} {
		p.Await("dialog", text)
	}
	equal(t, p.Eval(`all('.file summary').map((e) => [...e.children].slice(0, -1).map((part) => part.textContent).join(' '))`),
		"README.md,limit/bench.sh executable,limit/bucket.go new,limit/naïve name.bin new binary,limit/new.go renamed from limit/old.go")
	p.holds(`document.images.length === 0 && !document.title.includes('acted')`)
	p.looksRight("review")

	// A double click accepts one task. The answer does not wait for the gate.
	testkit.Must(t, os.WriteFile(hold, nil, 0o600))
	p.DoubleClick("dialog .primary", "Accept", func() { p.Await(".done", "Accepted 1. Add a token bucket (t-2)") })
	testkit.Must(t, os.Remove(hold))
	p.Await(".task[data-state=landed]", "1. Add a token bucket")
	p.Await("dialog h2", "1. Add a token bucket")
	equal(t, fmt.Sprint(r.Needs()), "[request t-3 request t-4 parked t-5]")

	// Work that is handed in again under an open review is neither swapped in nor accepted.
	p.Click("dialog button", "Next: 2. Read limits")
	p.Await("dialog", "The gate passes")
	testkit.Must(t, os.WriteFile(hold, nil, 0o600))
	handIn(r, "t-3", "config/unread.go", "package unread\n", "And one more file.")
	p.Await("dialog [role=alert]", "has changed since you opened it")
	p.holds(`all('dialog .primary')[0].ariaDisabled === 'true' && !all('dialog')[0].textContent.includes('unread.go')`)
	p.Click("dialog button", "Show it as it is now")
	p.Await("dialog .file", "config/unread.go")
	p.Await("dialog .verdict", "The gate is running")
	testkit.Must(t, os.Remove(hold))
	p.Await("dialog .verdict", "The gate does not pass")
	p.Press("Escape")

	// By keyboard alone: reject, see that it has come back, and accept.
	p.Await(".need:nth-child(1)", "3. Keep a bucket")
	p.TabTo(".need:nth-child(1) .primary", "Review")
	p.Press("Enter")
	p.TabTo("dialog textarea", "")
	p.Type("Use the client's key")
	p.Press("Tab", "Enter", "Enter")
	p.Await(".done", "builder-4")
	p.Press("Escape")
	handIn(r, "t-4", "store/store.go", "package store // by key\n", "One bucket for each key.")
	p.Await(".need:nth-child(2)", "came back")
	p.TabTo(".need:nth-child(2) .primary", "Review")
	p.Press("Enter")
	p.Await("dialog .message", "Use the client's key")
	p.TabTo("dialog .primary[aria-disabled=false]", "Accept")
	p.Press("Enter", "Enter")
	p.Await(".task[data-state=landed]", "3. Keep a bucket")
	equal(t, r.Git("show", "main:store/store.go"), "package store // by key")
	equal(t, r.OnMain("config"), false)
}

func pageMail(t *testing.T, b *browser.Browser) {
	r := rig.New(t)
	r.Register("- [ ] 1. Choose a port\n  - files: port\n- [ ] 2. Name the host\n  - files: host\n", board.RunSettings{Parallel: 2})
	r.Settle()
	ann := r.Sling(sling.Request{Name: "ann", Files: []string{"ann"}})
	rig.Must(r.Holder("t-2").Send(mail.Draft{To: mail.Owner, Type: mail.Question, Subject: unruly, Body: "Either will do."}))
	rig.Must(r.Mail.Send(r.Ctx, mail.Draft{From: mail.Program, To: ann.Name, Subject: "Merge failed", Body: "The gate fails."}))
	last := func(to string) string { return r.Messages(mail.Filter{From: mail.Owner, To: to})[0].Body }

	// A browser allows six connections to a host.
	address := serveRig(r)
	for range 6 {
		openPage(t, b, address).Await("h1", "1 thing needs you")
	}
	p := openPage(t, b, address)
	p.Await(".need", "<img src=x onerror=")
	p.Await(".need", "on 1. Choose a port")
	p.holds(`document.images.length === 0 && !document.title.includes('acted')`)

	// A reply of two lines, and the focus, outlast the asker.
	p.TabTo(".need textarea", "")
	p.Type("Use 8080,")
	p.Press("Enter")
	handIn(r, "t-2", "port", "80", "Took 80")
	r.Settle()
	p.Await(".need", "no longer waits")
	p.Type("not 80")
	p.looksRight("question")
	p.Await("#mail .unread", "Which port?")
	p.Press("Control+Enter")
	p.Await("#toast", "Sent to builder-2")
	equal(t, last("builder-2"), "Use 8080,\nnot 80")
	p.Until(`all('.need, #mail .unread').length === 0 && document.activeElement !== document.body`)
	testkit.Eventually(t, "the question is read", func() bool {
		return len(r.Messages(mail.Filter{To: mail.Owner, Type: mail.Question, Unread: true})) == 0
	})

	// A reply goes to whom its button names, and marks no mail of theirs as read.
	p.Click("#mail summary", "overstory → ann")
	p.Click("#mail textarea", "")
	p.Type("Mend the test")
	p.Click("#mail button", "Reply to ann")
	p.Await("#mail .message", "Mend the test")
	p.holds(`document.activeElement.matches('#mail textarea')`)
	contains(t, ann.BeginTurn(), "Mend the test", "The gate fails.")

	// The focus stays on a box that changes.
	p.TabTo(".task", "Name the host")
	handIn(r, "t-3", "host", "example", "Named it")
	r.Settle()
	p.Until(`document.activeElement.matches('.task[data-id=t-3][data-state=landed]')`)
}

func pageTheMorningAfter(t *testing.T, b *browser.Browser) {
	r := rig.New(t)
	r.Write("gate.sh", `[ -e bad ] || exit 0
seq -f 'ok  	shop/part%g	0.01s' 40
printf -- '--- FAIL: TestTax (0.00s)\n    tax_test.go:9: got 19, want 20\nFAIL\nFAIL\tshop/tax\t0.01s\n'
exit 1
`)
	r.Write("price_test.go", "package price // rounds up\n")
	r.Commit("Gate")
	epic := r.Register(`- [ ] 1. Add tax to the total
  - files: bad, tax
- [ ] 2. Build the catalogue
  - files: catalogue
  - run: seq 120; printf '\033]2;title\007half\r\033[K\033[1;32mbuilt\033[0m\n'; touch catalogue
- [ ] 3. Round prices
  - files: price_test.go
- [ ] 4. Call the bank
  - files: bank
  - run: echo the bank is closed; false
`, board.RunSettings{Parallel: 4, Gate: []string{"sh gate.sh"}})
	r.Settle()
	handIn(r, "t-4", "price_test.go", "package price\n", "Prices round half to even.")
	for try := range 3 {
		handIn(r, "t-2", "bad", fmt.Sprint(try), "Added 19% tax.")
		r.Settle()
	}
	equal(t, r.Stages(epic), "parked landed landed parked")
	p := openPage(t, b, serveRig(r))

	// A parked card leads with the test that fails.
	p.Await(".need .failing", "TestTax")
	p.Await(".need .output", "got 19, want 20")
	p.holds(`all('.need .output').every((e) => e.scrollHeight <= e.clientHeight && !e.textContent.includes('part1'))`)
	p.looksRight("parked")

	// A terminal shows what a terminal would, and opens at its end.
	p.Click(".task", "Build the catalogue")
	p.Await("dialog .file", "catalogue")
	p.Click("dialog button", "Terminal")
	p.Await(".terminal .ansi-2.bold", "built")
	p.holds(`all('.terminal').every((e) => e.textContent.endsWith('120\nbuilt') && e.scrollTop > 0 && e.scrollHeight - e.scrollTop - e.clientHeight < 2)`)
	p.Press("Escape")

	p.Click("nav a", "Report")
	p.Await("#remarks", "price_test.go")
	for _, text := range []string{"Prices round half to even.", "3 tries", "TestTax", "Where the time went"} {
		p.Await("main", text)
	}
	p.looksRight("report")

	// Retry with a note, and skip.
	p.Click(".need .primary", "Retry or skip")
	p.Await("dialog", "TestTax")
	p.looksRight("retry")
	p.Click("dialog textarea", "")
	p.Type("The rate is 20%")
	p.Click("dialog .primary", "Retry")
	p.Await(".done", "Retrying t-2 (task 1)")
	p.Click("dialog button", "Next: 4. Call the bank")
	p.Click("dialog button", "Skip")
	p.Await(".done", "Skipped t-5 (task 4)")
	p.Press("Escape")
	r.Settle()
	equal(t, r.Stages(epic), "working landed landed skipped")
	contains(t, string(rig.Must(os.ReadFile(r.Layout.Overlay(r.Holder("t-2").Name)))), "The rate is 20%")

	r.Holder("t-2").Tree().Git("rm", "--ignore-unmatch", "bad")
	handIn(r, "t-2", "tax", "20", "Added 20% tax.")
	r.Settle()
	p.Click("nav a", "Overview")
	p.Await("h1", "plan.md has finished")
	p.looksRight("finished")
}

func pageLargePlan(t *testing.T, b *browser.Browser) {
	plan := "## TODOs\n"
	for n := 1; n <= 300; n++ { // in layers of fifteen, of which the first eight are done
		box := map[bool]string{true: "x", false: " "}[n <= 120]
		plan += fmt.Sprintf("- [%s] %d. Port the %s of module %[2]d\n  - files: m%[2]d\n", box, n, []string{"parser", "storage layer and its migrations", "handlers"}[n%3])
		if n > 15 {
			plan += fmt.Sprintf("  - after: %d, %d\n", n-15, max(1, n-16-15*(n%7/6)))
		}
	}
	r := rig.New(t)
	r.Register(plan, board.RunSettings{Parallel: 3})
	r.Settle()
	p := openPage(t, b, serveRig(r))

	// It opens on the work that is under way, in the list and in the graph.
	const inSight = `all(%q).some((e) => e.textContent.includes(%q) && ((a, b) => a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom)(box(e), box(e.closest('.frame, .rows'))))`
	p.Until(inSight, ".task", "builder-122")
	p.holds(inSight, ".item", "builder-122")
	p.holds(`all('.task').length === 300 && all('.item').length === 300 && box(all('#agents')[0]).bottom < 800`)
	p.holds(graphIsClear)
	p.looksRight("large")

	p.Click(".filters button", "3 working")
	p.Until(`all('.item').length === 3 && all('.task:not(.faded)').length === 3`)
	p.Click(".filters button", "3 working")

	// The mouse drags and zooms the graph. A row shows its task there, and then opens it.
	const firstBox = `box(all('.task')[0])`
	left, width := p.Eval(firstBox+".left"), p.Eval(firstBox+".width")
	var x, y int
	_, err := fmt.Sscan(p.Eval(`((b) => Math.round(b.left - 20) + ' ' + Math.round(b.top))(box(all('.task[data-id=t-122]')[0]))`), &x, &y)
	testkit.Must(t, err)
	p.Drag(x, y, x-100, y)
	p.Until(`Math.abs(`+firstBox+`.left - (%s - 100)) < 2`, left)
	p.Pinch(x, y, -100)
	p.Until(firstBox+`.width > 1.1 * %s`, width)
	p.Click(".item", "200. Port")
	p.Until(inSight, ".task[aria-current=true]", "200. Port")
	p.holds(`all('dialog').length === 0`)
	p.Click(".item", "200. Port")
	p.Await("dialog h2", "200. Port")
	p.Press("Escape")

	// By keyboard alone: search, see it in the graph, follow its lines, zoom, and open it.
	p.TabTo("input[type=search]", "")
	p.Type("handlers 287")
	p.Until(`all('.item').length === 1`)
	p.Press("Tab")
	p.Until(inSight, ".task[aria-current=true]", "287. Port")
	p.Press("Tab", "ArrowLeft")
	p.Until(`/^27[12]\. /.test(document.activeElement.textContent) && all('.ink .traced').length > 1 && all('.task.faded').length > 0`)
	p.looksRight("traced")
	p.Press("0")
	p.Until(`all('.frame').every((e) => e.scrollWidth <= e.clientWidth + 1 && e.scrollHeight <= e.clientHeight + 1)`)
	fitted := p.Eval(firstBox + ".width")
	p.Press("+")
	p.Until(firstBox+`.width > 1.2 * %s`, fitted)
	p.Press("Enter")
	p.Await("dialog", "Comes after")
	p.Press("Escape")
	p.Until(`document.activeElement.matches('.task')`)

	// Follow goes back to the work, and on with it.
	p.Press("+", "+", "+", "+", "+", "+")
	p.Click(".tools button", "Follow")
	p.Until(inSight, ".task", "builder-122")
	handIn(r, "t-122", "m121", "ported", "Ported it")
	r.Settle()
	p.Await(".lane:first-child", "122. Port")
	p.holds(inSight, ".task", "builder-123")
}
