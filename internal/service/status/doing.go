package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/merge"
)

// This file puts into words what runs and agents are doing now, so that every view says the same.

// readLandings finds out what the queue has last begun with each task that it may land.
func (v *View) readLandings(ctx context.Context, s *Snapshot) error {
	s.landings = map[string]event.Kind{}
	for _, e := range s.Queue {
		if e.Task == "" {
			continue
		}
		last, err := v.Events.List(ctx, event.Filter{Task: e.Task, Limit: 1, Kinds: []event.Kind{
			event.Done, event.Gating, event.Tried, event.Resolving, event.Redoing, event.Reviewing, event.Blocked,
		}})
		if err != nil {
			return err
		}
		if len(last) > 0 {
			s.landings[e.Task] = last[0].Kind
		}
	}
	return nil
}

// describeRuns says of each run what it is doing, or how it has ended.
func (v *View) describeRuns(ctx context.Context, s *Snapshot) (err error) {
	for i := range s.Runs {
		r := &s.Runs[i]
		if s.describe(r); r.State == progress.RunFinished {
			if r.Superseded, err = v.hasLaterWork(ctx, *s, *r); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s Snapshot) describe(r *progress.Report) {
	landed := fmt.Sprintf("%d of %s landed", r.Count(progress.Landed), text.Count(r.Total(), "task"))
	start, restarting := s.startOf(*r)
	switch {
	case restarting && r.Over():
		r.State, r.Doing = progress.RunRunning, start.Doing
	case r.Paused && !r.Epic.Status.Finished():
		r.State, r.Doing, r.EndedAt = progress.RunPaused, "paused: "+landed, r.Epic.UpdatedAt
		if r.Epic.Paused == "" { // it has lost its loop, and nobody knows when
			r.EndedAt = time.Time{}
		}
	case !r.Over():
		r.State, r.Doing = progress.RunRunning, s.activity(*r)
	case r.Complete() || r.Epic.Status.Finished():
		r.State, r.Doing, r.EndedAt = progress.RunFinished, "finished: "+landed, lastMove(*r)
	default:
		r.State, r.Doing, r.EndedAt = progress.RunEnded, "ended: "+landed+", and the rest waits for you", lastMove(*r)
	}
}

// startOf returns the start of a command that is about to run r again.
func (s Snapshot) startOf(r progress.Report) (runs.Start, bool) {
	i := slices.IndexFunc(s.Starting, func(start runs.Start) bool { return start.Plan == cmp.Or(r.Plan, r.ID) })
	if i < 0 {
		return runs.Start{}, false
	}
	return s.Starting[i], true
}

func lastMove(r progress.Report) time.Time {
	if len(r.Tasks) == 0 {
		return r.Epic.Run.ApprovedAt
	}
	return slices.MaxFunc(r.Tasks, func(a, b progress.TaskReport) int { return a.Since.Compare(b.Since) }).Since
}

// activity lists what happens in a run that is under way.
func (s Snapshot) activity(r progress.Report) string {
	if s.loop.suspended != 0 {
		return "standing still, since its process is suspended"
	}
	var verbs []string
	tasks := map[string][]string{}
	for _, task := range r.Tasks {
		if verb := s.activityOf(task); verb != "" {
			if tasks[verb] == nil {
				verbs = append(verbs, verb)
			}
			tasks[verb] = append(tasks[verb], task.Card.Tag())
		}
	}
	for i, verb := range verbs {
		if verbs[i] = verb + " " + tasks[verb][0]; len(tasks[verb]) > 1 {
			verbs[i] = verb + " " + text.Count(len(tasks[verb]), "task")
		}
	}
	switch {
	case len(verbs) > 0:
		return strings.Join(verbs, "; ")
	case r.Count(progress.Ready) > 0:
		return "waiting to start " + text.Count(r.Count(progress.Ready), "task")
	case r.Idle():
		return "taking a last look at its plan"
	}
	i := slices.IndexFunc(r.Tasks, func(task progress.TaskReport) bool { return task.Outsider != "" })
	if i < 0 {
		i = slices.IndexFunc(r.Tasks, func(task progress.TaskReport) bool { return task.Stage == progress.Waiting })
	}
	return strings.TrimSpace("waiting " + r.Tasks[i].Detail)
}

// activityOf returns the words that go before the name of a task that is under way, or "".
func (s Snapshot) activityOf(task progress.TaskReport) string {
	switch {
	case task.Stage == progress.Working && s.Agent(task.Agent).AwaitsProvider():
		return "waiting for the provider of"
	case task.Stage == progress.Working:
		return "working on"
	case task.Stage == progress.Review && task.Pull != nil:
		return "waiting for the merge of"
	case task.Stage == progress.Review:
		return "waiting for your word on"
	case task.Stage == progress.Landing:
		return s.landingOf(task.ID)
	}
	return ""
}

func (s Snapshot) landingOf(task string) string {
	switch s.landings[task] {
	case event.Gating:
		return "running the gate on"
	case event.Resolving, event.Redoing:
		return "resolving a conflict of"
	case event.Reviewing:
		return "having a reviewer read"
	}
	return "waiting to land"
}

// StateOfEntry returns an entry's status, or "gating" while it is pending and its gate runs.
func (s Snapshot) StateOfEntry(e merge.Entry) string {
	if s.isGating(e) {
		return string(event.Gating)
	}
	return string(e.Status)
}

// isGating does not believe the log of a landing that has stopped, or whose loop has gone.
func (s Snapshot) isGating(e merge.Entry) bool {
	r, _ := s.run(s.Agent(e.Agent).Run)
	return s.landings[e.Task] == event.Gating && e.Status == merge.StatusPending && e.Auto && !r.Paused && !s.loop.missing
}

// hasLaterWork reports whether anything else is under way, or has begun since a run finished.
func (v *View) hasLaterWork(ctx context.Context, s Snapshot, r progress.Report) (bool, error) {
	if len(s.Starting) > 0 || slices.ContainsFunc(s.Runs, isUnderWay) {
		return true, nil
	}
	last, err := v.Events.List(ctx, event.Filter{Kinds: []event.Kind{event.Spawn}, Limit: 1})
	return len(last) > 0 && last[0].Run != r.ID && last[0].At.After(r.EndedAt), err
}

// RunsInView returns the runs that a glance should show: those under way, and then the
// others, the latest first. One that has finished makes way for later work.
func (s Snapshot) RunsInView() []progress.Report {
	var running, others []progress.Report
	for _, r := range slices.Backward(s.Runs) {
		if r.State == progress.RunRunning {
			running = append(running, r)
		} else if !r.Superseded {
			others = append(others, r)
		}
	}
	return append(running, others...)
}

// SupersededRuns returns those that RunsInView leaves out.
func (s Snapshot) SupersededRuns() []progress.Report {
	return slices.DeleteFunc(slices.Clone(s.Runs), func(r progress.Report) bool { return !r.Superseded })
}

// The words for an agent whose work waits, beside its phases and states.
const (
	AgentInReview  = "review"
	AgentLanding   = "landing"
	AgentCompleted = "completed"
)

// StateOf returns the one word that says most about an agent, and what has become of its work.
func (s Snapshot) StateOf(a agents.Agent) string {
	card, holds := s.cardOf(a)
	switch {
	case !holds || card.Pending == "" || a.Phase == agents.Permission || a.Persistent:
		return OwnState(a)
	case card.Pending != board.RequestDone:
		if a.Phase == agents.Idle && card.Pending != board.RequestScope {
			return AgentInReview
		}
		return OwnState(a)
	case slices.ContainsFunc(s.requests, func(r board.Request) bool { return r.ID == card.Request && r.Wait != board.WaitLanding }):
		return AgentInReview
	case slices.ContainsFunc(s.Queue, func(e merge.Entry) bool { return e.Request == card.Request && e.Auto }):
		return AgentLanding
	case s.isProposed(a.Task):
		return AgentInReview
	}
	return AgentCompleted
}

// OwnState is StateOf for one who has only the agent's record.
func OwnState(a agents.Agent) string {
	switch state := a.State(); {
	case a.Phase == agents.Permission:
		return string(a.Phase)
	case hasHandedIn(a) && a.Running():
		return AgentCompleted // whatever is left of its turn
	case state == "zombie", a.Phase == agents.Suspended, a.Phase == agents.Stopped && !a.Done:
		return string(a.Phase)
	case state == "stalled", state == AgentCompleted, a.Phase == agents.Busy:
		return state
	}
	return string(a.Phase)
}

func hasHandedIn(a agents.Agent) bool { return a.Done && !a.Persistent }

// AtWork counts the agents that run, and have not handed their work in.
func (s Snapshot) AtWork() (n int) {
	for _, a := range s.Agents {
		if a.Running() && !hasHandedIn(a) {
			n++
		}
	}
	return n
}

// Doing says what an agent is doing now or, between tools and once it has finished, what its task is.
func (s Snapshot) Doing(a agents.Agent) string {
	card, holds := s.cardOf(a)
	i := slices.IndexFunc(s.scopeRequests, func(r board.Request) bool { return r.Agent == a.Name })
	switch {
	case i >= 0 && a.Phase == agents.Idle:
		return s.owners.Describe(s.scopeRequests[i])
	case holds && a.Refusal != "" && (a.Phase == agents.Busy || a.Phase == agents.Idle):
		return "its close was refused: " + a.Refusal
	case holds && (a.Detail == "" || hasHandedIn(a) && a.Phase != agents.Permission):
		return card.Title
	}
	return a.Detail
}

// cardOf returns the card that an agent holds.
func (s Snapshot) cardOf(a agents.Agent) (board.Card, bool) {
	i := slices.IndexFunc(s.held, func(c board.Card) bool { return c.HeldBy == a.Name })
	if i < 0 {
		return board.Card{}, false
	}
	return s.held[i], true
}

// Tag returns a task's id with its label in its plan, if that is known. Anything else
// is returned as it is.
func (s Snapshot) Tag(task string) string {
	if known, ok := s.tasks[task]; ok {
		return known.Card.Tag()
	}
	return task
}

// indexTasks finds the tasks of the runs by their ids.
func (s *Snapshot) indexTasks() {
	s.tasks = map[string]*progress.TaskReport{}
	for _, r := range s.Runs {
		for i := range r.Tasks {
			s.tasks[r.Tasks[i].ID] = &r.Tasks[i]
		}
	}
}
