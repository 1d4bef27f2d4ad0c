package progress

import (
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/mail"
)

// Span is a stretch of a task's life. Its Review is any wait for the person's word: a review,
// an answer, a permission, a pull request's merge, or something in the way of the landing.
type Span struct {
	Stage Stage     `json:"stage"`
	From  time.Time `json:"from"`
	To    time.Time `json:"to,omitzero"` // zero while it lasts
}

// The stages that only a Span is in.
const (
	Gating   Stage = "gate"     // the part of Landing in which the gate runs
	Provider Stage = "provider" // the part of Working in which the agent waits for its provider
)

// TimelineKinds returns the kinds of event that spans are made of.
func TimelineKinds() []event.Kind {
	return []event.Kind{
		event.Spawn, event.SessionEnd, event.TurnStart, event.TurnEnd, event.MailSent, event.MailReceived,
		event.Done, event.Gating, event.Tried, event.Blocked, event.Proposed, event.Returned, event.Landed, event.Parked, event.Retried,
		event.Recovered, event.Paused, event.Prompted, event.PromptEnded, event.AskedOwner,
	}
}

// History is the events of each task, oldest first.
type History map[string][]event.Event

// HistoryOf sorts events by task. A run's pause and a provider's return go to all that have begun.
func HistoryOf(events []event.Event) History {
	h := History{}
	for _, e := range events {
		if e.Kind != event.Paused && e.Kind != event.Recovered {
			h[e.Task] = append(h[e.Task], e)
			continue
		}
		for task, own := range h {
			if last := own[len(own)-1]; last.Kind != event.Landed && (e.Kind == event.Recovered || last.Run == e.Run || last.Run == "") {
				h[task] = append(own, e)
			}
		}
	}
	return h
}

// Spans replays the events of a task that could have begun at start. reviewed says that
// its work waits for the owner once it is handed in.
func (h History) Spans(task TaskReport, start time.Time, reviewed bool) []Span {
	r, events := replay{spans: []Span{}, reviewed: reviewed}, h[task.ID]
	if len(events) == 0 && (task.Stage == Waiting || task.Stage == Ready) || len(events) > 0 && start.Before(events[0].At) {
		r.enter(Waiting, start)
	}
	for _, e := range events {
		r.take(e)
	}
	switch {
	case r.stage == Parked || r.stage == Stopped: // such a wait has a length only once the task goes on
		return r.spans[:len(r.spans)-1]
	case task.Card.Status.Finished() || task.Stage == Parked || task.Stage == Skipped:
		r.enter("", task.Since)
	}
	return r.spans
}

// replay is a task at some point of its history.
type replay struct {
	reviewed bool
	spans    []Span
	stage    Stage // of the last span, or "" if that has ended

	run      string
	agent    string // that was last started on it: its author, or one that the queue has asked
	handedIn bool
	idle     bool  // the agent is between turns
	awaits   Stage // what that makes of the task, since the agent has asked for something
}

func (r *replay) enter(next Stage, at time.Time) {
	if next == r.stage {
		return
	}
	if r.stage != "" {
		last := &r.spans[len(r.spans)-1]
		if at.Before(last.From) {
			at = last.From
		}
		last.To = at
	}
	if r.stage = next; next != "" {
		r.spans = append(r.spans, Span{Stage: next, From: at})
	}
}

func (r *replay) take(e event.Event) {
	switch e.Kind {
	case event.Spawn:
		r.run, r.agent, r.idle, r.awaits = e.Run, e.Agent, false, ""
		r.enter(Working, e.At)
	case event.Returned:
		r.agent, r.handedIn, r.idle, r.awaits = e.Agent, false, false, ""
		r.enter(Working, e.At)
	case event.Done:
		if r.agent, r.handedIn = "", true; r.reviewed {
			r.enter(Review, e.At)
		} else {
			r.enter(Landing, e.At)
		}
	case event.Gating:
		if r.handedIn { // else it is the rest of a trial, of work that has gone back
			r.enter(Gating, e.At)
		}
	case event.Tried:
		if r.stage == Gating {
			r.enter(Review, e.At)
		}
	case event.Blocked, event.Proposed:
		if r.handedIn {
			r.enter(Review, e.At)
		} else if e.Kind == event.Blocked {
			r.awaits = Waiting // for another task's files
		}
	case event.Landed:
		r.agent, r.handedIn = "", false
		r.enter("", e.At)
	case event.Parked:
		if r.stage == Stopped { // its agent's end and the parking begin one wait
			r.spans[len(r.spans)-1].Stage, r.stage = Parked, Parked
		}
		r.agent, r.handedIn = "", false
		r.enter(Parked, e.At)
	case event.Retried:
		r.enter(Waiting, e.At)
	case event.Paused:
		if e.Run == r.run && r.stage != "" && r.stage != Parked {
			r.agent = ""
			r.enter(Stopped, e.At)
		}
	case event.Recovered:
		if r.stage == Provider {
			r.enter(Working, e.At)
		}
	default:
		if r.agent != "" && e.Agent == r.agent {
			r.enter(r.afterAgentEvent(e), e.At)
		}
	}
}

// afterAgentEvent returns the stage that an event of the agent at work leaves its task in.
func (r *replay) afterAgentEvent(e event.Event) Stage {
	switch {
	case e.Kind == event.SessionEnd && r.handedIn:
		r.agent = ""
		return Landing
	case e.Kind == event.SessionEnd:
		r.agent = ""
		return Stopped
	case e.Kind == event.TurnEnd && e.Level == event.Error:
		return Provider
	case e.Kind == event.Prompted:
		return Review
	case e.Kind == event.TurnEnd:
		r.idle = true
	case e.Kind == event.TurnStart, e.Kind == event.MailReceived:
		r.idle, r.awaits = false, ""
	case e.Kind == event.AskedOwner, strings.HasPrefix(e.Text, outbox.SentEvent(mail.Draft{To: mail.Owner}).Text):
		r.awaits = Review
	}
	if r.idle && r.awaits != "" {
		return r.awaits
	}
	return Working
}
