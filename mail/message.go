package mail

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Owner is the address of the person who runs the project.
const Owner = "orchestrator"

// Program is the sender of the mail that overstory itself writes.
const Program = "overstory"

// Type says what a message is for.
type Type string

// The plain types, whose payload is any JSON.
const (
	Status   Type = "status"
	Question Type = "question"
	Result   Type = "result"
	Error    Type = "error"
)

// The protocol types, whose payload is a Payload.
const (
	Dispatch     Type = "dispatch"
	Assign       Type = "assign"
	WorkerDone   Type = "worker_done"
	WorkerDied   Type = "worker_died"
	MergeReady   Type = "merge_ready"
	Merged       Type = "merged"
	MergeFailed  Type = "merge_failed"
	Escalation   Type = "escalation"
	HealthCheck  Type = "health_check"
	DecisionGate Type = "decision_gate"
)

// Types returns every type.
func Types() []Type {
	return []Type{
		Status, Question, Result, Error,
		Dispatch, Assign, WorkerDone, WorkerDied, MergeReady, Merged, MergeFailed, Escalation, HealthCheck, DecisionGate,
	}
}

// Priority says how soon a message should be looked at.
type Priority string

// The priorities, lowest first.
const (
	Low    Priority = "low"
	Normal Priority = "normal"
	High   Priority = "high"
	Urgent Priority = "urgent"
)

// Priorities returns every priority, lowest first.
func Priorities() []Priority { return []Priority{Low, Normal, High, Urgent} }

// Message is a message that was sent.
type Message struct {
	ID       string
	From, To string
	Subject  string
	Body     string
	Type     Type
	Priority Priority
	// ThreadID is the id of the message that began the thread. It is empty
	// unless this one is a reply.
	ThreadID  string
	Payload   json.RawMessage // nil if there is none
	Read      bool
	CreatedAt time.Time
}

// IsReply reports whether m answers another message. A reply has the type of
// what it answers, so a reply to a worker_done is not news of a finished task.
func (m Message) IsReply() bool { return m.ThreadID != "" }

// Critical reports whether m is an escalation that must be answered before
// its sender starts anything new. Its payload's severity decides, or else a
// subject that starts with "CRITICAL:".
func (m Message) Critical() bool {
	if m.Type != Escalation || m.IsReply() {
		return false
	}
	if payload, err := ParsePayload(m.Payload); err == nil && payload.Severity != "" {
		return payload.Severity == SeverityCritical
	}
	return strings.HasPrefix(m.Subject, "CRITICAL:")
}

func (m Message) wantsAnswer() bool {
	return !m.IsReply() && slices.Contains([]Type{Question, Escalation}, m.Type)
}

// messageJSON is the shape that scripts rely on: the payload is a string of
// JSON, and what is absent is null.
type messageJSON struct {
	ID        string   `json:"id"`
	From      string   `json:"from"`
	To        string   `json:"to"`
	Subject   string   `json:"subject"`
	Body      string   `json:"body"`
	Type      Type     `json:"type"`
	Priority  Priority `json:"priority"`
	ThreadID  optional `json:"threadId"`
	Payload   optional `json:"payload"`
	Read      bool     `json:"read"`
	CreatedAt string   `json:"createdAt"`
}

// optional is a string that is null when it is empty.
type optional string

func (o optional) MarshalJSON() ([]byte, error) {
	if o == "" {
		return []byte("null"), nil
	}
	return marshal(string(o))
}

// MarshalJSON implements json.Marshaler.
func (m Message) MarshalJSON() ([]byte, error) {
	return marshal(messageJSON{
		m.ID, m.From, m.To, m.Subject, m.Body, m.Type, m.Priority,
		optional(m.ThreadID), optional(m.Payload), m.Read, m.CreatedAt.UTC().Format(sqlite.TimeFormat),
	})
}

// UnmarshalJSON implements json.Unmarshaler.
func (m *Message) UnmarshalJSON(data []byte) error {
	var j messageJSON
	if err := json.Unmarshal(data, &j); err != nil {
		return err
	}
	created, err := time.Parse(time.RFC3339, j.CreatedAt)
	*m = Message{j.ID, j.From, j.To, j.Subject, j.Body, j.Type, j.Priority, string(j.ThreadID), nil, j.Read, created}
	if j.Payload != "" {
		m.Payload = json.RawMessage(j.Payload)
	}
	return err
}

// marshal leaves <, > and & as they are, since agents read this JSON as text.
func marshal(v any) ([]byte, error) {
	var data bytes.Buffer
	encoder := json.NewEncoder(&data)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSpace(data.Bytes()), err
}
