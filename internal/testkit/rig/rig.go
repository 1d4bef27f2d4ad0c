// Package rig is a project for tests of the services: real git and SQLite, with a
// fake site and a fake clock. The test plays each model, and steps the loop.
package rig

import (
	"context"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/service/loop"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Main runs a package's tests with only git and a few small tools on PATH. So no
// tmux and no agent CLI can have a part in them.
func Main(m *testing.M) int {
	testkit.Isolate()
	bin, err := os.MkdirTemp("", "rig")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(bin) }()
	for _, tool := range strings.Fields("git sh cat chmod cp grep ls mkdir mv ps rm sed sleep touch") {
		if path, found := proc.Env(os.Environ()).LookPath(tool); found {
			if err := os.Symlink(path, filepath.Join(bin, tool)); err != nil {
				panic(err)
			}
		}
	}
	proc.Env(os.Environ()).With("PATH=" + bin).Adopt()
	return m.Run()
}

// Gate is a new Rig's gate. It fails while there is a file named bad.
const Gate = "test ! -e bad"

// Rig is an initialised project, open for its owner. Its methods fail the test when
// they fail.
type Rig struct {
	testkit.Repo
	*app.App
	Clock *Clock
	Site  *Site
	// Env is added to the environment at the next restart.
	Env []string

	// The stores, for a test to look into.
	Agents *agents.Registry
	Board  *board.Store
	Events *event.Log
	Mail   *mail.Store
	Queue  *merge.Queue

	// Ctx is the context of the calls that the Rig makes.
	Ctx    context.Context
	runner *loop.Runner
	// LoseLoop has the project look as if its loop had been killed, until the next restart.
	LoseLoop func()
}

// New returns a project with one commit on main, under Gate. settings are keys of
// the configuration, each followed by its value.
func New(t testing.TB, settings ...string) *Rig {
	t.Helper()
	r := &Rig{Repo: testkit.NewRepo(t), Clock: newClock(), Ctx: t.Context()}
	r.Site = &Site{rig: r, alive: map[string]bool{}}
	first, err := app.Init(r.Ctx, r.Options(""), []string{Gate})
	testkit.Must(t, err)
	r.use(first)
	t.Cleanup(r.Shut)
	r.Configure(settings...)
	return r
}

// Options say how the named agent opens the project, or with "" its owner.
func (r *Rig) Options(agent string) app.Options {
	env := proc.Env(os.Environ()).With("XDG_STATE_HOME=" + filepath.Join(filepath.Dir(r.Dir), "state"))
	env = env.With("CLAUDE_CONFIG_DIR=" + filepath.Join(filepath.Dir(r.Dir), "claude")).With(r.Env...)
	if agent != "" {
		env = env.With(pane.EnvAgent + "=" + agent)
	}
	return app.Options{Dir: r.Dir, Env: env, Now: r.Clock.Now, Site: r.Site, StartLoop: func() error { return nil }}
}

func (r *Rig) use(a *app.App) {
	view := a.Status
	r.App, r.runner, r.LoseLoop = a, loop.NewRunner(a.Loop), looplock.Of(a.Layout).Promise()
	r.Agents, r.Board, r.Events, r.Mail, r.Queue = view.Agents, view.Board, view.Events, view.Mail, view.Queue
}

// Shut closes the project, as when every process but the agents' has ended.
func (r *Rig) Shut() {
	r.Site.resolvers.Wait()
	r.runner.Close()
	r.LoseLoop()
	testkit.Must(r.T, r.Close())
}

// Restart opens the project again, with a loop that remembers nothing.
func (r *Rig) Restart() {
	r.T.Helper()
	r.Shut()
	r.use(Must(app.Open(r.T.Context(), r.Options(""))))
}

// Configure sets keys of the configuration, each followed by its value, and restarts.
func (r *Rig) Configure(settings ...string) {
	r.T.Helper()
	for pair := range slices.Chunk(settings, 2) {
		testkit.Must(r.T, r.SetConfig(r.Ctx, pair[0], pair[1]))
	}
	if len(settings) > 0 {
		r.Restart()
	}
}

