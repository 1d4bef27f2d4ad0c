package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/browser"
)

// serve starts the server, and returns the address that it prints first.
func (w *world) serve() (*url.URL, running) {
	w.T.Helper()
	server := w.Start("serve")
	testkit.Eventually(w.T, "the server prints its address", func() bool { return strings.Contains(server.out.String(), "\n") })
	address, err := url.Parse(strings.TrimSpace(server.out.String()))
	testkit.Must(w.T, err)
	return address, server
}

// request returns the status and the body of the answer. headers are names and values.
func request(t *testing.T, method, address, body string, headers ...string) (int, string) {
	t.Helper()
	r, err := http.NewRequestWithContext(t.Context(), method, address, strings.NewReader(body))
	testkit.Must(t, err)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	r.Host = r.Header.Get("Host")
	response, err := http.DefaultClient.Do(r)
	testkit.Must(t, err)
	defer func() { _ = response.Body.Close() }()
	if response.Header.Get("Content-Type") == "text/event-stream" {
		return response.StatusCode, "" // it has no end
	}
	data, err := io.ReadAll(response.Body)
	testkit.Must(t, err)
	return response.StatusCode, string(data)
}

func TestServeAnswersOnlyItsOwnPage(t *testing.T) {
	t.Parallel()
	w, _ := liveRun(t)
	w.Tmux("send-keys", "-t", w.Agent("builder-3").TmuxSession, "example", "Enter")
	needs := w.awaitNeeds(status.NeedQuestion, status.NeedRequest)
	address, server := w.serve()
	base, token := "http://"+address.Host, "?"+address.RawQuery
	reply := "/api/mail/" + needs[0].Message + "/reply"

	for name, c := range map[string]struct {
		query   string
		headers []string
		status  int
	}{
		"no token":       {"", nil, 401},
		"empty token":    {"?token=", []string{"Authorization", "Bearer "}, 401},
		"wrong token":    {token + "A", nil, 401},
		"another origin": {token, []string{"Origin", "http://example.test"}, 403},
		"another port":   {token, []string{"Origin", "http://127.0.0.1:1"}, 403},
		"hidden origin":  {token, []string{"Origin", "null"}, 403},
		"embedded":       {token, []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "script"}, 403},
		"rebound name":   {token, []string{"Host", "example.test", "Origin", "http://example.test"}, 403},
	} {
		for _, route := range []string{
			"GET /", "GET /api/status", "GET /api/events", "GET /api/agents/builder-3/diff", "GET /api/agents/builder-3/screen", "GET /nothing",
			"OPTIONS " + reply, "POST " + reply, "POST /api/requests/" + needs[1].Request + "/accept", "POST /api/requests/" + needs[1].Request + "/reject",
		} {
			method, path, _ := strings.Cut(route, " ")
			if code, body := request(t, method, base+path+c.query, `{"text": "no"}`, c.headers...); code != c.status || len(body) > 80 {
				t.Errorf("%s, %s: got %d %s", name, route, code, body)
			}
		}
	}
	for body, want := range map[string]int{"": 400, "[": 400, `{"text": "` + strings.Repeat("x", 1<<20): 400} {
		code, _ := request(t, "POST", base+reply+token, body)
		equal(t, code, want)
	}
	code, _ := request(t, "GET", base+reply+token, `{"text": "no"}`)
	equal(t, code, 405)
	code, _ = request(t, "GET", base+"/api/agents/..%2F..%2Fx/screen"+token, "")
	equal(t, code, 404)
	w.awaitNeeds(status.NeedQuestion, status.NeedRequest) // nothing has changed

	_, body := request(t, "GET", base+"/api/status", "", "Authorization", "Bearer "+address.Query().Get("token"))
	var served map[string]json.RawMessage
	testkit.Must(t, json.Unmarshal([]byte(body), &served))
	printed := ask[map[string]json.RawMessage](w, "status")
	equal(t, len(served), len(printed))
	equal(t, string(served["worktrees"]), string(printed["worktrees"]))

	w.Refused("not a loopback address", "serve", "--addr", "0.0.0.0:0")
	w.Refused("choose another port", "serve", "--addr", address.Host)
	server.Signal(syscall.SIGINT)
	equal(t, server.Finish().Status, 0)
}

