package board

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

const (
	maxLine     = 500
	maxText     = 64 << 10
	maxEvidence = 1 << 20
	maxItems    = 100
)

// validate checks what a card says, and takes secrets out of it. A plan is the
// user's own file, so what it says is never refused or changed.
func (t *tx) validate(c *Card) {
	if c.Row != "" || c.IsPlan() {
		return
	}
	c.Title, c.Desc, c.WinCondition = proc.Redact(c.Title), proc.Redact(c.Desc), proc.Redact(c.WinCondition)
	t.line("title", t.filled("title", c.Title))
	t.line("win condition", c.WinCondition)
	t.line("key", c.Key)
	t.text("description", c.Desc)
	if c.AcceptCmd != nil {
		t.text("accept command", *c.AcceptCmd)
	}
	t.need(slices.Contains([]Kind{KindEpic, KindStory, KindSubtask}, c.Kind), fault.Invalid, "the kind %q is not epic, story or subtask", c.Kind)
	t.need(c.Prio >= PrioHigh && c.Prio <= PrioLow, fault.Invalid, "the priority %d is not 1, 2 or 3", c.Prio)
	t.need(slices.Contains([]string{"S", "M", "L"}, c.Effort), fault.Invalid, "the effort %q is not S, M or L", c.Effort)
	_, err := time.Parse(time.DateOnly, c.Due)
	t.need(c.Due == "" || err == nil, fault.Invalid, "the due date %q is not YYYY-MM-DD", c.Due)
	t.need(max(len(c.Labels), len(c.Checklist), len(c.Paths)) <= maxItems, fault.Invalid,
		"a card has at most %d labels, checklist items and files each", maxItems)
	for _, label := range c.Labels {
		t.line("label", t.filled("label", label))
		t.need(!strings.ContainsFunc(label, unicode.IsSpace) && !strings.HasPrefix(label, "#"), fault.Invalid,
			"the label %q has a space in it or starts with #", label)
	}
	for _, item := range c.Checklist {
		t.line("checklist item", t.filled("checklist item", item.Text))
	}
	for _, path := range c.Paths {
		t.line("file", path)
	}
}

func (t *tx) filled(what, value string) string {
	value = strings.TrimSpace(value)
	t.need(value != "", fault.Invalid, "the %s is blank", what)
	return value
}

func (t *tx) line(what, value string) {
	t.need(len(value) <= maxLine && !strings.ContainsAny(value, "\r\n"), fault.Invalid, "the %s must be one line of at most %d bytes", what, maxLine)
}

func (t *tx) text(what, value string) string {
	t.need(len(value) <= maxText, fault.Invalid, "the %s is longer than %d KiB", what, maxText>>10)
	return value
}

// clip cuts text to limit bytes, between characters.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("…")], "") + "…"
}

// clipIssue shortens the description of a tracker's issue to what a card can hold.
func clipIssue(description, key string) string {
	if len(description) <= maxText {
		return description
	}
	return text.ClipTo(description, maxText-2*maxLine, "The project's tracker has them, in the issue "+key+".")
}

// Excerpt returns the start of a long text that the comments of a task have whole.
func Excerpt(comment, task string) string {
	return text.ClipTo(comment, text.ClipLimit, "Read them with: overstory task show "+task)
}

func oneLine(text string) string { return clip(strings.Join(strings.Fields(text), " "), maxLine) }

// titleKey is what siblings may not share. It is "" for a card that is exempt:
// a cancelled one, or one that a tracker or a plan identifies.
func (c *Card) titleKey() string {
	if c.Key != "" || c.Row != "" || c.formerRow != "" || c.IsPlan() || c.Unassigned || c.CascadeID != "" {
		return ""
	}
	return strings.ToLower(oneLine(c.Title))
}

func (t *tx) uniqueTitle(c *Card) {
	twins := t.find(`WHERE parent = ? AND title_key = ? AND title_key != '' AND id != ?`, c.ParentID, c.titleKey(), c.ID)
	t.none(twins, fault.Duplicate, "the title %q is taken by", c.Title).Hint("use that task, or choose another title")
}

// fits checks that c may sit under parent, which is nil for the root.
func (t *tx) fits(c, parent *Card) {
	if parent != nil {
		t.need(parent.Kind.holds(c.Kind), fault.Invalid, "%s cannot hold this %s: epics hold stories, and both hold subtasks", parent.ID, c.Kind)
		t.notCancelled(parent)
	}
}

// notCancelled refuses a card that is, or lies under, one that was cancelled.
func (t *tx) notCancelled(c *Card) {
	if gone := first(only(t.lineage(c), isCancelled)); gone != nil {
		t.need(false, fault.Invalid, "%s is cancelled", gone.ID).Hint("bring it back with: overstory task restore %s --reason TEXT", gone.ID)
	}
}

// is refuses an operation that does not start from c's status.
func (t *tx) is(c *Card, ok bool, verb string) {
	state := string(c.Status)
	if c.HeldBy != "" {
		state = "held by " + c.HeldBy
	}
	t.need(ok, fault.Invalid, "cannot %s %s: it is %s", verb, c.ID, state).About(c.ID.String())
}

func (t *tx) subtask(c *Card, verb string) {
	t.need(!c.container(), fault.Invalid, "cannot %s %s: it is not a subtask", verb, c.ID).About(c.ID.String())
}

// unlocked refuses to change the plan of work that has started.
func (t *tx) unlocked(c *Card) {
	t.need(!c.started(), CodeInProgress, "work on %s has started, so its plan is fixed", c.ID).
		Hint("release or reopen it first").About(c.ID.String())
}

func (t *tx) notLanding(c *Card) {
	t.need(!c.landing(), CodeLanding, "%s is landing", c.ID).Hint("try again in a moment").About(c.ID.String())
}

// isCancelled is true of a card that was cancelled itself, unlike a container
// that only has nothing else left in it.
func isCancelled(c *Card) bool { return c.CascadeID != "" }
func isProposal(c *Card) bool  { return !c.Confirmed() && !isCancelled(c) }
func isHeld(c *Card) bool      { return c.HeldBy != "" }
