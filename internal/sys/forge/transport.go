package forge

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
)

// Site is where a repository is, and how to get in.
type Site struct {
	API         *url.URL // GitHub's API, or the front page of a Gitea
	Owner, Name string
	Token       string
	TokenFrom   string   // the variable or the command, for messages
	Bots        []string // who is trusted without write access
}

const (
	requestLimit = 2 * time.Minute // a merge in a large repository takes its time
	largestReply = 64 << 20
	cacheSize    = 32 << 20
)

// HTTP returns the client for a site's API. It shows the token to no other host, turns
// each failure into a fault, sends nothing while a rate limit lasts, and asks
// conditionally for what it has read before, which GitHub does not count.
func (s Site) HTTP() *http.Client {
	return &http.Client{
		Transport: &transport{site: s, held: map[string]time.Time{}, cache: map[string]reply{}},
		CheckRedirect: func(next *http.Request, earlier []*http.Request) error {
			// A write that is redirected goes on as a read, and would seem to have worked.
			if next.Method != earlier[0].Method || len(earlier) > 5 {
				return fault.New(Denied, "%s/%s has moved on %s", s.Owner, s.Name, s.API.Host).
					Hint("give the remote its new address with: git remote set-url origin URL").AsTrouble()
			}
			return nil
		},
	}
}

type transport struct {
	site Site

	mu     sync.Mutex
	held   map[string]time.Time // until when, by budget; "" holds all of them
	cache  map[string]reply
	cached int // bytes
}

// reply is a response that has been read to its end.
type reply struct {
	status int
	header http.Header
	body   []byte
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ours := req.URL.Scheme == t.site.API.Scheme && strings.EqualFold(req.URL.Host, t.site.API.Host)
	key := req.Method + " " + req.URL.String() + " " + req.Header.Get("Accept")
	t.mu.Lock()
	earlier, known := t.cache[key]
	until := t.held[budgetOf(req)]
	if all := t.held[""]; all.After(until) {
		until = all
	}
	t.mu.Unlock()
	if ours && time.Now().Before(until) {
		return nil, Limited(req.URL.Host, until)
	}

	ctx, cancel := context.WithTimeout(req.Context(), requestLimit)
	defer cancel()
	out := req.Clone(ctx)
	out.Header.Set("User-Agent", "overstory")
	if ours && t.site.Token != "" {
		out.Header.Set("Authorization", "token "+t.site.Token)
	}
	if known {
		out.Header.Set("If-None-Match", earlier.header.Get("ETag"))
	}
	got, err := send(out)
	if err != nil {
		return nil, cmp.Or[error](req.Context().Err(), fault.New(Down, "cannot reach %s: %s", req.URL.Host, t.redact(err.Error())).AsTrouble())
	}
	if err := t.failure(req, got); err != nil {
		return nil, err
	}
	if known && got.status == http.StatusNotModified {
		got = earlier
	} else if ours && req.Method == http.MethodGet && got.status == http.StatusOK && got.header.Get("ETag") != "" && !isFullPage(req, got) {
		t.keep(key, got)
	}
	return &http.Response{
		StatusCode: got.status, Status: http.StatusText(got.status), Header: got.header.Clone(),
		Body: io.NopCloser(bytes.NewReader(got.body)), ContentLength: int64(len(got.body)), Request: req,
	}, nil
}

// send reads the whole reply, so that one that breaks off is a failure of the request. Of
// a huge one, which can only be a log, it keeps the end.
func send(req *http.Request) (reply, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return reply{}, err
	}
	defer func() { _ = resp.Body.Close() }() // it has only been read
	var body bytes.Buffer
	for {
		if n, err := body.ReadFrom(io.LimitReader(resp.Body, largestReply)); err != nil || n < largestReply {
			return reply{resp.StatusCode, resp.Header, body.Bytes()}, err
		}
		body.Next(body.Len() - LogLimit)
	}
}

