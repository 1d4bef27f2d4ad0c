package runs

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/planedit"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Any number of commands may follow a run, and one of them attends it: the first,
// for as long as it lives. Only its end stops the run, and no other may change what
// its exit status is about.

// CodeUnderWay refuses to take a run from the command that attends it.
const CodeUnderWay fault.Code = "run_under_way"

// attendance is the runs that this process attends.
type attendance struct {
	sync.Mutex
	locks map[board.ID]*safefile.Lock
}

func attendanceLock(l layout.Layout, epic board.ID) string { return l.Lock("run-" + epic.String()) }

// isAttended reports whether any process attends an epic's run.
func isAttended(l layout.Layout, epic board.Card) bool {
	return epic.Run != nil && safefile.Held(attendanceLock(l, epic.ID))
}

// IsAttended reports whether a command attends an epic's run.
func (s *Service) IsAttended(epic board.Card) bool { return epic.Going() && isAttended(s.Layout, epic) }

// isInBackground reports whether a loop is at work on an epic's run, which has these
// cards. One that has come to a parked task and holds no other is over.
func isInBackground(l layout.Layout, epic board.Card, cards []board.Card) bool {
	held := slices.ContainsFunc(cards, func(c board.Card) bool { return c.HeldBy != "" })
	parked := slices.ContainsFunc(cards, func(c board.Card) bool { return c.Parked != "" })
	return len(cards) > 0 && epic.Going() && (held || !parked) && looplock.Of(l).Held()
}

// Attend has this process attend a run unless another does, and reports whether it
// does now.
func (s *Service) Attend(epic board.ID) (bool, error) {
	s.attended.Lock()
	defer s.attended.Unlock()
	if s.attended.locks[epic] != nil {
		return true, nil
	}
	lock, err := safefile.TryAcquire(attendanceLock(s.Layout, epic))
	if lock == nil {
		return false, err
	}
	if s.attended.locks == nil {
		s.attended.locks = map[board.ID]*safefile.Lock{}
	}
	s.attended.locks[epic] = lock
	return true, nil
}

// Leave gives up the runs that this process attends.
func (s *Service) Leave() {
	s.attended.Lock()
	defer s.attended.Unlock()
	for _, lock := range s.attended.locks {
		lock.Release()
	}
	clear(s.attended.locks)
}

func (s *Service) attendedElsewhere(epic board.Card) bool {
	s.attended.Lock()
	defer s.attended.Unlock()
	return s.attended.locks[epic.ID] == nil && isAttended(s.Layout, epic)
}

// refuseTakeover refuses an order that would make another run of one under way.
func refuseTakeover(epic board.Card, known planedit.Known, o Order) error {
	run := epic.Run
	var how string
	switch {
	case known.IsAnother(o.Plan):
		how = fmt.Sprintf("as the plan %q, and the file now holds another", epic.Title)
	case known.Switched:
		how = "as another branch has it"
	case run.Target != o.Target:
		how = "and lands on " + run.Target + ", not on " + o.Target
	case run.On != o.On:
		how = "with its agents on " + cmp.Or(run.On, site.Here)
	default:
		return nil
	}
	return fault.New(CodeUnderWay, "%s is being run by another command, %s", run.Plan, how).
		Hint("let that one finish, or stop it with Ctrl-C, and then run this again").About(epic.ID.String())
}

// join attends a run that has just been approved. If another command does, both are
// told which settings have changed.
func (s *Service) join(ctx context.Context, earlier, epic board.Card) error {
	attending, err := s.Attend(epic.ID)
	if err != nil || attending || earlier.Run == nil {
		return err
	}
	changed := changedSettings(earlier.Run.RunSettings, epic.Run.RunSettings)
	if len(changed) == 0 {
		return nil
	}
	return s.Events.Add(ctx, event.Event{
		Kind: event.Edited, Level: event.Warn, Run: epic.ID.String(), Text: "a second command has changed the run: " + strings.Join(changed, "; "),
	})
}

func changedSettings(was, now board.RunSettings) (changed []string) {
	before, after := reflect.ValueOf(was), reflect.ValueOf(now)
	for i := range before.NumField() {
		name, _, _ := strings.Cut(before.Type().Field(i).Tag.Get("json"), ",")
		if from, to := fmt.Sprint(before.Field(i)), fmt.Sprint(after.Field(i)); from != to {
			changed = append(changed, fmt.Sprintf("%s is %s, and was %s", name, cmp.Or(to, "not set"), cmp.Or(from, "not set")))
		}
	}
	return changed
}
