package git

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// This file keeps a journal entry for each git of ours that changes what a person
// uses, for as long as it runs. So what it leaves can be cleared away even if we
// are killed along with it.

// journalFolder is in the git folder that all worktrees share.
const journalFolder = "overstory-underway"

// intent names what a git leaves behind if it stops halfway. Paths are given from
// the shared git folder, so that they hold when the repository is moved.
type intent struct {
	Locks []string
	// For a fast-forward: the checkout, and the two commits.
	Dir, From, To string `json:",omitempty"`
}

// journalEntry is the record of one such git. Its writer holds a lock on the file,
// whose time is when the git began.
type journalEntry struct {
	intent
	path string
}

func (e journalEntry) mark() string { return "OVERSTORY_GIT=" + filepath.Base(e.path) }

func (e journalEntry) abs(path string) string { return filepath.Join(e.path, "..", "..", path) }

func (c Checkout) relToCommonDir(path string) string {
	rel, _ := filepath.Rel(c.CommonDir, path) // both are absolute
	return rel
}

// runJournaled runs a git after recording its intent, and rolls back what it leaves half done.
func (r Repo) runJournaled(ctx context.Context, in intent, c call) error {
	home, err := Find(r.Dir)
	if err != nil {
		return err
	}
	e := journalEntry{in, filepath.Join(home.CommonDir, journalFolder, rand.Text())}
	lock, err := safefile.Acquire(ctx, e.path)
	if err != nil {
		return err
	}
	defer lock.Release()
	data, _ := json.Marshal(in) // strings always encode
	began := time.Now()
	if err = os.WriteFile(e.path, data, 0o600); err == nil {
		c.env = append(c.env, e.mark())
		_, err = r.output(ctx, c)
	}
	if err == nil {
		return os.Remove(e.path)
	}
	if !Killed(err) {
		e.Locks = nil // it removed its own, so any that are there are another's
	}
	return errors.Join(err, e.rollBack(context.WithoutCancel(ctx), lifetime{began, time.Now()}))
}

// rollBack clears away what the git left, and then the entry. If that is cut short
// too, or must wait for the index, the entry stays for Mend.
func (e journalEntry) rollBack(ctx context.Context, alive lifetime) (err error) {
	for _, lock := range e.Locks {
		clearLock(e.abs(lock), alive)
	}
	if e.To != "" {
		err = Repo{e.abs(e.Dir)}.undoFastForward(ctx, e.From, e.To, alive)
	}
	if Killed(err) || errors.Is(err, errIndexLocked) && e.Locks != nil {
		return nil
	}
	return errors.Join(err, os.RemoveAll(e.path))
}

// abandonedEntries returns the entries whose writers have gone.
func (r Repo) abandonedEntries() (abandoned []journalEntry) {
	home, err := Find(r.Dir)
	if err != nil {
		return nil
	}
	files, _ := os.ReadDir(filepath.Join(home.CommonDir, journalFolder)) // there may be none
	for _, file := range files {
		e := journalEntry{path: filepath.Join(home.CommonDir, journalFolder, file.Name())}
		// An entry is locked before it is written, so it is read before the look.
		if data, _ := os.ReadFile(e.path); json.Unmarshal(data, &e.intent) == nil && !safefile.Held(e.path) {
			abandoned = append(abandoned, e)
		}
	}
	return abandoned
}

// NeedsMending reports whether Mend may have something to do.
func (r Repo) NeedsMending() bool { return len(r.abandonedEntries()) > 0 }

// Mend clears away the locks and the half-written files of gits that were killed
// together with the process that ran them. One that still runs is left to it.
func (r Repo) Mend(ctx context.Context) (err error) {
	// Nobody saw it end. What was written later than this is taken for the person's.
	const longestLife = time.Minute
	for _, e := range r.abandonedEntries() {
		running, unknown := proc.Marked(e.mark())
		if info, gone := os.Stat(e.path); gone == nil && unknown == nil && len(running) == 0 {
			err = errors.Join(err, e.rollBack(ctx, lifetime{info.ModTime(), info.ModTime().Add(longestLife)}))
		}
	}
	return err
}