// budgetOf names the rate limit that GitHub counts a request against.
func budgetOf(req *http.Request) string {
	switch path := strings.TrimPrefix(req.URL.Path, "/api/v3"); path {
	case "/graphql", "/api/graphql", "/search/code", "/search/issues":
		return path
	}
	return "core"
}

// isFullPage reports whether a reply is a page with no room left. Such a page stays the
// same, and keeps its ETag, when another comes to follow it.
func isFullPage(req *http.Request, got reply) bool {
	size, err := strconv.Atoi(req.URL.Query().Get("per_page"))
	var items []json.RawMessage
	return err == nil && json.Unmarshal(got.body, &items) == nil && len(items) >= size
}

func (t *transport) keep(key string, got reply) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cached += len(got.body) - len(t.cache[key].body); t.cached > cacheSize {
		clear(t.cache)
		t.cached = len(got.body)
	}
	t.cache[key] = got
}

// failure returns the fault that a reply stands for, if any, and notes a rate limit.
func (t *transport) failure(req *http.Request, got reply) error {
	reset, spent := ResetOf(got.header)
	if spent {
		t.hold(budgetOf(req), reset)
	}
	if got.status < http.StatusBadRequest {
		return nil
	}
	host, said := req.URL.Host, text.Summary(t.redact(got.message()))
	switch got.status {
	case http.StatusForbidden, http.StatusTooManyRequests:
		seconds, err := strconv.Atoi(got.header.Get("Retry-After"))
		switch {
		case err == nil:
			return t.holdAll(host, time.Duration(seconds)*time.Second)
		case spent:
			return Limited(host, reset)
		case got.status == http.StatusTooManyRequests || strings.Contains(said, "rate limit"):
			return t.holdAll(host, time.Minute) // what GitHub asks for when it names no time
		}
		return fault.New(Denied, "%s does not let the token from %s do this: %s", host, t.site.TokenFrom, said).AsTrouble()
	case http.StatusUnauthorized:
		return fault.New(Denied, "%s does not accept the token from %s", host, t.site.TokenFrom).Hint("it may have expired: make a new one").AsTrouble()
	case http.StatusNotFound, http.StatusGone:
		return fault.New(fault.NotFound, "%s has no %s, or the token may not see it", host, req.URL.Path)
	}
	if got.status >= http.StatusInternalServerError || got.status == http.StatusRequestTimeout {
		return fault.New(Down, "%s answers %d: %s", host, got.status, said).AsTrouble()
	}
	return fault.New(Refused, "%s refuses: %s", host, said)
}

// ResetOf reports whether a reply's headers say that its rate limit is used up, and until
// when by our clock, which need not agree with the forge's.
func ResetOf(header http.Header) (time.Time, bool) {
	seconds, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || header.Get("X-RateLimit-Remaining") != "0" {
		return time.Time{}, false
	}
	reset := time.Unix(seconds, 0)
	if theirs, err := http.ParseTime(header.Get("Date")); err == nil {
		reset = time.Now().Add(reset.Sub(theirs))
	}
	return reset, true
}

func (t *transport) hold(budget string, until time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held[budget] = until
}

func (t *transport) holdAll(host string, wait time.Duration) error {
	until := time.Now().Add(wait)
	t.hold("", until)
	return Limited(host, until)
}

// redact takes the token out of a message. Forgejo repeats one that it does not know.
func (t *transport) redact(message string) string {
	if t.site.Token == "" {
		return message
	}
	return strings.ReplaceAll(message, t.site.Token, "[redacted]")
}

// message returns what the reply to a failed request says.
func (r reply) message() string {
	var said struct {
		Message string
		Errors  []struct{ Message string }
	}
	_ = json.Unmarshal(r.body, &said) // a proxy's page is no JSON, and errors may have another shape
	message := cmp.Or(said.Message, http.StatusText(r.status))
	for _, detail := range said.Errors {
		if detail.Message != "" {
			message += ": " + detail.Message
		}
	}
	return message
}
