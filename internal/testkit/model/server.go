// Package model is a scripted model on loopback, for tests that run real agent
// CLIs. It speaks the Anthropic, OpenAI and Gemini APIs, and one script serves
// every CLI:
//
//	server := model.Start(t, model.Steps(
//		model.Write("hello.txt", "hello\n"),
//		model.Bash("git add -A && git commit -m Greet"),
//	).On("the gate failed", model.Bash("make fix")))
package model

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// Server is a running model.
type Server struct {
	URL string

	t      testing.TB
	script Script
	closed chan struct{}

	mu       sync.Mutex
	requests []Request
	errands  []Conversation
}

// Request is a conversation that reached the script.
type Request struct {
	Conversation
	Served Usage // zero until it is answered, and for a failure
}

// api is one vendor's wire format.
type api struct {
	parse  func(body []byte) (Conversation, error)
	answer func(w io.Writer, a answer) Usage
}

// answer is a step in the terms of the CLI that asked: text, or a tool call.
type answer struct {
	id, model, text, tool string
	input                 map[string]any
	code                  string // instead of input, for a tool that takes free text
	usage                 Usage
	declined              bool
	category              string // of a refusal
}

// Start starts a model that follows script until the test ends.
func Start(t testing.TB, script Script) *Server {
	s := &Server{t: t, script: script, closed: make(chan struct{})}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.handler(api{parseAnthropic, answerAnthropic}))
	mux.Handle("POST /v1/responses", s.handler(api{parseOpenAI, answerOpenAI}))
	mux.Handle("POST /v1beta/models/", s.handler(api{parseGemini, answerGemini}))
	s.serveChatGPT(mux)
	server := httptest.NewServer(mux)
	s.URL = server.URL
	t.Cleanup(func() {
		close(s.closed)
		server.Close()
	})
	return s
}

// Requests returns what the named agents have asked, oldest first. Without a
// name it returns everyone's.
func (s *Server) Requests(agents ...string) []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r Request) bool {
		return len(agents) > 0 && !slices.Contains(agents, r.Agent)
	})
}

// Errands returns what the CLIs have asked for themselves, with no tool to call,
// such as a name for the session. These never reach the script.
func (s *Server) Errands() []Conversation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.errands)
}

// Served returns the tokens reported to the named agents, or to everyone.
func (s *Server) Served(agents ...string) (total Usage) {
	for _, r := range s.Requests(agents...) {
		total.Input += r.Served.Input
		total.Output += r.Served.Output
		total.CacheRead += r.Served.CacheRead
		total.CacheWrite += r.Served.CacheWrite
	}
	return total
}

// Heard reports whether one of the named agents, or anyone, has told the model
// text.
func (s *Server) Heard(text string, agents ...string) bool {
	return slices.ContainsFunc(s.Requests(agents...), func(r Request) bool { return r.Heard(text) })
}

// Await waits until Heard.
func (s *Server) Await(text string, agents ...string) {
	s.t.Helper()
	testkit.Eventually(s.t, fmt.Sprintf("the model hears %q", text), func() bool { return s.Heard(text, agents...) })
}

func (s *Server) handler(api api) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := readBody(r)
		if err != nil {
			return // the CLI was ended
		}
		c, err := api.parse(body)
		if err != nil {
			s.t.Errorf("model: %s: %v", r.URL.Path, err)
			refuse(w, Fail(http.StatusBadRequest))
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		c.Bytes = len(body)
		if len(c.Tools) == 0 {
			s.mu.Lock()
			s.errands = append(s.errands, c)
			s.mu.Unlock()
			api.answer(w, answer{id: "errand", model: c.Model, text: "Noted."})
			return
		}
		c.identify()
		s.serve(w, r, api, c)
	}
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request, api api, c Conversation) {
	s.mu.Lock()
	n := len(s.requests)
	s.requests = append(s.requests, Request{Conversation: c})
	s.mu.Unlock()

	step := s.script(c)
	if step.after != nil {
		select {
		case <-step.after:
		case <-r.Context().Done():
			return
		case <-s.closed:
			return
		}
	}
	if step.action == fail {
		refuse(w, step)
		return
	}
	a, err := translate(step, c.Tools)
	if err != nil {
		s.t.Errorf("model: %v", err)
		refuse(w, Fail(http.StatusBadRequest))
		return
	}
	// The port keeps ids apart when a conversation moves to another server.
	a.id, a.model = fmt.Sprintf("%s_%d", s.URL[strings.LastIndex(s.URL, ":")+1:], n), c.Model

	// The tokens are on record before the CLI can act on the answer.
	var stream strings.Builder
	served := api.answer(&stream, a)
	s.mu.Lock()
	s.requests[n].Served = served
	s.mu.Unlock()
	fmt.Fprint(w, stream.String())
}

type object = map[string]any

func refuse(w http.ResponseWriter, failure Step) {
	w.Header().Set("Content-Type", "application/json")
	for name, value := range failure.headers {
		w.Header().Set(name, value)
	}
	w.WriteHeader(failure.status)
	if failure.problem == nil {
		failure.problem = object{"type": "api_error", "message": http.StatusText(failure.status)}
	}
	fmt.Fprint(w, encode(object{"type": "error", "error": failure.problem}))
}

// send writes one server-sent event, named as its type.
func send(w io.Writer, kind string, event object) {
	event["type"] = kind
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", kind, encode(event))
}

func encode(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err) // a script gave Tool an input that is not JSON
	}
	return string(data)
}
