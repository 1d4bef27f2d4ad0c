package event

import "time"

// Session is one session of an agent, from a start of its program to its end.
type Session struct {
	Agent      string     `json:"agentName"`
	Role       string     `json:"capability"`
	TaskID     string     `json:"taskId"`
	BeadID     string     `json:"beadId"`
	Run        string     `json:"runId"`
	StartedAt  time.Time  `json:"startedAt"`
	EndedAt    *time.Time `json:"completedAt"`
	DurationMs int64      `json:"durationMs"`
	Outcome    Kind       `json:"outcome"` // the last that became of its work, or ""
	Returns    int        `json:"returns"`
}

// SessionKinds are the kinds of event that Sessions reads.
var SessionKinds = []Kind{Spawn, SessionEnd, Done, Returned, Landed, Parked}

// Sessions replays events of SessionKinds. A session without an end lasts until now.
func Sessions(events []Event, now time.Time) []Session {
	all, latest := []Session{}, map[string]int{}
	for _, e := range events {
		i, started := latest[e.Agent]
		switch {
		case e.Kind == Spawn:
			latest[e.Agent] = len(all)
			all = append(all, Session{
				Agent: e.Agent, TaskID: e.Task, BeadID: e.Task, Run: e.Run, StartedAt: e.At, DurationMs: now.Sub(e.At).Milliseconds(),
			})
		case !started:
		case e.Kind == SessionEnd:
			all[i].EndedAt, all[i].DurationMs = &e.At, e.At.Sub(all[i].StartedAt).Milliseconds()
		case e.Kind == Returned:
			all[i].Outcome = e.Kind
			all[i].Returns++
		default:
			all[i].Outcome = e.Kind
		}
	}
	return all
}