func TestPageSeesARunThrough(t *testing.T) {
	t.Parallel()
	tab := browser.Open(t)
	w, run := liveRun(t)
	address, server := w.serve()

	// Another site gets nowhere, even with the token.
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<p>elsewhere") }))
	defer site.Close()
	tab.Visit(site.URL)
	tab.Await("p", "elsewhere")
	reply := address.JoinPath("api/mail", w.awaitNeeds(status.NeedQuestion)[0].Message, "reply")
	tab.Eval(`fetch(%q, {method: 'POST', mode: 'no-cors', body: '{"text": "no"}'})`, reply)
	w.awaitNeeds(status.NeedQuestion)

	tab.Problems = nil
	tab.Visit(address.String())
	tab.Await("h1", "1 thing needs you")
	tab.Await(".need p", "<img src=x onerror=")
	equal(t, tab.Eval(`document.images.length + ' ' + document.title.includes('acted')`), "0 false")
	equal(t, tab.Eval(`document.querySelectorAll('.graph path').length`), "2")

	tab.Click("#agents button", "builder-3")
	tab.Await("#drawer-text", "type the host")
	tab.Click("#show-diff", "")
	tab.Await("#drawer-text .added", "+draft")
	tab.Click("#close", "")

	// A half-written reply survives what happens meanwhile.
	tab.Click(".need input", "")
	tab.Type("Use ")
	w.Tmux("send-keys", "-t", w.Agent("builder-3").TmuxSession, "first", "Enter")
	tab.Await("h1", "2 things need you")
	tab.Type("8080")
	tab.Click(".need button", "Reply")
	tab.Await("#mail .message", "Use 8080")

	tab.Click(".need.request input", "")
	tab.Type("Not that host")
	tab.Click(".need.request button", "Reject")
	tab.Await("#toast", "Rejected.")
	contains(t, w.Run("task", "show", "t-3"), "Not that host")

	tab.Await(".need.parked b", "t-3") // the toast can come before the rejected request has left the page
	tab.Await(".need.request b", "t-2")
	tab.Click(".need.request button", "Accept")
	tab.Await(".task.landed", "Choose a port")
	contains(t, w.Read("port.txt"), "Use 8080")
	equal(t, tab.Eval(`[...document.querySelectorAll('.lane:first-child i')].map((i) => i.className)`), "waiting,working,landing,gate")

	light := tab.Picture()
	tab.Prefer("dark")
	equal(t, len(light) > 0 && string(light) != string(tab.Picture()), true)
	equal(t, tab.Eval(`performance.getEntriesByType('resource').filter((r) => !r.name.startsWith(location.origin)).length`), "0")
	equal(t, strings.Join(tab.Problems, "\n"), "")

	run.Signal(syscall.SIGINT)
	run.Finish()
	server.Signal(syscall.SIGINT)
	tab.Await("#link", "not connected")
}

func TestPageShowsAHundredTasksAtOnce(t *testing.T) {
	t.Parallel()
	tab := browser.Open(t)
	w := newWorld(t)
	plan := "## TODOs\n"
	for n := 1; n <= 100; n++ {
		plan += fmt.Sprintf("- [ ] %d. Port module %[1]d\n  - files: m%[1]d\n  - run: sleep 600\n", n)
		if n > 10 {
			plan += fmt.Sprintf("  - after: %d, %d\n", n-10, (n-11)/10*10+1+(n+2)%10)
		}
	}
	w.Write("plan.md", plan)
	w.Commit("Plan")
	w.Run("init", "--gate", "true")
	w.Start("run", "plan.md", "--parallel", "1")
	address, _ := w.serve()
	tab.Visit(address.String())
	tab.Await(".task.working", "Port module 1")

	const boxes = `[...document.querySelectorAll('.task')].map((e) => e.getBoundingClientRect())`
	equal(t, tab.Eval(boxes+`.filter((b) => b.right <= innerWidth && b.bottom <= innerHeight && b.width > 90).length`), "100")
	equal(t, tab.Eval(boxes+`.some((a, i, all) => all.slice(0, i).some((b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom))`), "false")
	equal(t, strings.Join(tab.Problems, "\n"), "")
}
