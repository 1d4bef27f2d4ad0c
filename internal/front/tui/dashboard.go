package tui

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Dashboard is the full-screen view of a project.
type Dashboard struct {
	Project  *app.App
	In, Out  *os.File
	Env      proc.Env
	All      bool          // also list agents whose worktrees have been cleaned
	Interval time.Duration // how often to look although nothing was recorded
}

// Run shows the dashboard until the person quits or ctx ends. It returns when
// what they asked for, such as a landing, has finished or been called off.
func (d Dashboard) Run(ctx context.Context) error {
	var work sync.WaitGroup
	defer work.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	m := &dashboard{Dashboard: d, ctx: ctx, work: &work, out: NewPrinter(d.Out, d.Env)}
	program := tea.NewProgram(m, tea.WithContext(ctx), tea.WithInput(d.In), tea.WithOutput(d.Out),
		tea.WithEnvironment(d.Env), tea.WithoutSignalHandler())
	work.Go(func() {
		read := func(ctx context.Context) (status.Overview, error) {
			return d.Project.Status.Overview(ctx, d.Project.Caller)
		}
		for sight := range status.Follow(ctx, d.Project.Status, d.Interval, read) {
			program.Send(sight)
		}
	})
	if _, err := program.Run(); ctx.Err() == nil {
		return err
	}
	return nil
}

// dashboard is the model. Only Update changes it, and only between frames.
type dashboard struct {
	Dashboard
	ctx  context.Context
	work *sync.WaitGroup
	out  *Printer

	width, height int
	overview      status.Overview
	stale         error  // why overview may no longer be true
	items         []item // of all sections, in order
	cursor        int
	moved         bool // until then, the cursor stays on whatever is most pressing

	wantsDiff bool
	fetched   fetched
	fetching  bool
	scroll    int // of the detail, in lines from where it starts out

	helping bool
	prompt  *prompt
	said    outcome
}

// source names a text that has to be fetched: an agent's screen or its diff.
type source struct {
	agent string
	diff  bool
}

// fetched is the text of a source.
type fetched struct {
	source
	text string
}

// outcome is what there is to say of something that the person did.
type outcome struct {
	text string
	err  error
}

func (m *dashboard) Init() tea.Cmd { return nil }

func (m *dashboard) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		m.width, m.height = msg.Width, msg.Height
		// A frame that was drawn just as the terminal grew may have left it a
		// scrolling region of the old height, which would garble every later one.
		cmd = tea.Sequence(tea.Raw("\x1b[r"), tea.ClearScreen)
	case status.Sight[status.Overview]:
		if m.stale = msg.Stale; m.stale != nil {
			break
		}
		// A diff is dear to make, and changes only while its agent runs.
		outdated := !m.wantsDiff || m.overview.Agent(m.selected().agent).Running()
		if m.show(msg.Value); outdated {
			cmd = m.fetch(0)
		}
	case fetched:
		moving := msg != m.fetched && !msg.diff
		m.fetched, m.fetching = msg, false
		if moving && msg.source == m.source() {
			cmd = m.fetch(250 * time.Millisecond) // a screen is followed closely only while it changes
		}
	case outcome:
		m.said = msg
	case tea.PasteMsg:
		if m.prompt != nil {
			m.prompt.text += Plain(msg.Content)
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	}
	if m.source() != m.fetched.source {
		cmd = tea.Batch(cmd, m.fetch(0))
	}
	return m, cmd
}

// show takes a new overview. The cursor stays on its item, wherever that has gone.
func (m *dashboard) show(o status.Overview) {
	was := m.selected()
	m.overview, m.items = o, m.out.items(o, m.All)
	if i := slices.IndexFunc(m.items, was.is); i >= 0 && m.moved {
		m.cursor = i
		return
	}
	m.cursor = max(0, min(m.cursor, len(m.items)-1))
	if !m.selected().is(was) {
		m.scroll = 0
	}
}

func (m *dashboard) selected() item {
	if len(m.items) == 0 {
		return item{section: agentSection}
	}
	return m.items[m.cursor]
}

// source returns what the detail shows, or the zero source if the selected item
// has a text of its own.
func (m *dashboard) source() source {
	if it := m.selected(); it.agent != "" && (m.wantsDiff || it.body == "") {
		return source{it.agent, m.wantsDiff}
	}
	return source{}
}

// fetch gets the text of the source after a pause, unless one is on its way.
func (m *dashboard) fetch(pause time.Duration) tea.Cmd {
	f := fetched{source: m.source()}
	if f.agent == "" || m.fetching {
		return nil
	}
	m.fetching = true
	return m.background(func(ctx context.Context) tea.Msg {
		time.Sleep(pause)
		var err error
		if f.diff {
			f.text, err = m.Project.Team.Diff(ctx, f.agent, false)
		} else {
			f.text, err = m.Project.Team.Screen(ctx, f.agent)
		}
		if err != nil {
			f.text = err.Error()
		}
		return f
	})
}

// background runs fn where Run waits for it, which Bubble Tea would not.
func (m *dashboard) background(fn func(context.Context) tea.Msg) tea.Cmd {
	done := make(chan tea.Msg, 1)
	m.work.Go(func() { done <- fn(m.ctx) })
	return func() tea.Msg { return <-done }
}

// takeover is a function that has the terminal to itself while it runs.
type takeover func() error

func (t takeover) Run() error        { return t() }
func (takeover) SetStdin(io.Reader)  {}
func (takeover) SetStdout(io.Writer) {}
func (takeover) SetStderr(io.Writer) {}
