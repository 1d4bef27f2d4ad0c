package model

import (
	"regexp"
	"slices"
	"strings"
)

// Conversation is what a CLI sent with one request.
type Conversation struct {
	// Agent and Role come from the first "[OVERSTORY] agent (role)" that was sent.
	Agent, Role string

	Model    string
	Effort   string // of reasoning, if the request names one
	System   string
	Tools    []string
	Messages []Message
	Bytes    int // the size of the request, uncompressed
}

// Message is one piece of a conversation.
type Message struct {
	From Source
	Text string // for a tool call, the tool's name and its input
}

// Source is where a message came from.
type Source string

// The sources.
const (
	User      Source = "user"      // a prompt, or what the CLI or a hook added
	Assistant Source = "assistant" // a step of ours
	Result    Source = "result"    // the outcome of a tool call
)

// Texts returns the messages that came from any of sources, oldest first.
func (c Conversation) Texts(sources ...Source) []string {
	var texts []string
	for _, m := range c.Messages {
		if slices.Contains(sources, m.From) {
			texts = append(texts, m.Text)
		}
	}
	return texts
}

// Turns returns how many steps the conversation holds.
func (c Conversation) Turns() int { return len(c.Texts(Assistant)) }

// Count returns how often the model has been told text, by a prompt, a hook or
// a tool.
func (c Conversation) Count(text string) int {
	return strings.Count(strings.Join(c.Texts(User, Result), "\n"), text)
}

// Heard reports whether the model has been told text.
func (c Conversation) Heard(text string) bool { return c.Count(text) > 0 }

// News returns all that the model has been told since its last step.
func (c Conversation) News() string {
	start := len(c.Messages)
	for start > 0 && c.Messages[start-1].From != Assistant {
		start--
	}
	return strings.Join(Conversation{Messages: c.Messages[start:]}.Texts(User, Result), "\n")
}

// LastResult returns the outcome of the latest tool call, or "".
func (c Conversation) LastResult() string {
	results := append([]string{""}, c.Texts(Result)...)
	return results[len(results)-1]
}

func (c *Conversation) add(from Source, text string) {
	c.Messages = append(c.Messages, Message{from, text})
}

func (c *Conversation) identify() {
	greeting := regexp.MustCompile(`\[OVERSTORY\] (\S+) \(([\w-]+)\)`)
	if match := greeting.FindStringSubmatch(strings.Join(c.Texts(User), "\n")); match != nil {
		c.Agent, c.Role = match[1], match[2]
	}
}
