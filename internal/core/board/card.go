package board

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
)

// ID is a card's number, which is never reused. Zero stands for the root.
type ID int64

// String returns the form that people see, such as t-12.
func (id ID) String() string {
	if id == 0 {
		return ""
	}
	return "t-" + strconv.FormatInt(int64(id), 10)
}

// MarshalText writes the id as String does.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText reads what ParseID reads, and "" as the root.
func (id *ID) UnmarshalText(text []byte) error {
	parsed, ok := ParseID(string(text))
	if !ok && len(text) > 0 {
		return fault.New(fault.Invalid, "%q is not a task id", text)
	}
	*id = parsed
	return nil
}

// ParseID reads t-12, #12 or 12.
func ParseID(ref string) (ID, bool) {
	digits, cut := strings.CutPrefix(ref, "t-")
	if !cut {
		digits = strings.TrimPrefix(ref, "#")
	}
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil || n == 0 {
		return 0, false
	}
	return ID(n), true
}

// Kind is a card's level in the tree. A parent outranks its children.
type Kind string

// Epics and stories are containers. Only a subtask is ever worked on.
const (
	KindEpic    Kind = "epic"
	KindStory   Kind = "story"
	KindSubtask Kind = "subtask"
)

func (k Kind) holds(child Kind) bool { return k != child && k != KindSubtask && child != KindEpic }

// Status is stored for a subtask and derived for a container.
type Status string

// The statuses.
const (
	StatusPlanned   Status = "planned" // never started
	StatusTodo      Status = "todo"    // given back after an attempt, or marked ready
	StatusDoing     Status = "doing"
	StatusDone      Status = "done"
	StatusCancelled Status = "cancelled"
)

// Finished reports whether the status is done or cancelled.
func (s Status) Finished() bool { return s == StatusDone || s == StatusCancelled }

func (s Status) waiting() bool { return s == StatusPlanned || s == StatusTodo }

// Priorities, and the estimate of a card that was given none.
const (
	PrioHigh      = 1
	PrioMedium    = 2
	PrioLow       = 3
	PrioDefault   = PrioLow
	DefaultEffort = "S"
)

// Who paused a card.
const (
	PausedOwner     = "owner"
	PausedByProgram = "overstory" // an attempt ended without landing
	PausedSkipped   = "skipped"   // the owner has left it out of its run
)

// Card is one epic, story or subtask.
type Card struct {
	ID         ID     `json:"id"`
	Key        string `json:"key,omitempty"` // its id in an outside tracker
	Row        string `json:"row,omitempty"` // its row's key, while a plan has that row
	Unassigned bool   `json:"unassigned,omitempty"`
	Kind       Kind   `json:"kind"`
	ParentID   ID     `json:"parentId,omitempty"`
	Rank       int    `json:"rank"`

	Title        string   `json:"title"`
	Desc         string   `json:"desc"`
	WinCondition string   `json:"winCondition,omitempty"`
	Prio         int      `json:"prio"`
	Due          string   `json:"due,omitempty"`
	Effort       string   `json:"effort"`
	Labels       []string `json:"labels"`
	Checklist    []Check  `json:"checklist"`
	Paths        []string `json:"paths"`               // the files that the task owns
	AcceptCmd    *string  `json:"acceptCmd,omitempty"` // nil takes the project's, "" is none
	Job          Job      `json:"job,omitzero"`

	Status    Status     `json:"status"`
	Progress  *Progress  `json:"progress,omitempty"` // containers only
	Blocked   bool       `json:"blocked"`
	BlockedBy []ID       `json:"blockedBy"`
	Blocks    []ID       `json:"blocks"`
	Paused    string     `json:"paused,omitempty"`    // nothing starts at or under it
	Parked    string     `json:"parked,omitempty"`    // why the last attempt was given up
	ExpiresAt *time.Time `json:"expiresAt,omitempty"` // nil once confirmed
	PinnedSHA string     `json:"pinnedSha,omitempty"` // HEAD when it was last confirmed
	CascadeID string     `json:"cascadeId,omitempty"` // shared by cards cancelled together
	Run       *Run       `json:"run,omitempty"`       // approved epics only

	HeldBy          string      `json:"heldBy,omitempty"`
	WorkedBy        string      `json:"workedBy,omitempty"` // the latest attempt's agent
	Lane            *Lane       `json:"lane,omitempty"`     // the latest attempt's, if it had one
	Pending         RequestKind `json:"pending,omitempty"`  // the holder's done, blocked, split or scope request
	Request         string      `json:"request,omitempty"`  // and its id
	PendingRequests int         `json:"pendingRequests"`

	CreatedBy string    `json:"createdBy"`
	Revision  int64     `json:"revision"`
	CreatedAt time.Time `json:"createdAt"`
	UpdatedAt time.Time `json:"updatedAt"`
	MovedAt   time.Time `json:"movedAt"` // when its status last changed

	below     tally  // the subtasks under a container
	formerRow string // the row that left its plan, in case it returns
	ticked    bool   // done only because its row says so
}

