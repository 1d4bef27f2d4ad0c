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

// This file keeps a note of each git of ours that changes what a person uses, for
// as long as it runs. So what it leaves can be cleared away even if we are killed
// along with it.

// notesFolder is in the git folder that all worktrees share.
const notesFolder = "overstory-underway"

// stakes are what a git leaves behind if it stops halfway. Paths are given from
// the shared git folder, so that they hold when the repository is moved.
type stakes struct {
	Locks []string
	// For a fast-forward: the checkout, and the two commits.
	Dir, From, To string `json:",omitempty"`
}

// note is the record of one such git. Its writer holds a lock on the file, whose
// time is when the git began.
type note struct {
	stakes
	path string
}

func (n note) mark() string { return "OVERSTORY_GIT=" + filepath.Base(n.path) }

func (n note) abs(path string) string { return filepath.Join(n.path, "..", "..", path) }

func (c Checkout) fromCommon(path string) string {
	way, _ := filepath.Rel(c.CommonDir, path) // both are absolute
	return way
}

// venture runs a git that puts something at stake, and leaves nothing half done.
func (r Repo) venture(ctx context.Context, s stakes, c call) error {
	home, err := Find(r.Dir)
	if err != nil {
		return err
	}
	n := note{s, filepath.Join(home.CommonDir, notesFolder, rand.Text())}
	lock, err := safefile.Acquire(ctx, n.path)
	if err != nil {
		return err
	}
	defer lock.Release()
	data, _ := json.Marshal(s) // strings always encode
	began := time.Now()
	if err = os.WriteFile(n.path, data, 0o600); err == nil {
		c.env = append(c.env, n.mark())
		_, err = r.output(ctx, c)
	}
	if err == nil {
		return os.Remove(n.path)
	}
	if !Killed(err) {
		n.Locks = nil // it removed its own, so any that are there are another's
	}
	return errors.Join(err, n.settle(context.WithoutCancel(ctx), span{began, time.Now()}))
}

// settle clears away what the git left, and then the note. If that is cut short
// too, or must wait for the index, the note stays for Mend.
func (n note) settle(ctx context.Context, alive span) (err error) {
	for _, lock := range n.Locks {
		clearLock(n.abs(lock), alive)
	}
	if n.To != "" {
		err = Repo{n.abs(n.Dir)}.takeBack(ctx, n.From, n.To, alive)
	}
	if Killed(err) || errors.Is(err, errIndexLocked) && n.Locks != nil {
		return nil
	}
	return errors.Join(err, os.RemoveAll(n.path))
}

// abandoned returns the notes whose writers have gone.
func (r Repo) abandoned() (notes []note) {
	home, err := Find(r.Dir)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(filepath.Join(home.CommonDir, notesFolder)) // there may be none
	for _, entry := range entries {
		n := note{path: filepath.Join(home.CommonDir, notesFolder, entry.Name())}
		// A note is locked before it is written, so it is read before the look.
		if data, _ := os.ReadFile(n.path); json.Unmarshal(data, &n.stakes) == nil && !safefile.Held(n.path) {
			notes = append(notes, n)
		}
	}
	return notes
}

// NeedsMending reports whether Mend may have something to do.
func (r Repo) NeedsMending() bool { return len(r.abandoned()) > 0 }

// Mend clears away the locks and the half-written files of gits that were killed
// together with the process that ran them. One that still runs is left to it.
func (r Repo) Mend(ctx context.Context) (err error) {
	// Nobody saw it end. What was written later than this is taken for the person's.
	const longestLife = time.Minute
	for _, n := range r.abandoned() {
		running, unknown := proc.Marked(n.mark())
		if info, gone := os.Stat(n.path); gone == nil && unknown == nil && len(running) == 0 {
			err = errors.Join(err, n.settle(ctx, span{info.ModTime(), info.ModTime().Add(longestLife)}))
		}
	}
	return err
}
