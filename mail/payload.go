package mail

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// The severities of an escalation.
const (
	SeverityWarning  = "warning"
	SeverityError    = "error"
	SeverityCritical = "critical"
)

// Payload is the data of a protocol message. Each type uses some of the fields.
// Convert it with ParsePayload and JSON, which keep fields that it lacks.
type Payload struct {
	TaskID        string   `json:"taskId"` // also read and written as beadId
	SpecPath      string   `json:"specPath"`
	Capability    string   `json:"capability"`
	FileScope     []string `json:"fileScope"`
	SkipScouts    bool     `json:"skipScouts"`
	SkipReview    bool     `json:"skipReview"`
	MaxAgents     int      `json:"maxAgents"`
	WorkerName    string   `json:"workerName"`
	AgentName     string   `json:"agentName"`
	Branch        string   `json:"branch"`
	ExitCode      *int     `json:"exitCode"`
	FilesModified []string `json:"filesModified"`
	Tier          string   `json:"tier" oneof:"clean-merge auto-resolve ai-resolve reimagine"`
	ConflictFiles []string `json:"conflictFiles"`
	ErrorMessage  string   `json:"errorMessage"`
	Severity      string   `json:"severity" oneof:"warning error critical"`
	Context       string   `json:"context"`
	CheckType     string   `json:"checkType" oneof:"liveness readiness"`
	Reason        string   `json:"reason"`
	LastActivity  string   `json:"lastActivity"`
	TerminatedBy  string   `json:"terminatedBy"`
	Options       []string `json:"options"`
	Deadline      string   `json:"deadline"`

	// rest is what the fields above do not hold: unknown keys, nulls and zeros.
	rest map[string]json.RawMessage
}

const (
	taskKey = "taskId"
	beadKey = "beadId"
)

// requiredField returns the field without which a payload of type t says
// nothing, or "" for a plain type.
func requiredField(t Type) string {
	return map[Type]string{
		Dispatch: taskKey, Assign: taskKey, WorkerDone: taskKey,
		MergeReady: "branch", Merged: "branch", MergeFailed: "branch",
		WorkerDied: "agentName", HealthCheck: "agentName",
		Escalation: "severity", DecisionGate: "options",
	}[t]
}

// ParsePayload reads a JSON object, and names the field that is wrong if one
// is. No data is the empty Payload.
func ParsePayload(data json.RawMessage) (Payload, error) {
	var p Payload
	data, err := cleanJSON(data)
	if err != nil || data == nil {
		return p, err
	}
	if json.Unmarshal(data, &p.rest) != nil {
		return Payload{}, fault.New(fault.Invalid, "the payload is not a JSON object").Hint(`write it as {"field": "value"}`)
	}
	if err := p.unifyTask(); err != nil {
		return Payload{}, err
	}
	for field, value := range reflect.ValueOf(&p).Elem().Fields() {
		name := field.Tag.Get("json")
		if raw, given := p.rest[name]; given && field.IsExported() {
			if err := setField(value, field.Tag, raw); err != nil {
				return Payload{}, err
			}
			if !value.IsZero() {
				delete(p.rest, name)
			}
		}
	}
	return p, nil
}

// unifyTask leaves the task under one of its two names, as a string.
func (p *Payload) unifyTask() error {
	var task optional
	named := false
	for _, name := range []string{taskKey, beadKey} {
		raw, given := p.rest[name]
		var id optional
		if _, err := strconv.ParseUint(string(raw), 10, 64); err == nil {
			id = optional(raw) // a card's number
		} else if given && json.Unmarshal(raw, &id) != nil {
			return wrongField(name, "a string", raw)
		}
		if id != "" && task != "" && id != task {
			return fault.New(fault.Invalid, "the payload's taskId and beadId differ").Hint("give only one of them").About(taskKey, beadKey)
		}
		task, named = cmp.Or(task, id), named || given
	}
	delete(p.rest, beadKey)
	if named {
		p.rest[taskKey], _ = marshal(task) // a string always encodes
	}
	return nil
}

func setField(field reflect.Value, tag reflect.StructTag, raw json.RawMessage) error {
	name := tag.Get("json")
	if json.Unmarshal(raw, field.Addr().Interface()) != nil {
		return wrongField(name, map[reflect.Kind]string{
			reflect.String: "a string", reflect.Slice: "a list of strings", reflect.Bool: "true or false",
			reflect.Int: "a whole number", reflect.Pointer: "a whole number",
		}[field.Kind()], raw)
	}
	if choices := strings.Fields(tag.Get("oneof")); len(choices) > 0 && !field.IsZero() {
		return checkChoice("payload "+name, field.String(), choices)
	}
	return nil
}

func wrongField(name, want string, raw json.RawMessage) error {
	return fault.New(fault.Invalid, "the payload's %s must be %s, not %.60s", name, want, raw).About(name)
}

// JSON returns the fields that are set, and all others that were parsed.
func (p Payload) JSON() json.RawMessage {
	data, _ := marshal(p.fields()) // strings, numbers and JSON that was parsed always encode
	return data
}

func (p Payload) fields() map[string]json.RawMessage {
	fields := map[string]json.RawMessage{}
	maps.Copy(fields, p.rest)
	for field, value := range reflect.ValueOf(p).Fields() {
		if field.IsExported() && !value.IsZero() {
			fields[field.Tag.Get("json")], _ = marshal(value.Interface())
		}
	}
	if task, named := fields[taskKey]; named {
		fields[beadKey] = task
	}
	return fields
}

// storedPayload checks the payload of a draft and returns it as it is kept.
func storedPayload(t Type, data json.RawMessage) (json.RawMessage, error) {
	data, err := cleanJSON(data)
	required := requiredField(t)
	if err != nil || data == nil || required == "" {
		return data, err
	}
	p, err := ParsePayload(data)
	if err != nil {
		return nil, err
	}
	if _, empty := p.rest[required]; empty || p.fields()[required] == nil {
		return nil, fault.New(fault.Invalid, "the payload of %s mail needs %s", t, required).
			Hint("add the field, or send no payload").About(required)
	}
	return p.JSON(), nil
}

// maxNesting is far deeper than any real payload, and shallow enough for
// whatever program reads it next.
const maxNesting = 64

// cleanJSON returns data on one line, or nil if it is blank or null.
func cleanJSON(data []byte) (json.RawMessage, error) {
	if err := checkSize("payload", len(data), MaxBody); err != nil {
		return nil, err
	}
	text, err := safefile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("the payload: %w", err)
	}
	text = strings.TrimSpace(text)
	if text == "" || text == "null" {
		return nil, nil
	}
	if nesting(text) > maxNesting {
		return nil, fault.New(fault.Limit, "the payload is nested more than %d deep", maxNesting).Hint("flatten it")
	}
	var compact bytes.Buffer
	if err := json.Compact(&compact, []byte(text)); err != nil {
		return nil, fault.New(fault.Invalid, "the payload is not valid JSON: %w", err).
			Hint("put names and strings in double quotes, with no comments and no comma before a closing bracket")
	}
	return compact.Bytes(), nil
}

// nesting returns how deep the brackets outside strings go.
func nesting(text string) int {
	depth, deepest, quoted := 0, 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case !quoted && (c == '[' || c == '{'):
			depth++
			deepest = max(deepest, depth)
		case !quoted && (c == ']' || c == '}'):
			depth--
		}
	}
	return deepest
}
