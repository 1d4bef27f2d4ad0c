package agents

import "time"

// Goal is something that the owner wants of a coordinator.
type Goal struct {
	Text      string    `json:"text"`
	GivenAt   time.Time `json:"givenAt"`
	ReachedAt time.Time `json:"reachedAt,omitzero"` // when the coordinator said so
	Result    string    `json:"result,omitempty"`   // the subject of that message
}

// Open reports whether the goal has yet to be reached.
func (g Goal) Open() bool { return g.ReachedAt.IsZero() }

// OpenGoals returns the texts of the goals that the agent has yet to reach, oldest first.
func (a Agent) OpenGoals() (texts []string) {
	for _, goal := range a.Goals {
		if goal.Open() {
			texts = append(texts, goal.Text)
		}
	}
	return texts
}
