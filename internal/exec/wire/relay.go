package wire

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"
)

// A hook is a process of its own, and a TLS handshake costs the hub half as much
// as a call. So a worker's job keeps one connection, and relays the calls of its
// agent's processes over that. A relay adds nothing to a call, not even a token.

// relayHeader is on an answer that comes from a relay and not from the hub. It
// says whether the hub may have had the call.
const (
	relayHeader = "Overstory-Relay"
	relaySent   = "sent"
	relayUnsent = "unsent"
)

// Relay passes the calls that arrive at a Unix socket on to the hub, over this
// client's connection, until stop is called. A client whose ticket names the socket
// calls through it.
func (c *Client) Relay(socket string) (stop func(), err error) {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", socket)
	if err != nil {
		return nil, err
	}
	quiet := log.New(io.Discard, "", 0) // the caller hears of each failure
	server := &http.Server{ErrorLog: quiet, ReadHeaderTimeout: 30 * time.Second, Handler: &httputil.ReverseProxy{
		Transport: c.direct, ErrorLog: quiet,
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(&url.URL{Scheme: "https", Host: c.ticket.Hub}) },
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			w.Header().Set(relayHeader, relaySent)
			if isUnsent(err) {
				w.Header().Set(relayHeader, relayUnsent)
			}
			w.WriteHeader(http.StatusBadGateway)
			_, _ = io.WriteString(w, err.Error())
		},
	}}
	go func() { _ = server.Serve(listener) }() // without it, each caller makes a connection of its own
	return func() { _ = errors.Join(listener.Close(), server.Close()) }, nil
}

// dialRelay returns the way to the relay at socket.
func dialRelay(socket string) transport {
	return transport{&http.Transport{DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
}

// relayFailure returns what a relay says of a call that the hub did not answer, or nil.
func relayFailure(response *http.Response) error {
	fate := response.Header.Get(relayHeader)
	if fate == "" {
		return nil
	}
	why, _ := io.ReadAll(response.Body) // a part of it will do
	if fate == relayUnsent {
		return unsentError{errors.New(string(why))}
	}
	return errors.New(string(why))
}

// transport is an http.Transport whose errors say whether anything was sent.
type transport struct{ *http.Transport }

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	var connected atomic.Bool
	ctx := httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	response, err := t.Transport.RoundTrip(request.WithContext(ctx))
	if err != nil && !connected.Load() {
		err = unsentError{err}
	}
	return response, err
}

// unsentError is the failure of a call that has surely not taken effect.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

func isUnsent(err error) bool { return errors.As(err, new(unsentError)) }
