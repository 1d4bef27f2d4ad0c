package forgekit

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
)

const tokenPrefix = "ghp_made_up_for_"

// HourlyLimit is what GitHub allows a person's token in an hour: so many requests of the
// REST API, and as many points of GraphQL.
const HourlyLimit = 5000

// Usage is what the stand-in has been asked.
type Usage struct {
	Requests int            // all of them, which is what the secondary limits count
	Spent    map[string]int // of each primary limit, such as "core" and "graphql"
}

// githubServer is the stand-in's side of HTTP: tokens, rate limits, ETags and pages.
type githubServer struct {
	hub     *hub // whose lock guards what follows
	api     description
	mux     *http.ServeMux
	server  *http.Server
	storage *httptest.Server // the other host that logs are on

	usage     Usage
	resets    map[string]time.Time // of the limits that are used up
	throttled time.Time
	announce  bool // the end of that, in Retry-After
	broken    []string
}

// call is a request of the REST API.
type call struct {
	*http.Request
	server *githubServer
	who    string
	body   object
	header http.Header // of the reply
}

// raw is the body of a reply that is not JSON.
type raw string

func startGitHub(h *hub) *githubServer {
	h.t.Helper()
	s := &githubServer{hub: h, api: describe(h.t), mux: http.NewServeMux(), usage: Usage{Spent: map[string]int{}}, resets: map[string]time.Time{}}
	for operation, handle := range restRoutes() {
		method, path, _ := strings.Cut(operation, " ")
		s.mux.HandleFunc(method+" /api/v3"+strings.Replace(path, "{path}", "{path...}", 1), func(w http.ResponseWriter, r *http.Request) {
			s.serveREST(w, r, path, handle)
		})
	}
	s.mux.HandleFunc("POST /api/graphql", s.serveGraphQL)
	s.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		h.t.Errorf("the stand-in for GitHub does not know %s %s", r.Method, r.URL)
		http.NotFound(w, r)
	})
	s.storage = httptest.NewServer(http.HandlerFunc(s.serveLog))
	h.t.Cleanup(s.storage.Close)
	h.t.Cleanup(s.Stop)
	h.url = "http://127.0.0.1:0"
	s.Start()
	return s
}

// Start starts the server.
func (s *githubServer) Start() {
	s.hub.t.Helper()
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	listener, err := net.Listen("tcp", strings.TrimPrefix(s.hub.url, "http://"))
	testkit.Must(s.hub.t, err)
	server := &http.Server{Handler: http.HandlerFunc(s.serve)}
	s.hub.url, s.server = "http://"+listener.Addr().String(), server
	go func() { _ = server.Serve(listener) }() // until it is closed
}

// Stop closes the server and its connections.
func (s *githubServer) Stop() {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	_ = s.server.Close() // it may be closed already
}

// Usage returns what has been asked since the last call.
func (s *githubServer) Usage() Usage {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	usage := Usage{s.usage.Requests, maps.Clone(s.usage.Spent)}
	s.usage.Requests = 0
	clear(s.usage.Spent)
	return usage
}

// Exhaust uses up a primary rate limit, such as "core" or "graphql", until a time.
func (s *githubServer) Exhaust(resource string, until time.Time) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.resets[resource] = until
}

// Throttle imposes a secondary rate limit for a while, and may say for how long.
func (s *githubServer) Throttle(wait time.Duration, announce bool) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.throttled, s.announce = time.Now().Add(wait), announce
}

// Break has the server fail for the paths that end in one of these, and for no others.
func (s *githubServer) Break(endings ...string) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.broken = endings
}

func callerOf(r *http.Request) string {
	_, who, _ := strings.Cut(r.Header.Get("Authorization"), " "+tokenPrefix)
	return who
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have been killed
}

func (s *githubServer) serve(w http.ResponseWriter, r *http.Request) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	s.usage.Requests++
	w.Header().Set("X-GitHub-Enterprise-Version", "3.19.0")
	switch {
	case !slices.Contains(accounts, callerOf(r)):
		writeJSON(w, http.StatusUnauthorized, object{"message": "Bad credentials"})
	case time.Now().Before(s.throttled):
		if s.announce {
			w.Header().Set("Retry-After", strconv.Itoa(int(time.Until(s.throttled).Seconds())+1))
		}
		writeJSON(w, http.StatusForbidden, object{"message": "You have exceeded a secondary rate limit."})
	case slices.ContainsFunc(s.broken, func(ending string) bool { return strings.HasSuffix(r.URL.Path, ending) }):
		writeJSON(w, http.StatusInternalServerError, object{"message": "Server Error"})
	default:
		s.mux.ServeHTTP(w, r)
	}
}

