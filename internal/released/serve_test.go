package released

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// requests are methods and routes, each with its body if it has one.
const requests = `
	GET /
	GET /api/status
	GET /api/events
	GET /api/agents/builder-5/screen
	GET /api/agents/builder-5/diff
	GET /api/agents/nobody/diff
	GET /api/nothing
	POST /api/mail/$QUESTION/reply {"text": "As I said."}
	POST /api/mail/$QUESTION/reply no JSON
	POST /api/requests/t-9/reject {"text": "We do need it"}
	POST /api/requests/t-7/accept {}
	POST /api/requests/t-7/accept {}`

func TestTheRoutesOfServe(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "serve")
	question := a.findQuestion()
	address := a.serve()

	for _, line := range lines(requests) {
		method, rest, _ := strings.Cut(strings.ReplaceAll(line, "$QUESTION", question), " ")
		route, body, _ := strings.Cut(rest, " ")
		request, err := http.NewRequestWithContext(t.Context(), method, "http://"+address.Host+route, strings.NewReader(body))
		testkit.Must(t, err)
		request.Header.Set("Authorization", "Bearer "+address.Query().Get("token"))
		a.check(line, respond(t, request))
	}
	for _, c := range []struct{ question, url string }{
		{"GET the address that it prints", address.String()},
		{"GET /api/status without the token", "http://" + address.Host + "/api/status"},
	} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, c.url, nil)
		testkit.Must(t, err)
		a.check(c.question, respond(t, request))
	}
}

// serve starts the server, and returns the address that it prints.
func (w *world) serve() *url.URL {
	server := w.command(w.T.Context(), "exec overstory serve --json")
	server.Cancel = func() error { return server.Process.Signal(os.Interrupt) }
	stdout, err := server.StdoutPipe()
	testkit.Must(w.T, err)
	testkit.Must(w.T, server.Start())
	w.T.Cleanup(func() { _ = server.Wait() }) // it reports the end of the test's context

	var printed map[string]string
	testkit.Must(w.T, json.NewDecoder(stdout).Decode(&printed))
	address, err := url.Parse(printed["url"])
	testkit.Must(w.T, err)
	return address
}

// respond makes a request, and returns the status, the type and, of JSON, the
// body. Of a stream it takes the first event.
func respond(t *testing.T, request *http.Request) string {
	response, err := http.DefaultClient.Do(request)
	testkit.Must(t, err)
	defer func() { _ = response.Body.Close() }() // it was only read

	kind := response.Header.Get("Content-Type")
	answer := map[string]any{"status": response.StatusCode, "type": kind}
	switch kind {
	case "application/json":
		body, err := io.ReadAll(response.Body)
		testkit.Must(t, err)
		answer["body"] = json.RawMessage(body)
	case "text/event-stream":
		event := firstEvent(t, response.Body)
		answer["event"], answer["body"] = event["event"], json.RawMessage(event["data"])
	}
	return marshal(t, answer)
}

// firstEvent returns the fields of a stream's first event.
func firstEvent(t *testing.T, stream io.Reader) map[string]string {
	fields := map[string]string{}
	scanner := bufio.NewScanner(stream)
	for scanner.Scan() && scanner.Text() != "" {
		name, value, _ := strings.Cut(scanner.Text(), ": ")
		fields[name] = value
	}
	testkit.Must(t, scanner.Err())
	return fields
}
