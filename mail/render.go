package mail

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxShownSubject keeps a subject from using up the room of the body.
const maxShownSubject = 200

// Render returns the text that puts messages before an agent, and how many of
// them, from the first, fit into maxChars bytes; 0 is no limit. A message too
// long to fit by itself is shown as its start and the command that prints the
// rest. The first is always taken, however small the limit.
func Render(messages []Message, maxChars int) (text string, taken int) {
	if len(messages) == 0 {
		return "", 0
	}
	if maxChars <= 0 {
		maxChars = math.MaxInt
	}
	var blocks strings.Builder
	banner := ""
	for i, m := range messages {
		next := cmp.Or(m.banner(), banner)
		room := maxChars - len(next) - len(heading(i+1)) - len(footer(len(messages)-i-1))
		block := m.block(m.content())
		if len(block) > room {
			// Half the room, so that it does not hold up the mail behind it.
			block = m.shortBlock(room / 2)
		}
		if i > 0 && blocks.Len()+len(block) > room {
			break
		}
		blocks.WriteString(block)
		banner, taken = next, i+1
	}
	return banner + heading(taken) + blocks.String() + footer(len(messages)-taken), taken
}

func heading(count int) string {
	if count == 1 {
		return "📬 You have 1 new message:\n"
	}
	return fmt.Sprintf("📬 You have %d new messages:\n", count)
}

func footer(left int) string {
	if left == 0 {
		return ""
	}
	return fmt.Sprintf("\n[%d more waiting: overstory mail check]\n", left)
}

// banner returns the line that draws attention to m, or "" if it can wait.
func (m Message) banner() string {
	reason := string(m.Priority) + " priority"
	if slices.Contains([]Type{WorkerDone, MergeReady, MergeFailed, Escalation, Error}, m.Type) {
		reason = string(m.Type)
	} else if m.Priority != High && m.Priority != Urgent {
		return ""
	}
	return fmt.Sprintf("🚨 PRIORITY: %s message from %s — \"%s\"\n\n", reason, m.From, m.shownSubject())
}

func (m Message) shownSubject() string {
	line := strings.NewReplacer("\r", "", "\n", " ").Replace(m.Subject)
	if len(line) > maxShownSubject {
		return clip(line, maxShownSubject) + "…"
	}
	return line
}

func (m Message) content() string {
	if m.Payload == nil || requiredField(m.Type) == "" {
		return m.Body
	}
	return m.Body + "\nPayload: " + string(m.Payload)
}

func (m Message) block(content string) string {
	priority := ""
	if m.Priority != Normal {
		priority = " [" + strings.ToUpper(string(m.Priority)) + "]"
	}
	block := fmt.Sprintf("\n--- From: %s%s (%s) ---\nSubject: %s\n%s\n", m.From, priority, m.Type, m.shownSubject(), content)
	if m.From == Program && m.Type != Question && m.Type != Escalation { // nobody would read a reply
		return block
	}
	return block + "[Reply with: overstory mail reply " + m.ID + " --body \"...\"]\n"
}

// shortBlock is block with the content cut so that it takes size bytes at most.
func (m Message) shortBlock(size int) string {
	notice := "…\n[Cut short. Read all of it with: overstory mail read " + m.ID + "]"
	return m.block(clip(m.content(), size-len(m.block(notice))) + notice)
}

// clip returns the whole characters among the first size bytes of text.
func clip(text string, size int) string {
	if len(text) <= size {
		return text
	}
	for size > 0 && !utf8.RuneStart(text[size]) {
		size--
	}
	return text[:max(size, 0)]
}
