package legacy

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// State is what a folder holds, in our own types. Its configuration, checkpoints
// and roles are not here: they are read where they lie.
type State struct {
	Messages []mail.Message
	Sessions []Session
	Runs     []Run
	Groups   []group.Group
	Queue    []merge.Entry
	Events   []event.Event
	Usage    []Usage
	Target   string // the branch that the tool would have merged into, if it chose one
}

// Session is an agent, with as much filled in as the tool knew of it.
type Session struct {
	agents.Agent
	RunID string
}

// Run is one of the tool's runs. It has agents, and no plan.
type Run struct {
	ID, Status             string
	StartedAt, CompletedAt time.Time
}

// Usage is all that one agent spent on one task.
type Usage struct {
	spend.Account
	Call runtime.Call

	StartedAt, CompletedAt time.Time // zero if it is only a running total
}

// Read reads a folder. A file that is missing is empty, and one that is damaged
// is an error that refers to it by name.
func Read(ctx context.Context, dir string) (s State, err error) {
	for _, source := range []struct {
		file, table string
		add         func(record)
	}{
		{"mail.db", "messages", s.addMessage},
		{"sessions.db", "sessions", s.addSession},
		{"sessions.json", "", s.addSession},
		{"sessions.db", "runs", s.addRun},
		{"groups.json", "", s.addGroup},
		{"merge-queue.db", "merge_queue", s.addEntry},
		{"events.db", "events", s.addEvent},
		{"metrics.db", "sessions", s.addUsage},
		{"metrics.db", "token_snapshots", s.addSnapshot},
	} {
		records, err := readRecords(ctx, filepath.Join(dir, source.file), source.table)
		if err != nil {
			return s, fault.New(fault.Invalid, "%w", err).About(source.file)
		}
		for _, r := range records {
			source.add(r)
		}
	}
	branch, _ := os.ReadFile(filepath.Join(dir, "session-branch.txt")) // most folders have none
	s.Target = strings.TrimSpace(string(branch))
	return s, nil
}

func readRecords(ctx context.Context, path, table string) (records []map[string]any, err error) {
	switch {
	case !isFile(path):
		return nil, nil
	case table != "":
		return sqlite.ReadForeign(ctx, path, table)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	text, err := safefile.Decode(data)
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, err
	}
	err = json.Unmarshal([]byte(strings.TrimSpace(text)), &records)
	return records, err
}

func (s *State) addMessage(r record) {
	s.Messages = append(s.Messages, mail.Message{
		ID: r.text("id"), From: r.text("from_agent"), To: r.text("to_agent"), Subject: r.text("subject"), Body: r.text("body"),
		Type: cmp.Or(mail.Type(r.text("type")), mail.Status), Priority: cmp.Or(mail.Priority(r.text("priority")), mail.Normal),
		ThreadID: r.text("thread_id"), Payload: r.json("payload"), Read: r.number("read") != 0, CreatedAt: r.time("created_at"),
	})
}

func (s *State) addSession(r record) {
	a := agents.Agent{
		Name: r.text("agent_name", "agentName"), Session: r.text("id"), Role: r.text("capability"), Task: r.task(),
		Parent: r.text("parent_agent", "parentAgent"), Depth: int(r.number("depth")), Branch: r.text("branch_name", "branchName"),
		Conversation: r.text("claude_session_id"), Transcript: r.text("transcript_path"),
		StartedAt: r.time("started_at", "startedAt"), ActiveAt: r.time("last_activity", "lastActivity"),
	}
	if a.Role == "orchestrator" {
		a.Role = agents.Coordinator
	}
	switch state := r.text("state"); state {
	case "completed":
		a.Done = true
		a.Enter(agents.Finished, "", a.ActiveAt)
	case "zombie":
		a.Enter(agents.Dead, "it died under the TypeScript overstory", a.ActiveAt)
	case "booting", "stalled":
		a.Enter(agents.Inherited, state, a.ActiveAt)
	default:
		a.Enter(agents.Inherited, "working", a.ActiveAt)
	}
	s.Sessions = append(s.Sessions, Session{a, r.text("run_id", "runId")})
}

func (s *State) addRun(r record) {
	s.Runs = append(s.Runs, Run{r.text("id"), r.text("status"), r.time("started_at"), r.time("completed_at")})
}

func (s *State) addGroup(r record) {
	// The tool told the coordinator of every group that closed.
	g := group.Group{ID: r.text("id"), Name: r.text("name"), Owner: agents.Coordinator, Members: r.list("memberIssueIds"), CreatedAt: r.time("createdAt")}
	if g.CreatedAt.IsZero() {
		g.CreatedAt = time.Unix(0, 0)
	}
	if r.text("status") == "completed" {
		g.CompletedAt = cmp.Or(r.time("completedAt"), g.CreatedAt)
	}
	s.Groups = append(s.Groups, g)
}

func (s *State) addEntry(r record) {
	s.Queue = append(s.Queue, merge.Entry{
		Branch: r.text("branch_name"), Task: r.task(), Agent: r.text("agent_name"), Files: r.list("files_modified"),
		Status: merge.Status(r.text("status")), Tier: merge.Tier(r.text("resolved_tier")), EnqueuedAt: r.time("enqueued_at"),
	})
}

func (s *State) addEvent(r record) {
	data := record{}
	if json.Unmarshal(r.json("data"), &data) != nil || data == nil {
		data = record{"message": r["data"]}
	}
	e := event.Event{
		At: r.time("created_at"), Kind: event.Kind(r.text("event_type")), Level: event.Level(r.text("level")),
		Agent: r.text("agent_name"), Run: r.text("run_id"), Tool: r.text("tool_name"),
		Text: data.text("summary", "subject", "message", "error"),
	}
	if to := data.text("to"); e.Kind == event.MailSent && to != "" {
		e.Text = "to " + to + ": " + e.Text
	}
	for _, session := range s.Sessions {
		if session.Name == e.Agent && !e.At.Before(session.StartedAt) {
			e.Task = session.Task
		}
	}
	for name, column := range map[string]string{"sessionId": "session_id", "toolArgs": "tool_args", "toolDurationMs": "tool_duration_ms"} {
		if _, taken := data[name]; r[column] != nil && !taken {
			data[name] = r[column]
		}
	}
	e.Data, _ = json.Marshal(data) // it holds only strings, numbers and what came from JSON
	s.Events = append(s.Events, e)
}

func (s *State) addUsage(r record) {
	account := spend.Account{Agent: r.text("agent_name"), Task: r.task(), Run: r.text("run_id"), Role: r.text("capability")}
	account.Session = "imported/" + account.Agent + "/" + account.Task
	s.Usage = append(s.Usage, Usage{account, runtime.Call{
		ID: account.Session, Model: r.text("model_used"), Input: r.number("input_tokens"), Output: r.number("output_tokens"),
		CacheRead: r.number("cache_read_tokens"), CacheWrite: r.number("cache_creation_tokens"),
	}, r.time("started_at"), r.time("completed_at")})
}

// addSnapshot adds a running total of an agent's present session. All that have
// one id count once, at their highest.
func (s *State) addSnapshot(r record) {
	for _, session := range s.Sessions {
		if session.Name == r.text("agent_name") && !r.time("created_at").Before(session.StartedAt) {
			r["task_id"], r["run_id"], r["capability"] = session.Task, session.RunID, session.Role
			s.addUsage(r)
		}
	}
}