// As calls do with the project as the named agent has it.
func (r *Rig) As(agent string, do func(*app.App) error) error {
	a, err := app.Open(r.Ctx, r.Options(agent))
	if err != nil {
		return err
	}
	defer func() { _ = a.Close() }() // the Rig's own handles keep the stores open
	return do(a)
}

// Must returns a value whose error must be nil. The panic shows the test's line.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// Task creates a task, and returns its id.
func (r *Rig) Task(title string) string {
	return Must(r.Editor.Create(r.Ctx, r.Caller, board.NewCard{Title: title})).ID
}

// Card returns a task's card.
func (r *Rig) Card(ref string) board.Card { return Must(r.Board.Card(r.Ctx, ref)) }

// Sling starts an agent for the owner. Without a task, it gets one named after it.
func (r *Rig) Sling(req sling.Request) Agent { return Must(r.TrySling(r.Caller, req)) }

// TrySling is Sling for any caller, and returns a refusal.
func (r *Rig) TrySling(who access.Caller, req sling.Request) (Agent, error) {
	if req.Task == "" && req.Takeover == "" && req.Role != agents.Coordinator {
		req.Task = r.Task("The task of " + req.Name)
	}
	a, err := r.Work.Assign(r.Ctx, who, req, false)
	return r.Agent(a.Name), err
}

// Register writes plan.md, unless text is empty, and starts its run as overstory run
// does. It returns the epic's id. Nothing happens until the loop steps.
func (r *Rig) Register(text string, wanted board.RunSettings) string {
	if text != "" {
		r.Write("plan.md", text)
	}
	wanted.Plan = filepath.Join(r.Dir, "plan.md")
	order := Must(r.Survey().Order(r.Ctx, wanted))
	return Must(r.Runs.Register(r.Ctx, r.Caller, order, func(string, ...any) {})).ID.String()
}

// Step makes one pass of the loop, and returns what it did besides its bookkeeping.
func (r *Rig) Step() []loop.Action { return Must(r.runner.Step(r.Ctx)) }

// Settle steps the loop and runs the agents that are commands, a second apart, until
// nothing has happened for a few passes.
func (r *Rig) Settle() {
	r.T.Helper()
	for pass, quiet := 0, 0; quiet < 3; pass++ {
		if pass == 200 {
			r.T.Fatalf("the loop does not settle: %+v", r.Step())
		}
		quiet++
		if len(r.Step())+r.Site.RunCommands() > 0 {
			quiet = 0
		}
		r.Clock.Advance(time.Second)
	}
}

// Wait lets time go by with the loop looking on. Clock.Advance by more than a few
// seconds is a jump that the loop has not seen.
func (r *Rig) Wait(d time.Duration) {
	const betweenPasses = 25 * time.Second
	r.Step()
	for ; d > 0; d -= betweenPasses {
		r.Clock.Advance(min(d, betweenPasses))
		r.Step()
	}
}

// Stages returns where the tasks of a run stand, such as "landed parked held".
func (r *Rig) Stages(epic string) string {
	var stages []string
	for _, task := range Must(r.Progress.Report(r.Ctx, epic)).Tasks {
		stages = append(stages, string(task.Stage))
	}
	return strings.Join(stages, " ")
}

// Needs returns what needs the owner, as "kind subject" each.
func (r *Rig) Needs() (needs []string) {
	whole, outstanding := Must(r.Status.Snapshot(r.Ctx, mail.Owner)).Needs, Must(r.Status.Outstanding(r.Ctx, mail.Owner)).Needs
	if !reflect.DeepEqual(whole, outstanding) {
		r.T.Errorf("status --json has the needs %v, and status has %v", whole, outstanding)
	}
	for _, n := range whole {
		needs = append(needs, string(n.Kind)+" "+n.Subject)
	}
	return needs
}

// Messages returns the mail that matches, newest first.
func (r *Rig) Messages(f mail.Filter) []mail.Message { return Must(r.Mail.List(r.Ctx, f)) }

// OnMain reports whether main has a file.
func (r *Rig) OnMain(file string) bool { return r.Git("ls-tree", "main", "--", file) != "" }
