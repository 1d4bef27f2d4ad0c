package runtime

import (
	"bytes"
	"cmp"
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file reads what the CLIs say of a turn that failed.

// The values of Event.Failure that we give ourselves. They are Claude Code's words,
// and it has more.
const (
	FailureLimit    = "rate_limit"
	FailureLogin    = "authentication_failed"
	FailureServer   = "server_error"
	FailureRejected = "invalid_request"
	FailureRefusal  = "refusal"
)

// failureOfStatus returns what an HTTP status means, or "" if it blames no client.
func failureOfStatus(status int) string {
	switch {
	case status == http.StatusTooManyRequests:
		return FailureLimit
	case status == http.StatusUnauthorized, status == http.StatusPaymentRequired, status == http.StatusForbidden:
		return FailureLogin
	case status/100 == 4 && status != http.StatusRequestTimeout:
		return FailureRejected
	}
	return ""
}

// statusIn returns the number that a pattern's group matches in text, or 0.
func statusIn(pattern, text string) (status int) {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		status, _ = strconv.Atoi(match[1]) // it is digits
	}
	return status
}

func unixTime(seconds int64) time.Time {
	if seconds <= 0 {
		return time.Time{}
	}
	return time.Unix(seconds, 0)
}

// readTail visits the last lines of a transcript. The first of them may be cut.
func readTail(path string, visit func(line []byte)) {
	const tail = 64 << 10
	if info, err := os.Stat(path); err == nil {
		_, _ = readLines(path, max(0, info.Size()-tail), visit) // what cannot be read says nothing
	}
}

// claudeReset returns when the limit that has just failed a turn ends, if that was
// announced. Only the transcript has it to the second, and that is written a moment
// after the hook is called.
func claudeReset(ev Event) (reset time.Time) {
	called := time.Now()
	for ev.Transcript != "" && time.Since(called) < 2*time.Second {
		found := false
		readTail(ev.Transcript, func(line []byte) {
			var entry struct {
				Type, Error string
				Limits      struct{ ResetsAt int64 } `json:"quotaLimits"`
			}
			if json.Unmarshal(line, &entry) == nil && (entry.Type == "assistant" || entry.Type == "user") {
				found, reset = entry.Error == FailureLimit, unixTime(entry.Limits.ResetsAt)
			}
		})
		if found {
			return reset
		}
		time.Sleep(10 * time.Millisecond)
	}
	return time.Time{}
}

// UnreportedFailure returns the StopFailure that a session's CLI owes us, and when
// the turn failed. The time is zero if there is none. Codex fires no hook for a
// failed turn, and only notes it in its transcript.
func UnreportedFailure(name, transcript string) (ev Event, at time.Time) {
	if name != "codex" {
		return ev, at
	}
	var reset time.Time
	readTail(transcript, func(line []byte) {
		var entry codexEntry
		if !bytes.Contains(line, []byte(`"event_msg"`)) || json.Unmarshal(line, &entry) != nil {
			return
		}
		switch p := entry.Payload; {
		case p.Type == "task_started":
			at, reset = time.Time{}, time.Time{}
		case p.Type == "token_count":
			reset = unixTime(max(p.Limits.Primary.reset(), p.Limits.Secondary.reset()))
		case p.Type == "task_complete" && p.Error.Message != "":
			at, ev = entry.Timestamp, Event{Kind: StopFailure, Runtime: name, Failure: p.Error.failure(), LastMessage: p.Error.Message}
			if ev.Failure == FailureLimit {
				ev.ResetAt = cmp.Or(reset, codexReset(p.Error.Message, at))
			}
		}
	})
	return ev, at
}

// codexEntry is a line of Codex's transcript, as far as it tells of failures.
type codexEntry struct {
	Timestamp time.Time
	Payload   struct {
		Type   string
		Error  codexError
		Limits struct{ Primary, Secondary codexWindow } `json:"rate_limits"`
	}
}

// codexWindow is one of a subscription's limits.
type codexWindow struct {
	Used     float64 `json:"used_percent"`
	ResetsAt int64   `json:"resets_at"`
}

func (w codexWindow) reset() int64 {
	if w.Used < 100 {
		return 0
	}
	return w.ResetsAt
}

type codexError struct {
	Message string
	Info    json.RawMessage `json:"codex_error_info"` // a word, or an object with an HTTP status
}

func (e codexError) failure() string {
	says := func(pattern string) bool { return regexp.MustCompile(pattern).Match(e.Info) }
	switch {
	case says(`usage_limit|rate_limit`):
		return FailureLimit
	case says(`unauthorized`):
		return FailureLogin
	case says(`bad_request|context_window|policy`):
		return FailureRejected
	}
	status := cmp.Or(statusIn(`status_code":(\d+)`, string(e.Info)), statusIn(`status"?:? ?(\d+)`, e.Message))
	if status == 0 && json.Valid([]byte(e.Message)) { // the body of a 400 is all that it shows
		status = http.StatusBadRequest
	}
	return cmp.Or(failureOfStatus(status), FailureServer)
}

// codexReset reads the reset from Codex's message, where it stands to the minute and
// in local time, with the date unless that is the failure's.
func codexReset(message string, failed time.Time) time.Time {
	match := regexp.MustCompile(`(?i)try again at (?:(\w+ \d+)\w\w(, \d+) )?(\d+:\d\d [AP]M)`).FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	const date = "Jan 2, 2006"
	reset, _ := time.ParseInLocation(date+" 3:04 PM", cmp.Or(match[1]+match[2], failed.Local().Format(date))+" "+match[3], time.Local) // or none is known
	return reset
}

// LoginCommand returns the command with which a person logs the named CLI in.
func LoginCommand(name string) string {
	return cmp.Or(map[string]string{"claude": "claude auth login", "codex": "codex login"}[name], name)
}

// LoggedInAt returns when the named CLI last wrote its login, or the zero time if
// that is not in a file.
func LoggedInAt(name string, env proc.Env) time.Time {
	home := env.Get("HOME")
	info, err := os.Stat(map[string]string{
		"claude": filepath.Join(filepath.Dir(claudeProjects(env)), ".credentials.json"),
		"codex":  filepath.Join(cmp.Or(env.Get("CODEX_HOME"), filepath.Join(home, ".codex")), "auth.json"),
		"pi":     filepath.Join(cmp.Or(env.Get("PI_CODING_AGENT_DIR"), filepath.Join(home, ".pi", "agent")), "auth.json"),
	}[name])
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}
