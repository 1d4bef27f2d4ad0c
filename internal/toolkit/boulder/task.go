package boulder

import (
	"cmp"
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// Task is a row of a plan and the session that it was handed to.
type Task struct {
	Key      string `json:"task_key,omitempty"`
	Label    string `json:"task_label,omitempty"`
	Title    string `json:"task_title,omitempty"`
	Session  string `json:"session_id,omitempty"`
	Agent    string `json:"agent,omitempty"`
	Category string `json:"category,omitempty"`
	Status   Status `json:"status,omitempty"`
	Timer
}

// AssignTask records who has a task, and leaves its timer as it is.
func (s Store) AssignTask(ctx context.Context, ref string, task Task) (Work, error) {
	return s.editTask(ctx, ref, task, func(*Task, Stamp) error { return nil })
}

// StartTask is AssignTask that also starts the timer, unless it ran before.
func (s Store) StartTask(ctx context.Context, ref string, task Task) (Work, error) {
	return s.editTask(ctx, ref, task, func(t *Task, now Stamp) error {
		t.Status, t.Timer = Running, Timer{StartedAt: cmp.Or(t.StartedAt, now), UpdatedAt: now}
		return nil
	})
}

// EndTask stops the timer of the task with that key.
func (s Store) EndTask(ctx context.Context, ref, key string) (Work, error) {
	return s.editTask(ctx, ref, Task{Key: key}, func(t *Task, now Stamp) error {
		if t.Session == "" && t.StartedAt == "" {
			return fault.New(fault.NotFound, "task %s was never started", key)
		}
		if t.Status != Completed {
			t.Status = Completed
			t.end(now)
		}
		return nil
	})
}

func (s Store) editTask(ctx context.Context, ref string, given Task, change func(*Task, Stamp) error) (Work, error) {
	if given.Key == "" || omo.Reserved(given.Key) {
		return Work{}, fault.New(fault.Invalid, "%q cannot be the key of a task", given.Key)
	}
	return s.edit(ctx, ref, func(_ *State, w *Work, now Stamp) error {
		t := w.Tasks[given.Key]
		t.Key, t.Label, t.Title = given.Key, cmp.Or(given.Label, t.Label), cmp.Or(given.Title, t.Title)
		t.Agent, t.Category = cmp.Or(given.Agent, t.Agent), cmp.Or(given.Category, t.Category)
		if given.Session != "" {
			t.Session = SessionID(fileRuntime, given.Session)
		}
		t.UpdatedAt, w.UpdatedAt = now, now
		err := change(&t, now)
		if w.Tasks == nil {
			w.Tasks = map[string]Task{}
		}
		w.Tasks[t.Key] = t
		return err
	})
}
