// Package web serves a project as one live page.
//
// Only its owner's browser gets an answer: the server listens on loopback, and
// refuses a request that lacks its token, names another host, or comes from
// another origin. The page loads nothing from elsewhere, and shows what agents
// wrote only as text.
//
// A browser allows six connections to a host, however many tabs it has. So no request
// of the page's lasts: it asks for the view again and again, and a gate or a landing
// goes on in the background.
package web

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
)

// Server is a server that listens.
type Server struct {
	project  *app.App
	listener net.Listener
	token    string

	// Note, if not nil, is told of a failure that no request waits to hear of.
	Note func(format string, args ...any)

	life   context.Context // of Serve
	chores sync.WaitGroup  // what outlasts the request that began it
	latest latestView
	trials trials
}

// Listen opens addr, which must be on loopback. An empty host is 127.0.0.1, and
// port 0 is any that is free.
func Listen(ctx context.Context, p *app.App, addr string) (*Server, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, fault.New(fault.Usage, "%q is not HOST:PORT", addr).Hint("try: --addr 127.0.0.1:7420")
	}
	host = cmp.Or(host, "127.0.0.1")
	if !isLoopback(host) {
		return nil, fault.New(fault.Invalid, "%s is not a loopback address, and the page is not encrypted", host).
			Hint("to see it from another machine, forward the port: ssh -L %[1]s:127.0.0.1:%[1]s HOST", port)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(host, port))
	if err != nil {
		return nil, fault.New(fault.Unavailable, "%w", err).Hint("choose another port, or leave --addr out")
	}
	return &Server{project: p, listener: listener, token: rand.Text()}, nil
}

// URL returns the address to open. Whoever has it can act as the caller.
func (s *Server) URL() string { return "http://" + s.listener.Addr().String() + "/?token=" + s.token }

// Serve answers until ctx ends.
func (s *Server) Serve(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer s.chores.Wait()
	defer stop()
	s.life, s.latest.changes = ctx, s.project.Status.Changes(ctx)
	server := &http.Server{
		Handler: s.guard(s.routes()), ReadHeaderTimeout: 10 * time.Second,
		BaseContext: func(net.Listener) context.Context { return ctx }, // which ends the streams
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(s.listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// A browser keeps spare connections that never ask anything.
	patience, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := server.Shutdown(patience); !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return server.Close()
}

// guard stands before every route. The token is never a cookie, which a browser
// would hand to any other port of this machine.
func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")

		token := cmp.Or(r.URL.Query().Get("token"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
		switch {
		case !isLoopback((&url.URL{Host: r.Host}).Hostname()): // as after DNS rebinding
			http.Error(w, "this server answers only to localhost", http.StatusForbidden)
		case isForeign(r):
			http.Error(w, "this server answers only to its own page", http.StatusForbidden)
		case subtle.ConstantTimeCompare([]byte(token), []byte(s.token)) != 1:
			http.Error(w, "open the address that overstory serve printed, with its token", http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

// isForeign reports whether another site's page made the request. A link that a
// person follows is not its doing.
func isForeign(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		return origin != "http://"+r.Host
	}
	site := r.Header.Get("Sec-Fetch-Site")
	return (site == "cross-site" || site == "same-site") && r.Header.Get("Sec-Fetch-Dest") != "document"
}

func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}