// within says in the reply's headers how a primary limit stands, and reports whether
// anything is left of it.
func (s *githubServer) within(w http.ResponseWriter, resource string) bool {
	left, reset := max(HourlyLimit-s.usage.Spent[resource], 0), time.Now().Add(time.Hour)
	if time.Now().Before(s.resets[resource]) {
		left, reset = 0, s.resets[resource]
	}
	w.Header().Set("X-RateLimit-Resource", resource)
	w.Header().Set("X-RateLimit-Remaining", strconv.Itoa(left))
	w.Header().Set("X-RateLimit-Reset", fmt.Sprint(reset.Unix()))
	return left > 0
}

func (s *githubServer) serveREST(w http.ResponseWriter, r *http.Request, path string, handle handler) {
	resource := cmp.Or(map[string]string{"/search/code": "code_search", "/search/issues": "search"}[path], "core")
	if !s.within(w, resource) {
		writeJSON(w, http.StatusForbidden, object{"message": "API rate limit exceeded"})
		return
	}
	sent, err := io.ReadAll(r.Body)
	if err != nil {
		return // the client was killed
	}
	if err := s.api.checkRequest(path, r, sent); err != nil {
		s.hub.t.Errorf("GitHub's description does not allow %s %s %s: %.600v", r.Method, r.URL, sent, err)
	}
	c := call{Request: r, server: s, who: callerOf(r), header: w.Header()}
	_ = json.Unmarshal(sent, &c.body) // it has been checked
	status, body := notFound()
	if _, known := s.hub.repos[c.repo()]; known || c.PathValue("owner") == "" {
		status, body = handle(s.hub, c)
	}
	text, isRaw := body.(raw)
	data := []byte(text)
	if !isRaw {
		if data, err = s.api.render(r.Method, path, status, body); err != nil {
			s.hub.t.Errorf("GitHub's description does not allow the reply to %s %s: %.600v", r.Method, r.URL, err)
		}
		w.Header().Set("Content-Type", "application/json")
	}
	if r.Method == http.MethodGet && status == http.StatusOK {
		tag := fmt.Sprintf(`W/"%x"`, sha256.Sum256(data))
		w.Header().Set("ETag", tag)
		if r.Header.Get("If-None-Match") == tag {
			w.Header().Del("Link")
			w.WriteHeader(http.StatusNotModified) // which is free
			return
		}
	}
	s.usage.Spent[resource]++
	w.WriteHeader(status)
	_, _ = w.Write(data) // the client may have been killed
}

func (s *githubServer) serveLog(w http.ResponseWriter, r *http.Request) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	if r.Header.Get("Authorization") != "" {
		s.hub.t.Error("the token was sent to the host of the logs")
	}
	for _, c := range s.hub.checks {
		if r.URL.Path == fmt.Sprint("/", c.id) {
			for line := range strings.SplitSeq(c.log, "\n") {
				fmt.Fprintf(w, "2026-01-02T03:04:05.1234567Z %s\n", line)
			}
		}
	}
}

func (c call) repo() string { return c.PathValue("owner") + "/" + c.PathValue("repo") }

func (c call) query(name string) string { return c.URL.Query().Get(name) }

// page returns the part of a list that was asked for, and links to the next.
func (c call) page(items []object) []object {
	size, _ := strconv.Atoi(cmp.Or(c.query("per_page"), "30")) // they have been checked
	page, _ := strconv.Atoi(cmp.Or(c.query("page"), "1"))
	size = min(size, 100)
	if page*size < len(items) {
		next := c.URL.Query()
		next.Set("page", strconv.Itoa(page+1))
		c.header.Set("Link", fmt.Sprintf(`<%s%s?%s>; rel="next"`, c.server.hub.url, c.URL.Path, next.Encode()))
	}
	return append([]object{}, items[min((page-1)*size, len(items)):min(page*size, len(items))]...)
}
