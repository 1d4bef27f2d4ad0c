package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/testkit"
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
			"GET /page/app.js", "GET /api/view", "GET /api/report", "GET /api/tasks/t-3", "POST /api/tasks/t-4/skip",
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
	code, _ = request(t, "POST", base+"/api/requests/"+needs[1].Request+"/accept"+token, `{"seen": "another version"}`)
	equal(t, code, 409)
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
