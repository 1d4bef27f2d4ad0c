package planedit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

const (
	// Still is how long a file must be left alone for what it says to be meant, since
	// editors save half-typed rows.
	Still = 30 * time.Second
	// moment is how long a save may leave a file empty or missing.
	moment = 2 * time.Second
)

// Look is what was found at a plan's path.
type Look struct {
	Plan plan.Plan
	// Problem says why the file cannot be followed, and Remedy what deals with that.
	Problem, Remedy string
	// Away says that the problem is not a save or a typing error, and will not pass as
	// those do.
	Away bool
	// GitIsWriting says that the file may be git's work, whatever it seems.
	GitIsWriting bool
}

// Outcome is what a look means for a run.
type Outcome struct {
	Edits []Edit
	// Due is the edits that are to take effect now: none, those due at once, or those
	// too that have waited for the file to be still.
	Due Due
	// State is how the file differs as long as they have not. Its Watched is unset.
	State board.PlanEdits
}

// Follow judges a look at a plan's file. before is how the last one found it.
func (k Known) Follow(look Look, before board.PlanEdits, optimistic bool, now time.Time) (o Outcome) {
	o.Edits = k.Compare(look.Plan)
	o.State = board.PlanEdits{Digest: k.digest(look, o.Edits), Since: before.Since}
	if o.State.Digest == "" {
		return Outcome{}
	}
	if o.State.Digest != before.Digest || now.Before(before.Since) {
		o.State.Since = now
	}
	age := now.Sub(o.State.Since)
	if look.Problem != "" || look.GitIsWriting && age < Still && slices.ContainsFunc(o.Edits, Edit.isPending) {
		return Outcome{State: unfollowed(o, look, before, age)}
	}

	o.State.Pending = Pending(o.Edits)
	if slices.ContainsFunc(o.Edits, func(e Edit) bool { return e.Due == AtOnce }) {
		o.Due = AtOnce
	}
	if len(o.State.Pending) > 0 {
		o.State.Settling, o.State.Behind, o.State.Token = age < Still, Behind(o.Edits, optimistic), Token(o.Edits)
	}
	if age >= Still && (k.proseDiffers(look.Plan) || slices.ContainsFunc(o.Edits, func(e Edit) bool { return e.Due == WhenStill })) {
		o.Due = WhenStill
	}
	return o
}

// unfollowed returns the state of a file that changes nothing. What was held back
// stays so.
func unfollowed(o Outcome, look Look, before board.PlanEdits, age time.Duration) board.PlanEdits {
	state := o.State
	state.Pending, state.Behind, state.Token = before.Pending, before.Behind, before.Token
	state.Settling = age < Still && (!look.Away || len(state.Pending) > 0)
	state.Saving = look.Problem == "" || !look.Away && before.Problem == "" && age < moment
	if state.Saving {
		return state
	}
	state.Problem, state.Remedy = look.Problem, look.Remedy
	// The run is not complete while a mistake keeps a new row from it.
	if i := slices.IndexFunc(o.Edits, func(e Edit) bool { return e.Was == nil && e.IsWork() }); i >= 0 && !look.Away && len(state.Pending) == 0 {
		state.Pending = []board.PendingEdit{{Task: o.Edits[i].Name(), Why: "it is new"}}
	}
	return state
}

func (k Known) proseDiffers(p plan.Plan) bool { return k.Title != p.Title || k.Context != p.Context }

// digest tells one difference between a file and its run from another, and is "" if
// there is none. Our own ticks leave it as it is, or a busy run's file would never
// be still.
func (k Known) digest(look Look, edits []Edit) string {
	if look.Away {
		return sum(look.Problem)
	}
	changed := slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return e.Due == Unchanged })
	if len(changed) == 0 && look.Problem == "" && !k.proseDiffers(look.Plan) {
		return ""
	}
	return sum(look.Problem, look.Plan.Title, look.Plan.Context, versions(changed))
}

// Token names the edits that wait for the person, so that their word holds only for
// what they were shown. It is "" if there are none.
func Token(edits []Edit) string {
	asking := slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return e.Due != OnWord })
	if len(asking) == 0 {
		return ""
	}
	return sum(versions(asking))[:12]
}

func versions(edits []Edit) (list []any) {
	for _, e := range edits {
		list = append(list, e.pending().Card, e.Now)
	}
	return list
}

func sum(values ...any) string {
	data, _ := json.Marshal(values) // they hold only text and numbers
	return fmt.Sprintf("%.16x", sha256.Sum256(data))
}

// Pending returns the edits that bear on the work that is left.
func Pending(edits []Edit) (pending []board.PendingEdit) {
	for _, e := range edits {
		if e.isPending() {
			pending = append(pending, e.pending())
		}
	}
	return pending
}

func (e Edit) isPending() bool { return e.Why != "" }

func (e Edit) pending() board.PendingEdit {
	p := board.PendingEdit{Task: e.Name(), Why: e.Why, Removed: e.Now == nil, Asks: e.Due == OnWord}
	if e.Was != nil {
		p.Card = e.Was.ID
	}
	return p
}
