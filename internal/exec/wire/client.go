package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Ticket lets one attempt of one agent find its hub and be believed.
type Ticket struct {
	Hub   string // HOST:PORT
	Pin   string // of the hub's key
	Agent string
	Token string

	// Clone is the folder of the project's clone on a node, and Cache the folder
	// that holds it. "" is the user's cache folder.
	Cache, Clone string

	// Relay, if not "", is the socket at which the attempt's job passes calls on.
	Relay string `json:",omitempty"`
}

// Encode returns the ticket as one word.
func (t Ticket) Encode() string {
	data, _ := json.Marshal(t) // strings always marshal
	return base64.RawURLEncoding.EncodeToString(data)
}

// DecodeTicket reads what Encode has written.
func DecodeTicket(word string) (t Ticket, err error) {
	data, err := base64.RawURLEncoding.DecodeString(word)
	return t, cmp.Or(err, json.Unmarshal(data, &t))
}

// The headers of a call.
const (
	agentHeader = "Overstory-Agent"
	callHeader  = "Overstory-Call"
	ageHeader   = "Overstory-Age" // of a repeat: how long ago a hub may first have had it
)

// keepAlive finds out within seconds that the other end has gone, however long a
// call may rightly take.
func keepAlive() *http.HTTP2Config {
	return &http.HTTP2Config{SendPingTimeout: 5 * time.Second, PingTimeout: 10 * time.Second}
}

// Client calls a hub.
type Client struct {
	ticket Ticket
	direct transport
	relay  transport

	// Waiting, if not nil, is told once in each call that the hub is out of reach.
	Waiting func(error)
}

// Dial returns a client. It connects with its first call.
func Dial(t Ticket) *Client {
	return &Client{ticket: t, relay: dialRelay(t.Relay), direct: transport{&http.Transport{
		DialContext: (&net.Dialer{Timeout: 3 * time.Second}).DialContext, TLSHandshakeTimeout: 10 * time.Second,
		ForceAttemptHTTP2: true, HTTP2: keepAlive(),
		TLSClientConfig: &tls.Config{
			MinVersion: tls.VersionTLS13,
			// No authority vouches for a hub. The pin does, in place of the usual check.
			InsecureSkipVerify: true,
			VerifyConnection: func(state tls.ConnectionState) error {
				if pinOf(state.PeerCertificates[0]) != t.Pin {
					return errors.New("its certificate is not the hub's")
				}
				return nil
			},
		},
	}}}
}

// Close closes the client's connection.
func (c *Client) Close() {
	c.direct.CloseIdleConnections()
	c.relay.CloseIdleConnections()
}

// CodeOutOfReach is the code of a call that was never answered. It may have
// taken effect.
const CodeOutOfReach fault.Code = "out_of_reach"

// Call makes the call, and repeats it until the hub answers or ctx ends.
func (r Route[In, Out]) Call(ctx context.Context, c *Client, in In) (out Out, err error) {
	header := http.Header{"Authorization": {"Bearer " + c.ticket.Token}, agentHeader: {c.ticket.Agent}, callHeader: {rand.Text()}}
	var sent time.Time
	var silence error
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if !sent.IsZero() {
			header.Set(ageHeader, time.Since(sent).String())
		}
		tried := time.Now()
		out, err = r.sendOnce(ctx, c, header, in)
		if err == nil || fault.CodeOf(err) != "" {
			return out, err
		}
		if !isUnsent(err) {
			sent = cmp.Or(sent, tried)
		}
		if ctx.Err() == nil || silence == nil { // the deadline says less than what came before it
			err = fault.New(CodeOutOfReach, "the hub at %s is out of reach: %w", c.ticket.Hub, err)
			if silence == nil && c.Waiting != nil {
				c.Waiting(err)
			}
			silence = err
		}
		select {
		case <-ctx.Done():
			return out, silence
		case <-time.After(pause/2 + mathrand.N(pause)): // so that not all come back at once
		}
	}
}

// sendOnce sends the call once. A refusal is a fault, and any other error is silence.
func (r Route[In, Out]) sendOnce(ctx context.Context, c *Client, header http.Header, in In) (out Out, err error) {
	post := func(through transport, scheme string) (*http.Response, error) {
		body, err := encode(in)
		if err != nil {
			return nil, fault.New(fault.Invalid, "%w", err)
		}
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, scheme+"://"+c.ticket.Hub+r.Path, body)
		if err != nil {
			return nil, fault.New(fault.Invalid, "%w", err)
		}
		request.Header = header.Clone()
		return through.RoundTrip(request)
	}
	var response *http.Response
	if c.ticket.Relay != "" {
		response, err = post(c.relay, "http")
	}
	if c.ticket.Relay == "" || isUnsent(err) { // the job may have gone
		response, err = post(c.direct, "https")
	}
	if err != nil {
		return out, err
	}
	defer func() { _ = response.Body.Close() }() // it was only read
	if err := relayFailure(response); err != nil {
		return out, err
	}
	if response.StatusCode == http.StatusOK {
		return decode[Out](response.Body)
	}
	no, err := decode[refusal](response.Body)
	if err != nil {
		return out, fmt.Errorf("it answered %s", response.Status)
	}
	return out, fault.New(no.Code, "%s", no.Message)
}

// refusal is a fault on its way.
type refusal struct {
	Code    fault.Code
	Message string
}
