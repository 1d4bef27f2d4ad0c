package model

import (
	"fmt"
	"net/http"
	"time"
)

// Step is one answer of the model. The zero Step means that a script has
// nothing to add, and ends the turn with "Done.".
type Step struct {
	action  action
	text    string // what is said, the command, or the file's content
	name    string // the tool, or the file
	input   map[string]any
	status  int
	headers map[string]string // of a failure
	problem object            // its error
	usage   *Usage
	after   <-chan struct{}
}

type action int

const (
	nothing action = iota
	say
	bash
	read
	write
	tool
	fail
	decline
)

// Say ends the turn with text.
func Say(text string) Step { return Step{action: say, text: text} }

// Bash runs a shell command.
func Bash(command string) Step { return Step{action: bash, text: command} }

// Read reads a file.
func Read(path string) Step { return Step{action: read, name: path} }

// Write writes a file with the CLI's own editing tool. A relative path starts
// where the agent stands.
func Write(path, content string) Step { return Step{action: write, name: path, text: content} }

// Tool calls a tool by the name that the CLI gives it.
func Tool(name string, input map[string]any) Step {
	return Step{action: tool, name: name, input: input}
}

// Fail answers with an HTTP error. A CLI that retries gets the next step.
func Fail(status int) Step { return Step{action: fail, status: status} }

// Saying gives a failure the provider's own words.
func (s Step) Saying(message string) Step {
	s.problem = object{"type": "invalid_request_error", "message": message}
	return s
}

// ForGood has a failure say that to try again is no use.
func (s Step) ForGood() Step {
	s.headers = map[string]string{"x-should-retry": "false"}
	return s
}

// AtLimit answers as a subscription does whose five-hour or weekly limit is reached, in
// the terms of Anthropic and of ChatGPT at once.
func AtLimit(weekly bool, reset time.Time) Step {
	claim, window, at := "five_hour", "primary", fmt.Sprint(reset.Unix())
	if weekly {
		claim, window = "seven_day", "secondary"
	}
	return Step{action: fail, status: http.StatusTooManyRequests, headers: map[string]string{
		"anthropic-ratelimit-unified-status": "rejected", "anthropic-ratelimit-unified-reset": at,
		"anthropic-ratelimit-unified-representative-claim": claim,
		"x-codex-" + window + "-used-percent":              "100", "x-codex-" + window + "-reset-at": at,
	}, problem: object{"type": "usage_limit_reached", "message": "The usage limit has been reached", "resets_at": reset.Unix()}}
}

// Decline ends the turn as a refusal, which only Anthropic's API can say.
func Decline() Step { return Step{action: decline, text: "No."} }

// DeclineAs is Decline by a classifier, which names the category of what it has found.
func DeclineAs(category string) Step { return Step{action: decline, text: "No.", name: category} }

// Hang never answers.
func Hang() Step { return Say("").After(make(chan struct{})) }

// After holds the answer back until release is closed.
func (s Step) After(release <-chan struct{}) Step {
	s.after = release
	return s
}

// Using sets the tokens that the answer reports.
func (s Step) Using(usage Usage) Step {
	s.usage = &usage
	return s
}

// Usage is tokens. Input excludes the cached ones.
type Usage struct {
	Input, Output, CacheRead, CacheWrite int64
}

// defaultUsage has four different figures, so that a reader that confuses two
// of them gets a wrong total.
var defaultUsage = Usage{Input: 1000, Output: 70, CacheRead: 3000, CacheWrite: 200}
