package delegation

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

// CrewTask is a card on a team's list. A member already holds a card of its own,
// so who has this one, and how far it has come, are labels.
type CrewTask struct {
	ID          string     `json:"task_id"`
	Subject     string     `json:"subject"`
	Description string     `json:"description"`
	Status      string     `json:"status"` // pending, claimed, in_progress, completed or deleted
	Owner       string     `json:"owner,omitempty"`
	BlockedBy   []board.ID `json:"blocked_by"`
}

func crewTaskOf(card board.Card) CrewTask {
	t := CrewTask{card.TaskID(), card.Title, card.Desc, "pending", "", card.BlockedBy}
	for _, label := range card.Labels {
		if owner, ok := strings.CutPrefix(label, "owner:"); ok {
			t.Owner = owner
		} else if label == "claimed" || label == "in_progress" {
			t.Status = label
		}
	}
	t.Status = cmp.Or(map[board.Status]string{board.StatusDone: "completed", board.StatusCancelled: "deleted"}[card.Status], t.Status)
	return t
}

// CrewTasks returns a team's list, or only the task ref.
func (s *Service) CrewTasks(ctx context.Context, who access.Caller, team, ref string) ([]CrewTask, error) {
	if _, err := s.crew(ctx, team); err != nil {
		return nil, err
	}
	if err := who.May(access.Manage, "read a team's tasks"); err != nil {
		return nil, err
	}
	cards, err := s.Board.Children(ctx, team)
	tasks := []CrewTask{}
	for _, card := range cards {
		if id, _ := board.ParseID(ref); ref == "" || id == card.ID {
			tasks = append(tasks, crewTaskOf(card))
		}
	}
	if err == nil && ref != "" && len(tasks) == 0 {
		err = fault.New(fault.NotFound, "the team %s has no task %q", team, ref).Hint("see its tasks with task_list")
	}
	return tasks, err
}

// AddCrewTask puts a task on a team's list.
func (s *Service) AddCrewTask(ctx context.Context, who access.Caller, team, subject, description string, blockedBy []string) (task CrewTask, err error) {
	if _, err := s.crew(ctx, team); err != nil {
		return task, err
	}
	if err := who.May(access.Manage, "change a team's tasks"); err != nil {
		return task, err
	}
	actor := s.Lifecycle.Actor(ctx, who)
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		card, err := s.Board.Create(ctx, actor, board.NewCard{ParentID: team, Title: subject, Desc: description})
		if err != nil {
			return err
		}
		for _, blocker := range blockedBy {
			if err := s.Board.Link(ctx, actor, blocker, card.TaskID()); err != nil {
				return err
			}
		}
		card, err = s.Board.Card(ctx, card.TaskID())
		task = crewTaskOf(card)
		return err
	})
	return task, err
}

// MoveCrewTask sets a task's status, and its owner if one is given. A member
// that gets a task is told so by mail from lead.
func (s *Service) MoveCrewTask(ctx context.Context, who access.Caller, lead, team, ref, status, owner string) (task CrewTask, err error) {
	if err := who.May(access.Manage, "change a team's tasks"); err != nil {
		return task, err
	}
	actor := s.Lifecycle.Actor(ctx, who)
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		tasks, err := s.CrewTasks(ctx, who, team, cmp.Or(ref, "none"))
		if err != nil {
			return err
		}
		task = tasks[0]
		switch {
		case task.Status == "completed" || task.Status == "deleted":
			err = fault.New(fault.Invalid, "%s is %s", task.ID, task.Status)
		case status == "pending":
			_, err = s.Board.Edit(ctx, actor, ref, board.Patch{Labels: &[]string{}})
		case status == "claimed" || status == "in_progress":
			err = s.giveCrewTask(ctx, actor, lead, team, task, status, cmp.Or(owner, task.Owner, "lead"))
		case status == "completed":
			_, err = s.Board.SetStatus(ctx, actor, ref, board.StatusDone, status, false)
		case status == "deleted":
			_, err = s.Board.SetStatus(ctx, actor, ref, board.StatusCancelled, status, false)
		default:
			err = fault.New(fault.Invalid, "there is no status %q", status).Hint("use pending, claimed, in_progress, completed or deleted")
		}
		if err != nil {
			return err
		}
		card, err := s.Board.Card(ctx, ref)
		task = crewTaskOf(card)
		return err
	})
	return task, err
}

func (s *Service) giveCrewTask(ctx context.Context, actor board.Actor, lead, team string, task CrewTask, status, owner string) error {
	if task.Owner != "" && task.Owner != owner {
		return fault.New(fault.Duplicate, "%s belongs to %s", task.ID, task.Owner).Hint("set it to pending first")
	}
	blockers, err := s.Board.Cards(ctx, task.BlockedBy)
	if i := slices.IndexFunc(blockers, func(c board.Card) bool { return !c.Status.Finished() }); i >= 0 {
		return fault.New(board.CodeGuardBlockers, "%s waits for %s", task.ID, blockers[i].ID).About(blockers[i].ID.String())
	}
	if err == nil {
		_, err = s.Board.Edit(ctx, actor, task.ID, board.Patch{Labels: &[]string{status, "owner:" + owner}})
	}
	if err != nil || owner == "lead" || owner == task.Owner {
		return err
	}
	member, err := s.findDelegate(ctx, lead, owner, team)
	if err != nil {
		return err
	}
	return s.Outbox.Post(ctx, mail.Draft{From: lead, To: member.agent, Subject: text.Summary("Yours: " + task.Subject), Body: task.Description})
}
