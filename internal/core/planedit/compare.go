package planedit

import (
	"cmp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// Due is when an edit takes effect. Until then, the task that it is about does not
// start.
type Due int

// Each includes those before it.
const (
	Unchanged Due = iota
	AtOnce
	WhenStill // once the file has been left alone for a while
	OnWord    // when the person says so
	OnRerun   // when they run the plan again, which takes the whole file for their word
)

// Edit is a row of the file beside its task in the run.
type Edit struct {
	Was *Task // nil if the row is new
	Now *Row  // nil if it is gone
	Due Due
	// Why says what has changed. It is "" if that has no bearing on the work left.
	Why string
	// Again says that the row is to get a new task, although Was has finished.
	Again bool

	byPlace bool // only its place ties the row to the task
}

// Compare returns an Edit for each row of p in order, and then for each task that
// has no row.
func (k Known) Compare(p plan.Plan) []Edit {
	edits := match(k, p)
	moved := movedTasks(k, edits)
	for i := range edits {
		e := &edits[i]
		switch {
		case e.Was == nil:
			e.Due, e.Why = judgeNew(Row{}, *e.Now, "it is new")
		case e.Was.finished():
			e.Due, e.Why = judgeFinished(*e)
			e.Again = k.isOtherWork(*e)
		case e.Was.Removed && e.Now == nil:
		case e.Was.Removed:
			e.Due, e.Why = judgeNew(e.Was.Row, *e.Now, "it is back")
		case e.Was.started():
			e.Due, e.Why = judgeStarted(*e)
		default:
			e.Due, e.Why = judgeWaiting(*e, moved[e.Was])
		}
	}
	return edits
}

// judgeNew judges a row that is to replace was. Of one that takes the person's word,
// it names all that they would agree to.
func judgeNew(was, now Row, why string) (Due, string) {
	allowed := was.reworded(now)
	if !now.open() || sameContent(allowed, now) {
		return WhenStill, why
	}
	var asks []string
	for _, setting := range []struct{ name, was, now string }{
		{"run", allowed.Job.Command, now.Job.Command},
		{"accept", allowed.Accept, now.Accept},
		{"role", allowed.Job.Role, now.Job.Role},
		{"tests", testsSetting(allowed), testsSetting(now)},
	} {
		switch {
		case setting.was == setting.now:
		case setting.now == "":
			asks = append(asks, "it is to lose its "+setting.name+":")
		default:
			asks = append(asks, "it is to have "+setting.name+": "+setting.now)
		}
	}
	return OnWord, cmp.Or(strings.Join(asks, "\n"), "what it is allowed has changed")
}

func testsSetting(r Row) string {
	if r.Job.ChangesTests {
		return "change"
	}
	return ""
}

func judgeWaiting(e Edit, moved bool) (Due, string) {
	was, now := e.Was, e.Now
	switch {
	case now == nil:
		return WhenStill, "it is removed"
	case now.Blocked && !was.Blocked && !was.Done:
		return AtOnce, "it is blocked"
	case now.Done && !was.Done:
		return WhenStill, "it is ticked"
	case !now.Done && was.Done:
		return judgeNew(was.Row, *now, "it is unticked")
	case !now.open():
		return Unchanged, "" // what it says counts once it is open again
	case was.Blocked:
		return judgeNew(was.Row, *now, "it is no longer blocked")
	case !sameContent(was.Row, *now):
		return judgeNew(was.Row, *now, "it is reworded")
	case moved:
		return WhenStill, "its place has changed"
	}
	return Unchanged, ""
}

func judgeStarted(e Edit) (Due, string) {
	const started = "it has started, and "
	switch now := e.Now; {
	case e.Was.landing() && now != nil && now.Done: // its commit may bring its tick
		return Unchanged, ""
	case now == nil:
		return OnWord, started + "is removed"
	case now.Blocked:
		return OnWord, started + "is blocked"
	case now.Done:
		return OnWord, started + "is ticked"
	case !sameContent(e.Was.Row, *now):
		_, why := judgeNew(e.Was.Row, *now, "it is reworded")
		return OnWord, started + why
	}
	return Unchanged, ""
}

func judgeFinished(e Edit) (Due, string) {
	switch {
	case e.Now != nil && e.Now.open() && !sameWork(e.Was.Row, *e.Now):
		_, why := judgeNew(e.Was.Row, *e.Now, "it is reworded")
		return OnWord, "it has landed as it was, and would run again, since " + why
	case e.Was.Removed != (e.Now == nil):
		return WhenStill, ""
	}
	return Unchanged, ""
}

// isOtherWork reports whether the row of a finished task asks for other work, and has
// not just lost its tick. A stash or a reset can bring back older words along with
// the empty box. Under a title of the task's, those do only if the person has been
// told, or has switched branches, or nothing could land twice.
func (k Known) isOtherWork(e Edit) bool {
	if e.Now == nil || !e.Now.open() || sameWork(e.Was.Row, *e.Now) {
		return false
	}
	return !e.Was.Older || !e.Was.hasHadTitle(e.Now.Title) || e.Was.Asked || k.Switched || !e.Was.Card.Landed()
}

// movedTasks returns the waiting tasks that have another label, follow another one, or
// are after others. Rows that have come or gone count for none of that.
func movedTasks(k Known, edits []Edit) map[*Task]bool {
	wasKept, nowKept, waiting := map[string]bool{}, map[string]bool{}, map[*Task]bool{}
	for _, e := range edits {
		if e.Was != nil && e.Now != nil && !e.Was.Removed {
			wasKept[e.Was.Key], nowKept[e.Now.Key] = true, true
			waiting[e.Was] = !e.Was.started() && !e.Was.Card.Status.Finished()
		}
	}
	followed := map[*Task]*Task{}
	var last *Task
	for i := range k.Tasks {
		if t := &k.Tasks[i]; waiting[t] {
			followed[t], last = last, t
		}
	}
	moved := map[*Task]bool{}
	last = nil
	for _, e := range edits {
		if waiting[e.Was] {
			moved[e.Was] = followed[e.Was] != last || e.Was.Key != e.Now.Key || !slices.Equal(among(e.Was.After, wasKept), among(e.Now.After, nowKept))
			last = e.Was
		}
	}
	return moved
}

func among(keys []string, kept map[string]bool) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !kept[key] })
}

