package status

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/flaky"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/service/budget"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/pulls"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Snapshot is the project at one moment. Every view renders it.
type Snapshot struct {
	Project string            `json:"project"`
	At      time.Time         `json:"at"`
	Needs   []Need            `json:"needs"` // the most pressing first
	Waits   []Wait            `json:"waits"`
	Agents  []agents.Agent    `json:"agents"`
	Unread  map[string]int    `json:"unread"` // by recipient
	Queue   []merge.Entry     `json:"queue"`
	Pulls   []pull.Standing   `json:"pullRequests"`
	Runs    []progress.Report `json:"runs"` // those that are unfinished, and the latest
	// Starting are the runs whose targets are being checked.
	Starting []runs.Start `json:"starting,omitempty"`
	// AgentStates has StateOf each of Agents, by name.
	AgentStates map[string]string `json:"agentStates"`
	// Works are the plans that sessions are on, and that no run shows.
	Works []boulder.Report `json:"works"`
	Spend budget.Spending  `json:"spend"`
	// Flakes are the tests that have lately failed and then passed, the latest first.
	Flakes []flaky.Flake `json:"flakes,omitempty"`

	CurrentRunID    *string         `json:"currentRunId"`
	UnreadMailCount int             `json:"unreadMailCount"` // of the caller's inbox
	MergeQueueCount int             `json:"mergeQueueCount"`
	Worktrees       []team.Worktree `json:"worktrees"`
	TmuxSessions    []tmux.Session  `json:"tmuxSessions"`
	// RecentMetricsCount is how many agents have ended, up to a hundred.
	RecentMetricsCount int                    `json:"recentMetricsCount"`
	Details            map[string]AgentDetail `json:"verboseDetails,omitzero"` // see AddDetails

	// The rest is for the rules that make Needs.
	config        config.Config
	outages       provider.Outages
	misconfigured error
	loop          loopState
	forge         pulls.Watch
	proposed      []string // the tasks that are in pull requests
	inboxes       map[string]mail.Inbox
	awaitingTurn  []string // members of a team that has no room for them
	unanswered    []mail.Message
	requests      []board.Request
	scopeRequests []board.Request
	owners        scopes.Owners // if there are any of those
	held, parked  []board.Card
	failed        []merge.Entry
	questions     map[int64]checks.Question       // by entry
	landings      map[string]event.Kind           // by task, what the queue has last begun with it
	tasks         map[string]*progress.TaskReport // those of Runs, by id
	heads         map[string]string               // of the branches
	byName        map[string]int                  // places in Agents
}

// Agent returns the named agent, or the zero Agent.
func (s Snapshot) Agent(name string) agents.Agent {
	if i, ok := s.byName[name]; ok {
		return s.Agents[i]
	}
	return agents.Agent{}
}

// Snapshot returns the project as it is now, with inbox's unread mail counted.
// An agent whose pane has gone is first recorded as dead, and landings are followed
// if their target has moved. Beyond that, it starts no process in a repository that go-git
// can read.
func (v *View) Snapshot(ctx context.Context, inbox string) (Snapshot, error) {
	return v.snapshot(ctx, inbox, true)
}

// Outstanding is Snapshot without what is over and done with: the agents that have been
// cleared, most landed tasks, and each agent's spend and commit. It has the same needs,
// and takes no longer as a project grows.
func (v *View) Outstanding(ctx context.Context, inbox string) (Snapshot, error) {
	return v.snapshot(ctx, inbox, false)
}

