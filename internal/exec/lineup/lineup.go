// Package lineup keeps the line in which batches wait to move a target, so that all of a
// project's processes see the same one. A place is a file and a lock, and so is gone as soon
// as its process is.
package lineup

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/core/speculate"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Line is a project's line.
type Line struct{ Layout layout.Layout }

// record is what a place's file holds.
type record struct {
	speculate.Place
	Ticket int // higher than that of any place that was there before it
}

const extension = ".json"

func (l Line) dir() string             { return filepath.Join(l.Layout.State, "line") }
func (l Line) file(name string) string { return filepath.Join(l.dir(), name+extension) }
func (l Line) lock(name string) string { return l.Layout.Lock("line-" + name) }

// read returns the records of the living, oldest first, and the names of the dead.
func (l Line) read() (records []record, dead []string, err error) {
	files, err := os.ReadDir(l.dir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	for _, file := range files {
		name, isRecord := strings.CutSuffix(file.Name(), extension)
		if !isRecord {
			continue
		}
		if !safefile.Held(l.lock(name)) {
			dead = append(dead, name)
			continue
		}
		var r record
		data, err := os.ReadFile(l.file(name))
		if errors.Is(err, fs.ErrNotExist) { // it has just left
			continue
		} else if err != nil {
			return nil, nil, err
		}
		if err := json.Unmarshal(data, &r); err != nil {
			return nil, nil, err
		}
		records = append(records, r)
	}
	slices.SortFunc(records, func(a, b record) int { return a.Ticket - b.Ticket })
	return records, dead, nil
}

func placesOf(records []record) (places []speculate.Place) {
	for _, r := range records {
		places = append(places, r.Place)
	}
	return places
}

// Places returns the line as it is now.
func (l Line) Places() ([]speculate.Place, error) {
	records, _, err := l.read()
	return placesOf(records), err
}

// AwaitChange waits until the line is no longer as it was seen.
func (l Line) AwaitChange(ctx context.Context, seen []speculate.Place) error {
	return awaitChange(ctx, seen, l.Places)
}

func awaitChange(ctx context.Context, seen []speculate.Place, look func() ([]speculate.Place, error)) error {
	for pause := time.Millisecond; ; pause = min(2*pause, 50*time.Millisecond) {
		if now, err := look(); err != nil || !reflect.DeepEqual(now, seen) {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
	}
}

// HasDead reports whether a process was killed in the line, and nobody has cleared up.
func (l Line) HasDead() bool {
	_, dead, _ := l.read() // whoever next needs the line is told why it cannot be read
	return len(dead) > 0
}

// ForgetDead removes what killed processes have left. Nobody may be joining meanwhile.
func (l Line) ForgetDead() error {
	_, dead, err := l.read()
	for _, name := range dead {
		err = errors.Join(err, os.RemoveAll(l.file(name)))
	}
	return err
}

// Member is a place of our own.
type Member struct {
	line   Line
	name   string
	lock   *safefile.Lock
	record record // as it joined
}

// Join takes the last place, under a name that nobody else has. Only one may join at a time.
func (l Line) Join(ctx context.Context, name, target string, entries []int64) (*Member, error) {
	records, _, err := l.read()
	if err != nil {
		return nil, err
	}
	m := &Member{line: l, name: name, record: record{Place: speculate.Place{Target: target, Entries: entries}}}
	if len(records) > 0 {
		m.record.Ticket = records[len(records)-1].Ticket + 1
	}
	if err := os.Mkdir(l.dir(), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	if err := m.Expect(""); err != nil {
		return nil, err
	}
	if m.lock, err = safefile.Acquire(ctx, l.lock(name)); err != nil {
		return nil, err
	}
	return m, nil
}

// Expect tells the others where we expect to leave the target, or with "" that we cannot say.
// The file is not synced, since it means nothing after a restart.
func (m *Member) Expect(top string) error {
	r := m.record
	r.Top = top
	data, _ := json.Marshal(r) // strings and numbers always marshal
	file := m.line.file(m.name)
	if err := os.WriteFile(file+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// Ahead returns the places before ours that have the same target.
func (m *Member) Ahead() ([]speculate.Place, error) {
	records, _, err := m.line.read()
	return placesOf(slices.DeleteFunc(records, func(r record) bool { return r.Ticket >= m.record.Ticket || r.Target != m.record.Target })), err
}

// AwaitChange waits until what is Ahead is no longer as it was seen.
func (m *Member) AwaitChange(ctx context.Context, seen []speculate.Place) error {
	return awaitChange(ctx, seen, m.Ahead)
}

// AwaitFront waits until nobody is Ahead.
func (m *Member) AwaitFront(ctx context.Context) error {
	for {
		ahead, err := m.Ahead()
		if err != nil || len(ahead) == 0 {
			return err
		}
		if err := m.AwaitChange(ctx, ahead); err != nil {
			return err
		}
	}
}

// Leave gives the place up.
func (m *Member) Leave() {
	_ = os.Remove(m.line.file(m.name)) // without its lock, it is only litter
	m.lock.Release()
}
