package lsp

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/textproto"
	"strconv"
	"sync"
)

type message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *struct {
		Message string `json:"message"`
	} `json:"error,omitempty"`
}

type object = map[string]any

var errGone = errors.New("the language server has exited")

// conn is JSON-RPC with a server, one request at a time.
type conn struct {
	writing sync.Mutex
	out     io.Writer
	lastID  int

	replies chan message
	hear    func(message) // takes all that is no reply
	gone    chan struct{}
}

func newConn(in io.Reader, out io.Writer, hear func(message)) *conn {
	c := &conn{out: out, replies: make(chan message, 16), hear: hear, gone: make(chan struct{})}
	go func() {
		defer close(c.gone)
		for r := bufio.NewReader(in); ; {
			m, err := receive(r)
			if err != nil {
				return
			}
			c.route(m)
		}
	}()
	return c
}

func receive(r *bufio.Reader) (m message, err error) {
	header, err := textproto.NewReader(r).ReadMIMEHeader()
	if err != nil {
		return m, err
	}
	size, err := strconv.ParseInt(header.Get("Content-Length"), 10, 64)
	if err != nil {
		return m, err
	}
	body, err := io.ReadAll(io.LimitReader(r, size))
	return m, errors.Join(err, json.Unmarshal(body, &m))
}

// route never waits: what nobody is there to take is not wanted any more.
func (c *conn) route(m message) {
	if m.Method == "" {
		offer(c.replies, m)
		return
	}
	c.hear(m)
	if m.ID != nil {
		// Nothing that we let a server ask needs more of an answer. Should it fail, the next call says so.
		go func() { _ = c.send(message{ID: m.ID, Result: json.RawMessage("null")}, nil) }()
	}
}

func offer[T any](to chan T, value T) {
	select {
	case to <- value:
	default:
	}
}

func (c *conn) send(m message, params any) (err error) {
	m.Version = "2.0"
	if params != nil {
		if m.Params, err = json.Marshal(params); err != nil {
			return err
		}
	}
	body, _ := json.Marshal(m) // its parts are JSON already
	c.writing.Lock()
	defer c.writing.Unlock()
	if _, err := fmt.Fprintf(c.out, "Content-Length: %d\r\n\r\n%s", len(body), body); err != nil {
		return errGone
	}
	return nil
}

func (c *conn) notify(method string, params any) error {
	return c.send(message{Method: method}, params)
}

func (c *conn) call(ctx context.Context, method string, params, result any) error {
	c.lastID++
	id := strconv.Itoa(c.lastID)
	if err := c.send(message{ID: json.RawMessage(id), Method: method}, params); err != nil {
		return err
	}
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-c.gone:
			return errGone
		case reply := <-c.replies:
			switch {
			case string(reply.ID) != id: // its caller gave up
			case reply.Error != nil:
				return errors.New(reply.Error.Message)
			case reply.Result == nil:
				return nil
			default:
				return json.Unmarshal(reply.Result, result)
			}
		}
	}
}