func (v *View) snapshot(ctx context.Context, inbox string, whole bool) (Snapshot, error) {
	s := Snapshot{Project: v.Config.Project.Name, At: v.Now(), Unread: map[string]int{}, Runs: []progress.Report{}, config: v.Config}
	_, s.misconfigured = config.Of(v.Layout) // as it is now, since a view may stay open all night
	s.Starting = runs.Starts(v.Layout)       // before the board, where it is next
	loopWasMissing := looplock.Of(v.Layout).Missing()
	if err := v.Lifecycle.Reap(ctx); err != nil {
		return s, err
	}
	v.Events.AddFailure(ctx, "the look at the targets", v.Lifecycle.TraceLandings(ctx)) // a project that cannot be written can still be looked at
	unread, err := v.Mail.Unread(ctx)
	if err != nil {
		return s, err
	}
	s.inboxes = unread
	for name, box := range unread {
		s.Unread[name] = box.Count
	}
	if s.unanswered, err = v.Mail.Unanswered(ctx); err != nil {
		return s, err
	}
	if err := v.DB.Read(ctx, func(ctx context.Context) error {
		if err := v.readSnapshot(ctx, &s, whole); err != nil {
			return err
		}
		if err := v.readLooseEnds(ctx, &s); err != nil {
			return err
		}
		return v.addNamedAgents(ctx, &s)
	}); err != nil {
		return s, err
	}
	if whole || len(s.failed) > 0 {
		if s.heads, err = v.Repo.Heads(ctx); err != nil {
			return s, err
		}
	}
	var unfinished []string
	for _, r := range s.Runs {
		if !r.Complete() {
			unfinished = append(unfinished, r.ID)
		}
	}
	if s.Spend, err = v.Budget.Spending(ctx, s.Agents, unfinished); err != nil {
		return s, err
	}
	if whole {
		if s.Spend.Agents, err = v.Budget.SpentByAgent(ctx); err != nil {
			return s, err
		}
	}
	s.UnreadMailCount, s.MergeQueueCount = s.Unread[inbox], len(s.Queue)
	s.Works = v.openWorks(s.Runs)
	s.indexAgents()
	s.indexTasks()
	s.Waits = s.waits()
	v.lookForLoop(ctx, &s, loopWasMissing)
	s.Needs = s.needs()
	for i := range s.Runs {
		s.showIfStopped(&s.Runs[i])
	}
	s.AgentStates = map[string]string{}
	for _, a := range s.Agents {
		s.AgentStates[a.Name] = s.StateOf(a)
	}
	err = v.describeRuns(ctx, &s)
	return s, err
}

// Glance returns, in a Snapshot with little else, what agents wait for, and the needs that
// are their questions, escalations, dialogs and providers. A run shows them at every look,
// for which a whole Snapshot is too much to read.
func (v *View) Glance(ctx context.Context, r progress.Report) (s Snapshot, err error) {
	s = Snapshot{At: v.Now(), Runs: []progress.Report{r}, config: v.Config}
	if s.unanswered, err = v.Mail.Unanswered(ctx); err != nil {
		return s, err
	}
	if s.outages, err = v.Outages.Current(ctx); err != nil {
		return s, err
	}
	if s.Agents, err = v.Agents.List(ctx, agents.Filter{Running: true}); err != nil {
		return s, err
	}
	if err := v.addNamedAgents(ctx, &s); err != nil {
		return s, err
	}
	s.indexAgents()
	s.Waits, s.Needs = s.waits(), slices.Concat(failingProviders(s), unansweredMail(s), permissionPrompts(s))
	return s, nil
}

// addNamedAgents adds the agents that s lacks, and that its mail, cards and entries name.
func (v *View) addNamedAgents(ctx context.Context, s *Snapshot) error {
	lacking := map[string]bool{}
	for _, m := range s.unanswered {
		lacking[m.From] = true
	}
	for _, r := range s.requests {
		lacking[r.Agent] = true
	}
	for _, c := range slices.Concat(s.held, s.parked) {
		lacking[cmp.Or(c.HeldBy, c.WorkedBy)] = true
	}
	for _, e := range slices.Concat(s.Queue, s.failed) {
		lacking[e.Agent] = true
	}
	for _, a := range s.Agents {
		delete(lacking, a.Name)
	}
	for _, name := range slices.Sorted(maps.Keys(lacking)) {
		a, known, err := fault.Found(v.Agents.Get(ctx, name))
		if err != nil {
			return err
		}
		if known {
			s.Agents = append(s.Agents, a)
		}
	}
	return nil
}

// indexAgents derives from the registry what git and tmux would be slow to say.
func (s *Snapshot) indexAgents() {
	s.byName, s.TmuxSessions, s.Worktrees = map[string]int{}, []tmux.Session{}, []team.Worktree{}
	for i, a := range s.Agents {
		s.byName[a.Name] = i
		if a.Running() && a.PID != 0 {
			s.TmuxSessions = append(s.TmuxSessions, tmux.Session{Name: a.Tmux, PID: a.PID})
		}
		if !a.Running() {
			s.RecentMetricsCount = min(s.RecentMetricsCount+1, 100)
		}
		if !a.Cleared && a.Branch != "" {
			s.Worktrees = append(s.Worktrees, team.Worktree{
				Path: a.Worktree, Branch: a.Branch, Head: s.heads[a.Branch],
				Agent: a.Name, State: a.State(), TaskID: a.Task, BeadID: a.Task,
			})
		}
	}
}

