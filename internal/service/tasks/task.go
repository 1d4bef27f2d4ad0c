// Package tasks is what callers do with the board's cards: read, write and link
// them, put an agent on one, claim one in place, and close one.
package tasks

import (
	"encoding/json"

	"github.com/overstory-go/overstory/internal/core/board"
)

// Task is a card as a tracker would show it.
type Task struct {
	board.Card
	ID string
	// Status is open, in_progress, closed or cancelled. A task is closed as soon
	// as its agent has finished, and opens again if its work does not land.
	Status string
	// History is set only by Reader.Get and Editor.Create.
	History *History
}

// History is what has been said of a task and tried on it, oldest first.
type History struct {
	Comments []board.Comment `json:"comments"`
	Requests []board.Request `json:"requests"`
	Attempts []board.Hold    `json:"attempts"`
}

// Of returns the tracker's view of a card.
func Of(card board.Card) Task {
	status := "open"
	switch {
	case card.Status == board.StatusCancelled:
		status = "cancelled"
	case card.Status == board.StatusDone, card.Pending == board.RequestDone:
		status = "closed"
	case card.Status == board.StatusDoing:
		status = "in_progress"
	}
	return Task{Card: card, ID: card.TaskID(), Status: status}
}

// OfAll is Of for each card.
func OfAll(cards []board.Card) []Task {
	all := make([]Task, len(cards))
	for i, card := range cards {
		all[i] = Of(card)
	}
	return all
}

func withHistory(d board.Detail) Task {
	task := Of(d.Card)
	task.History = &History{append([]board.Comment{}, d.Comments...), append([]board.Request{}, d.Requests...), append([]board.Hold{}, d.Holds...)}
	return task
}

// MarshalJSON gives the card's fields under the tracker's.
func (t Task) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		board.Card
		*History
		ID          string       `json:"id"`
		Label       string       `json:"label,omitempty"`
		Status      string       `json:"status"`
		Landed      bool         `json:"landed"`
		Priority    int          `json:"priority"`
		Description string       `json:"description"`
		BoardStatus board.Status `json:"boardStatus"`
	}{t.Card, t.History, t.ID, t.Label(), t.Status, t.Landed(), t.Prio, t.Desc, t.Card.Status})
}