// Check is an item of a checklist.
type Check struct {
	Text string `json:"text"`
	Done bool   `json:"done"`
}

// Job says who does a subtask. Empty fields take the run's settings.
type Job struct {
	Role      string `json:"role,omitempty"`
	Runtime   string `json:"runtime,omitempty"`
	Model     string `json:"model,omitempty"`
	Reasoning string `json:"reasoning,omitempty"`
	Command   string `json:"command,omitempty"` // a shell command does it, not a model
	// ChangesTests lets its work land although it fails with the target's tests.
	ChangesTests bool `json:"changesTests,omitempty"`
	// Issue is the number of the forge's issue that its landing closes, or 0.
	Issue int `json:"issue,omitempty"`
}

// Progress counts the subtasks under a container, cancelled ones aside.
type Progress struct {
	Done     int `json:"done"`
	Total    int `json:"total"`
	Proposed int `json:"proposed"` // not part of Total
}

// Confirmed reports whether the card is more than a proposal.
func (c Card) Confirmed() bool { return c.ExpiresAt == nil }

// Landed reports whether the card is done by a commit on the target.
func (c Card) Landed() bool {
	return c.Status == StatusDone && c.Lane != nil && c.Lane.LandedSHA != "" && c.Lane.RevertedSHA == ""
}

// OnTarget reports whether the target has a commit of the card's latest attempt: the card
// has landed, and may have been reopened since.
func (c Card) OnTarget() bool {
	return c.Landed() || c.Lane != nil && c.Lane.Reopened && c.Lane.RevertedSHA == ""
}

// Brief returns all that the card asks of whoever does it.
func (c Card) Brief() string {
	text := c.Desc
	if c.WinCondition != "" {
		text += "\n\nIt is done when: " + c.WinCondition
	}
	if len(c.Checklist) > 0 {
		text += "\n\nChecklist:"
	}
	for i, item := range c.Checklist {
		text += fmt.Sprintf("\n(%d) %s", i+1, item.Text)
	}
	return strings.TrimLeft(text, "\n")
}

func (c *Card) container() bool { return c.Kind != KindSubtask }
func (c *Card) inLane() bool    { return c.HeldBy != "" && c.Lane != nil }
func (c *Card) landing() bool   { return c.inLane() && c.Lane.LandedSHA != "" }

// started reports whether work has begun on the card or under it.
func (c *Card) started() bool { return c.weight().Started > 0 }

// open reports whether the card holds back those that it blocks. A plan's row
// does until it is done: cancelling it does not supply what they need.
func (c *Card) open() bool {
	return c.Status != StatusDone && (c.Status != StatusCancelled || c.Row != "")
}

func refs(cards []*Card) []string {
	return each(cards, func(c *Card) string { return c.ID.String() })
}

func named(cards []*Card) string { return text.SomeOf(refs(cards), 8) }

func values(cards []*Card) []Card { return each(cards, func(c *Card) Card { return *c }) }

func each[T, U any](list []T, fn func(T) U) []U {
	out := make([]U, len(list))
	for i, item := range list {
		out[i] = fn(item)
	}
	return out
}

func only[T any](list []T, keep func(T) bool) []T {
	out := []T{}
	for _, item := range list {
		if keep(item) {
			out = append(out, item)
		}
	}
	return out
}