// flakesShownFor lets someone who has left for the weekend see them.
const flakesShownFor = 72 * time.Hour

// readLooseEnds reads what may be waiting for a person.
func (v *View) readLooseEnds(ctx context.Context, s *Snapshot) (err error) {
	if err := v.readPulls(ctx, s); err != nil {
		return err
	}
	if err := v.readLandings(ctx, s); err != nil {
		return err
	}
	if s.requests, err = v.Board.Inbox(ctx); err != nil {
		return err
	}
	if s.scopeRequests, s.owners, err = v.Scopes.Pending(ctx); err != nil {
		return err
	}
	if s.failed, err = v.Queue.List(ctx, merge.Filter{Failed: true}); err != nil {
		return err
	}
	if s.Flakes, err = (flaky.Store{DB: v.DB}).Since(ctx, s.At.Add(-flakesShownFor)); err != nil {
		return err
	}
	if s.outages, err = v.Outages.Current(ctx); err != nil {
		return err
	}
	if s.held, err = v.Board.Held(ctx); err != nil {
		return err
	}
	delegates, err := v.Delegation.Standing(ctx, s.Agents)
	if err != nil {
		return err
	}
	s.awaitingTurn = delegates.Review(s.inboxes).HeldBack
	s.questions = map[int64]checks.Question{}
	for _, e := range s.Queue {
		if q, err := v.Checks.QuestionOn(ctx, e); err != nil {
			return err
		} else if q != nil {
			s.questions[e.ID] = *q
		}
	}
	s.parked, err = v.Board.Parked(ctx)
	return err
}

func (v *View) readSnapshot(ctx context.Context, s *Snapshot, whole bool) (err error) {
	reportOf := v.Progress.Outstanding
	if whole {
		reportOf = v.Progress.Report
	}
	if s.Agents, err = v.Agents.List(ctx, agents.Filter{Present: !whole}); err != nil {
		return err
	}
	if s.Queue, err = v.Queue.List(ctx, merge.Filter{Open: true}); err != nil {
		return err
	}
	imported, err := v.History.Runs(ctx)
	if err != nil {
		return err
	}
	for _, r := range imported {
		if runs.RecordOfImported(r, nil).Unfinished() {
			s.CurrentRunID = &r.ID
		}
	}
	epics, err := v.Board.Runs(ctx)
	slices.SortStableFunc(epics, func(a, b board.Card) int { return a.Run.ApprovedAt.Compare(b.Run.ApprovedAt) })
	for i, epic := range epics {
		if i < len(epics)-1 && epic.Status.Finished() && !epic.Run.Edits.Watched {
			continue
		}
		report, err := reportOf(ctx, epic.ID.String())
		if err != nil {
			return err
		}
		s.Runs, s.CurrentRunID = append(s.Runs, report), &report.ID
	}
	return err
}

// AgentDetail is what status --verbose adds about an agent.
type AgentDetail struct {
	Worktree string     `json:"worktreePath"`
	Logs     string     `json:"logsDir"`
	Role     string     `json:"capability"`
	Sent     *time.Time `json:"lastMailSent"`
	Received *time.Time `json:"lastMailReceived"`
}

// AddDetails fills in a snapshot's Details.
func (v *View) AddDetails(ctx context.Context, s *Snapshot) (err error) {
	latest := func(f mail.Filter) *time.Time {
		f.Limit = 1
		messages, failure := v.Mail.List(ctx, f)
		err = cmp.Or(err, failure)
		if len(messages) == 0 {
			return nil
		}
		return &messages[0].CreatedAt
	}
	s.Details = map[string]AgentDetail{}
	for _, a := range s.Agents {
		s.Details[a.Name] = AgentDetail{a.Worktree, v.Layout.Agent(a.Name), a.Role, latest(mail.Filter{From: a.Name}), latest(mail.Filter{To: a.Name})}
	}
	return err
}

// openWorks returns the unfinished works that no run of the snapshot shows.
func (v *View) openWorks(shown []progress.Report) []boulder.Report {
	reports := []boulder.Report{}
	for _, work := range v.Works.Read().Open() {
		if !slices.ContainsFunc(shown, func(r progress.Report) bool { return v.Layout.Abs(r.Plan) == v.Works.PlanPath(work) }) {
			reports = append(reports, v.Works.Report(work))
		}
	}
	return reports
}
