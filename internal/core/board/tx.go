package board

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// tx is one operation on the board.
//
// Its first error sticks, as a bufio.Writer's does. From then on queries find
// nothing and writes do nothing, and the transaction is rolled back. So a rule
// is one line, and an operation reads as the list of its rules and effects.
type tx struct {
	*Store
	ctx      context.Context
	actor    Actor
	now      time.Time
	err      error
	revision int64 // this write's, once it has changed something

	cards  map[ID]*Card     // each card is loaded once, so all see its changes
	stored map[ID]footprint // each card as its ancestors count it
	before map[ID]Status    // each changed card's status when the write began

	keepProposals bool // containers that reach done leave their proposals be
	mayReblock    bool // blockers may reopen under work in progress
}

func transact[T any](ctx context.Context, s *Store, in func(context.Context, func(context.Context) error) error, fn func(*tx) T) (result T, err error) {
	err = in(ctx, func(ctx context.Context) error {
		t := &tx{
			Store: s, ctx: ctx, now: s.opts.Now().UTC().Truncate(time.Millisecond),
			cards: map[ID]*Card{}, stored: map[ID]footprint{}, before: map[ID]Status{},
		}
		result = fn(t)
		return t.err
	})
	if err != nil {
		var none T
		return none, err
	}
	return result, nil
}

// view runs fn on one snapshot.
func view[T any](ctx context.Context, s *Store, fn func(*tx) T) (T, error) {
	return transact(ctx, s, s.db.Read, fn)
}

// write runs fn as one write by a, who must have the power p.
func write[T any](ctx context.Context, s *Store, a Actor, p power, fn func(*tx) T) (T, error) {
	return transact(ctx, s, s.db.Write, func(t *tx) T {
		t.sweep()
		t.as(a, p)
		result := fn(t)
		t.settle()
		return result
	})
}

// change is a write to the card ref, and returns the card as it left it.
func (s *Store) change(ctx context.Context, a Actor, p power, ref string, fn func(*tx, *Card)) (Card, error) {
	return write(ctx, s, a, p, func(t *tx) Card {
		c := t.writable(ref)
		fn(t, c)
		t.settle()
		return *c
	})
}

// do is a write without a result.
func (s *Store) do(ctx context.Context, a Actor, p power, fn func(*tx)) error {
	_, err := write(ctx, s, a, p, func(t *tx) struct{} { fn(t); return struct{}{} })
	return err
}

func (t *tx) fail(err error) {
	if t.err == nil {
		t.err = err
	}
}

// refusal lets a rule add to the fault that it raised. It is empty if the rule was kept.
type refusal struct{ fault *fault.Error }

// Hint sets what to do next.
func (r refusal) Hint(format string, args ...any) refusal {
	if r.fault != nil {
		r.fault.Next = fmt.Sprintf(format, args...)
	}
	return r
}

// About sets the cards or items in the way.
func (r refusal) About(refs ...string) refusal {
	if r.fault != nil {
		r.fault.Refs = refs
	}
	return r
}

// need refuses the operation unless ok.
func (t *tx) need(ok bool, code fault.Code, format string, args ...any) (r refusal) {
	if !ok && t.err == nil {
		r.fault = fault.New(code, format, args...)
		if code == CodeNotReady || code == CodeLanding {
			r.fault = r.fault.ForNow()
		}
		t.err = r.fault
	}
	return r
}

// none refuses the operation if there are any such cards, and names them after
// the message.
func (t *tx) none(cards []*Card, code fault.Code, format string, args ...any) refusal {
	return t.need(len(cards) == 0, code, format+" %s", append(args, named(cards))...).About(refs(cards)...)
}

func (t *tx) exec(query string, args ...any) {
	if t.err == nil {
		_, t.err = t.db.Exec(t.ctx, query, args...)
	}
}

func all[T any](t *tx, scan func(sqlite.Row) (T, error), query string, args ...any) (list []T) {
	if t.err == nil {
		list, t.err = sqlite.All(t.ctx, t.db, scan, query, args...)
	}
	return list
}

// first returns the first item of list, or the zero value.
func first[T any](list []T) (item T) {
	if len(list) > 0 {
		item = list[0]
	}
	return item
}

func (t *tx) count(query string, args ...any) int {
	return first(all(t, sqlite.Value[int], query, args...))
}

// put stores fields in the columns of a table's row, a new one if id is zero,
// and returns the row's id.
func (t *tx) put(table, columns string, id int64, fields []any) int64 {
	marks := strings.Repeat(", ?", len(fields))[2:]
	if id != 0 {
		t.exec(`UPDATE `+table+` SET (`+columns+`) = (`+marks+`) WHERE id = ?`, append(fields, id)...)
		return id
	}
	t.exec(`INSERT INTO `+table+` (`+columns+`) VALUES (`+marks+`)`, fields...)
	return int64(t.count(`SELECT last_insert_rowid()`))
}

// stamp returns the revision of this write, taking the next on first use.
func (t *tx) stamp() int64 {
	if t.revision == 0 {
		t.exec(`UPDATE board SET revision = revision + 1`)
		t.revision = t.current()
	}
	return t.revision
}

func (t *tx) current() int64 { return int64(t.count(`SELECT revision FROM board`)) }