// Name returns the task as its plan lists it.
func (e Edit) Name() string {
	if e.Now != nil {
		return e.Now.Name()
	}
	return e.Was.Name()
}

// IsWork reports whether the row is one that is still to be done.
func (e Edit) IsWork() bool {
	return e.Now != nil && e.Now.open() && (e.Was == nil || !e.Was.finished() || e.Again)
}

// IsLate reports whether the edit is of a task whose landing can no longer be stopped.
func (e Edit) IsLate() bool { return e.isPending() && e.Was != nil && e.Was.landing() }

// Outdates reports whether work that is under way on the task is no longer what its
// row asks for. A new accept command is simply held against that work.
func (e Edit) Outdates() bool {
	switch {
	case e.Was == nil || e.Was.landing():
		return false
	case e.Now == nil || e.Now.Blocked:
		return true
	case e.Now.Done:
		return e.Was.Card.Pending == "" || e.Was.Card.Pending == board.RequestScope // what is finished may as well land
	}
	now := *e.Now
	now.Accept = e.Was.Accept
	return !sameContent(e.Was.Row, now)
}

// retitled returns the former titles of was, once it has become now.
func retitled(was, now Row) []string {
	if title := text.Summary(was.Title); title != text.Summary(now.Title) && !slices.Contains(was.Former, title) {
		return append(slices.Clone(was.Former), title)
	}
	return was.Former
}
