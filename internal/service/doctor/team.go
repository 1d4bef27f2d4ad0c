package doctor

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/exec/pane"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/looplock"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/merge"
)

// The checks in this file hold the registry against tmux, the board and the queue.

func (d *doctor) panes(ctx context.Context) error {
	sessions := d.Tmux.Sessions(ctx) // first, so that none is newer than the registry
	team, err := d.Agents.List(ctx, agents.Filter{Present: true})
	if err != nil {
		return err
	}
	for _, a := range team {
		n := len(sessions)
		sessions = slices.DeleteFunc(sessions, func(s tmux.Session) bool { return s.Name == a.Tmux })
		if !d.Slinger.Changing(a.Name) {
			if err := d.pane(ctx, a, len(sessions) < n); err != nil {
				return err
			}
		}
	}
	for _, s := range sessions {
		d.note(Warn, "the tmux session %s belongs to no agent", s.Name).mend("closed it", func(ctx context.Context) error {
			d.Tmux.Pane(s.Name).Close(ctx)
			return nil
		})
	}
	return nil
}

func (d *doctor) pane(ctx context.Context, a agents.Agent, hasSession bool) error {
	alive := d.Slinger.Alive(a.Name)
	if now, _, err := fault.Found(d.Agents.Get(ctx, a.Name)); err != nil || now.Phase != a.Phase {
		return err // it has moved on while we looked
	}
	if a.Running() {
		switch {
		case !alive:
			d.note(Fail, "%s is recorded as %s, but its pane has gone", a.Name, a.Phase).
				mend("marked it dead and kept its work; overstory resume "+a.Name+" brings it back", d.Lifecycle.Recover)
		case !hasSession && !a.Remote() && !slices.ContainsFunc(d.Tmux.Sessions(ctx), func(s tmux.Session) bool { return s.Name == a.Tmux }):
			d.note(Warn, "%s runs, but tmux cannot reach it", a.Name).
				advise("set TMUX_TMPDIR as it was when it started, or run: overstory stop %s && overstory resume %s", a.Name, a.Name)
		}
		return nil
	}
	left, err := proc.Marked(pane.Mark(d.Layout, a.Name))
	if err != nil {
		return err
	}
	const timeToExit = 5 * time.Second
	if (alive || hasSession || len(left) > 0) && d.Now().Sub(a.PhaseAt) > timeToExit {
		d.note(Warn, "%s is %s, but has left a session or processes behind", a.Name, a.Phase).mend("ended them", func(ctx context.Context) error {
			_, err := d.Team.End(ctx, a, a.Phase, a.Detail)
			d.Tmux.Pane(a.Tmux).Close(ctx)
			return err
		})
	}
	held, err := d.Board.HeldBy(ctx, a.Name)
	if a.State() == "zombie" && len(held) > 0 {
		d.note(Warn, "%s has gone with %s unfinished: %s", a.Name, a.Task, a.Detail).advise("bring it back with: overstory resume %s", a.Name)
	}
	return err
}

func (d *doctor) holds(ctx context.Context) error {
	return d.DB.Read(ctx, func(ctx context.Context) error {
		held, err := d.Board.Held(ctx)
		for _, card := range held {
			a, known, err := fault.Found(d.Agents.Get(ctx, card.HeldBy))
			if err != nil {
				return err
			}
			// A person's session holds a task without a lane, and is in no registry.
			if known && !a.Cleared || card.Lane == nil || card.Pending == board.RequestDone {
				continue
			}
			d.note(Fail, "%s is held by %s, and there is no such agent", card.TaskID(), card.HeldBy).
				mend("released it, so that it can be started again", d.Lifecycle.Recover)
		}
		return err
	})
}

func (d *doctor) queue(ctx context.Context) error {
	var open []merge.Entry
	var proposed []string
	var requests []board.Request
	if err := d.DB.Read(ctx, func(ctx context.Context) (err error) {
		if open, err = d.Queue.List(ctx, merge.Filter{Open: true}); err == nil {
			requests, err = d.Board.Inbox(ctx)
		}
		if err == nil {
			proposed, err = d.Lifecycle.Pulls.Proposed(ctx)
		}
		return err
	}); err != nil {
		return err
	}
	for _, e := range open {
		if err := d.entry(ctx, e); err != nil {
			return err
		}
	}
	held, err := d.Board.Held(ctx)
	for _, card := range held {
		asked := slices.ContainsFunc(requests, func(r board.Request) bool { return r.ID == card.Request && r.Wait != board.WaitLanding })
		queued := slices.ContainsFunc(open, func(e merge.Entry) bool { return e.Task == card.TaskID() })
		if card.Pending == board.RequestDone && card.Lane != nil && !asked && !queued && !slices.Contains(proposed, card.TaskID()) {
			if err := d.unqueued(ctx, card); err != nil {
				return err
			}
		}
	}
	return err
}

