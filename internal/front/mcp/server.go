// Package mcp offers overstory to an agent as tools, on stdio. A tool parses,
// makes one call, and answers: no rule lives here, and no state that a restart
// would lose.
package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/cluster/worker"
	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/harness"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// Options say whom a server serves.
type Options struct {
	Project app.Options // the project need not exist until a tool needs it
	Runtime string      // the CLI that started the server, if it said
	Version string
	Web     http.RoundTripper // nil is http.DefaultTransport
}

type server struct {
	Options
	tools *sdk.Server
	out   *output
	host  int // the process of the CLI that has started it

	effects      map[string]effect // by tool
	listen       func()            // begins to watch for the session's mail
	brokerGitHub func()            // begins to answer its delegates' questions about GitHub
	background   sync.WaitGroup

	mu   sync.Mutex
	live omo.Live
}

// Serve answers requests until in ends.
func Serve(ctx context.Context, opts Options, in io.ReadCloser, out io.WriteCloser) error {
	s := &server{Options: opts, effects: map[string]effect{}, out: &output{WriteCloser: out}, host: os.Getppid()}
	s.Project.Dir = safefile.Resolve(opts.Project.Dir)
	ctx, cancel := context.WithCancel(ctx)
	defer s.endSessionIfKilled(context.WithoutCancel(ctx))
	defer s.background.Wait()
	defer cancel()

	s.listen = sync.OnceFunc(func() {
		if !s.isAgent() {
			s.background.Go(func() { s.wakeOnMail(ctx) })
		}
	})
	s.brokerGitHub = sync.OnceFunc(func() { s.serveGitHub(ctx) })
	if place, err := app.Locate(s.Project); err == nil && place.Initialised() {
		s.listen()
	}

	s.tools = sdk.NewServer(&sdk.Implementation{Name: "overstory", Version: opts.Version}, nil)
	s.offerAll()
	if err := s.tools.Run(ctx, &sdk.IOTransport{Reader: in, Writer: s.out}); !errors.Is(err, io.EOF) && ctx.Err() == nil {
		return err
	}
	return nil
}

func (s *server) offerAll() {
	s.offerState()
	s.offerFetch()
	if s.config().Enabled("lsp") {
		s.offerLSP()
	}
	if worker.OnNode(s.Project.Env) || broker.Inside(s.Project.Env) {
		return // only commands reach the project
	}
	s.offerGitHub()
	s.offerMail()
	s.offerAgents()
	s.offerBoard()
	if s.config().Enabled("task") {
		s.offerTasks()
		s.offerTeams()
	}
	// Each description costs tokens in every request, so an agent is not shown
	// what it may not use. The rules are the project's all the same.
	s.tools.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
			result, err := next(ctx, method, request)
			if list, ok := result.(*sdk.ListToolsResult); ok && list != nil {
				_ = s.asAgent(ctx, func(p *app.App) error { // in doubt, all are shown
					handsOn := p.Delegation.CheckHandsOn(ctx, p.Caller) == nil
					list.Tools = slices.DeleteFunc(slices.Clone(list.Tools), func(t *sdk.Tool) bool {
						if handsOn && s.effects[t.Name] == delegates {
							return false
						}
						return !s.effects[t.Name].isFor(p.Caller.Role()) || p.Sessions.MayUse(ctx, p.Caller, runtime.Tool{Name: t.Name}) != nil
					})
					return nil
				})
			}
			return result, err
		}
	})
}

func (s *server) isAgent() bool { return s.Project.Env.Get(pane.EnvAgent) != "" }

// config returns the configuration as it is now or, while that is invalid, as
// it last was.
func (s *server) config() omo.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	dir := cmp.Or(s.Project.Env.Get(pane.EnvRoot), s.Project.Dir) // an agent's worktree has only what is committed, and what it has written
	s.live.Reload(omo.Source{Dir: dir, Env: s.Project.Env, Harness: s.Runtime})
	return *s.live.Config
}

// session returns what the hooks know of the session that we serve. It is looked
// up each time, since a CLI keeps its servers when it starts a new session.
func (s *server) session() harness.Memory { return harness.Of(s.Project.Env, s.host) }

// effect is what a tool does.
type effect int

const (
	reads effect = iota // a client need not ask before calling it
	writes
	directs   // it is only for those who may start agents
	lands     // it is for them, and for a merger
	delegates // it is for them, and for a delegate that may hand tasks on
)

func (e effect) isFor(role agents.Role) bool {
	return e == reads || e == writes || role.Manages() || e == lands && role.Name == agents.Merger
}

// offer adds a tool, whose answer is text or else becomes JSON.
func offer[In any](s *server, name string, e effect, description string, do func(context.Context, In) (any, error)) {
	tool := &sdk.Tool{Name: name, Description: description, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: e == reads}}
	s.effects[name] = e
	sdk.AddTool(s.tools, tool, func(ctx context.Context, _ *sdk.CallToolRequest, in In) (*sdk.CallToolResult, any, error) {
		answer, failure := do(ctx, in)
		if failure != nil {
			answer = object{"error": object{
				"code": cmp.Or(fault.CodeOf(failure), fault.Failed), "message": failure.Error(), "refs": append([]string{}, fault.RefsOf(failure)...),
			}}
		}
		text, err := render(answer)
		return &sdk.CallToolResult{IsError: failure != nil, Content: []sdk.Content{&sdk.TextContent{Text: text}}}, nil, err
	})
}

type object = map[string]any

func render(answer any) (string, error) {
	if text, ok := answer.(string); ok {
		return text, nil
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(answer)
	return strings.TrimSpace(text.String()), err
}