// unqueued reports a finished task that has no open entry.
func (d *doctor) unqueued(ctx context.Context, card board.Card) error {
	_, settled, err := d.Lifecycle.UnrecordedResult(ctx, card)
	switch {
	case err != nil:
	case settled:
		d.note(Fail, "another program has taken %s through the queue, and the board was not told", card.TaskID()).
			mend("recorded what became of it", d.Lifecycle.Recover)
	default:
		d.note(Warn, "%s is finished, but is not in the queue", card.TaskID()).
			advise("land it with: %s", status.CommandLine("merge", "--branch", card.Lane.Branch))
	}
	return err
}

func (d *doctor) entry(ctx context.Context, e merge.Entry) error {
	if e.Status == merge.StatusMerging {
		if !d.isLanding() {
			d.note(Fail, "the landing of %s was interrupted", e.Branch).mend("finished it or put it back in the queue, as git bore out", d.Lifecycle.Recover)
		}
		return nil
	}
	if e.Via == config.ViaPR { // the update of a pull request, which has no local branch
		return nil
	}
	missing := map[string]bool{}
	for _, rev := range []string{e.Head, git.Branch(e.Branch), git.Branch(e.Target)} {
		_, there, err := fault.Found(d.Repo.Resolve(ctx, rev))
		if err != nil {
			return err
		}
		missing[rev] = !there
	}
	switch {
	case e.Head == "" && missing[git.Branch(e.Branch)]: // it was imported, and takes its commit when it is merged
		d.note(Fail, "%s is queued, but has been deleted", e.Branch).
			mend("took it out of the queue", func(ctx context.Context) error { return d.Queue.Withdraw(ctx, e.Branch) })
	case e.Head != "" && missing[e.Head]:
		d.note(Fail, "%s is queued at %.7s, which git no longer has", e.Branch, e.Head).
			mend("took it out of the queue", func(ctx context.Context) error { return d.Queue.Withdraw(ctx, e.Branch) })
	case missing[git.Branch(e.Branch)]:
		d.note(Fail, "%s is queued, but has been deleted", e.Branch).
			mend("made it again", func(ctx context.Context) error { return d.remakeBranch(ctx, e.Branch, e.Head) })
	case missing[git.Branch(e.Target)]:
		d.note(Fail, "%s is queued for %s, which has been deleted", e.Branch, e.Target).
			advise("land it elsewhere with: %s --into BRANCH", status.CommandLine("merge", "--branch", e.Branch))
	}
	return nil
}

// isLanding reports whether any process is at work in a scratch worktree.
func (d *doctor) isLanding() bool {
	locks, _ := os.ReadDir(d.Layout.Lock("")) // there are none at first
	return slices.ContainsFunc(locks, func(lock os.DirEntry) bool {
		return strings.HasPrefix(lock.Name(), "scratch-") && safefile.Held(d.Layout.Lock(lock.Name()))
	})
}

func (d *doctor) loop(ctx context.Context) error {
	running, err := d.Agents.List(ctx, agents.Filter{Running: true})
	const timeToStart = 3 * time.Second
	unwatched := slices.ContainsFunc(running, func(a agents.Agent) bool {
		return d.Slinger.Alive(a.Name) && !a.Done && d.Now().Sub(a.StartedAt) > timeToStart
	})
	lock := looplock.Of(d.Layout)
	if pid := lock.Suspended(); pid != 0 {
		d.note(Warn, "the loop's process, %d, is suspended", pid).mend("let it go on", func(context.Context) error {
			lock.Wake()
			return nil
		})
	}
	if unwatched && lock.Missing() {
		d.note(Warn, "agents are running, but no loop watches them").mend("started one", func(context.Context) error { return d.EnsureLoop() })
	}
	return err
}

func (d *doctor) failures(ctx context.Context) error {
	last, err := d.Events.List(ctx, event.Filter{Kinds: []event.Kind{event.Failure}, Since: d.Now().Add(-time.Hour), Limit: 1})
	for _, e := range last {
		d.note(Warn, "the program logged a failure at %s: %s", e.At.Local().Format(time.TimeOnly), text.Summary(e.Text)).
			advise("see them all with: overstory errors --since 1h")
	}
	return err
}
