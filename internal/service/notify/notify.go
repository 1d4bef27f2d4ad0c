// Package notify tells notify.command what needs the person, and what has ended.
package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

// Notifier runs one project's notify.command.
type Notifier struct {
	Layout layout.Layout
	Config config.Config
	Env    proc.Env

	Events *event.Log
	Status *status.View
}

// RunEnded is the kind of the notices that need nobody: a run has ended, or a goal is reached.
const RunEnded status.NeedKind = "finished"

// notifyPatience is how long notify.command may take over one batch of notices.
const notifyPatience = 30 * time.Second

func (n *Notifier) toldFile() string { return filepath.Join(n.Layout.State, "notify", "told.json") }

// notices returns all that notify.command should know of now, and its keys as the
// told file holds them.
func (n *Notifier) notices(ctx context.Context) (notices []status.Need, keys []byte, err error) {
	s, err := n.Status.Outstanding(ctx, mail.Owner)
	if err != nil {
		return nil, nil, err
	}
	notices = slices.Concat(s.Needs, endedRuns(s), reachedGoals(s))
	var list []string
	for _, notice := range notices {
		list = append(list, notice.Key())
	}
	keys, err = json.Marshal(list)
	return notices, keys, err
}

// NoticesChanged reports whether Notify has anything to tell or to forget.
func (n *Notifier) NoticesChanged(ctx context.Context) (bool, error) {
	if n.Config.Notify.Command == "" {
		return false, nil
	}
	_, keys, err := n.notices(ctx)
	told, _ := os.ReadFile(n.toldFile()) // there is none at first
	return err == nil && !bytes.Equal(keys, told), err
}

// Notify tells notify.command what it has not been told yet. A need that goes away
// and comes back is news again. A command that fails is only logged, since no work
// depends on it.
func (n *Notifier) Notify(ctx context.Context) error {
	if n.Config.Notify.Command == "" {
		return nil
	}
	var fresh []status.Need
	// The snapshot is taken under the file's lock, so that an older one cannot
	// overwrite a newer and have its notices sent twice.
	if err := safefile.Update(ctx, n.toldFile(), 0o600, func(old []byte) ([]byte, error) {
		notices, keys, err := n.notices(ctx)
		var told []string
		_ = json.Unmarshal(old, &told) // at worst, something is said twice
		fresh = slices.DeleteFunc(notices, func(notice status.Need) bool { return slices.Contains(told, notice.Key()) })
		return keys, err
	}); err != nil {
		return err
	}
	if err := n.runNotifyCommand(ctx, fresh); err != nil {
		return n.Events.Add(context.WithoutCancel(ctx), event.Event{Kind: event.Failure, Level: event.Error, Text: err.Error()})
	}
	return nil
}

// newsFor is how long an end is worth a notice.
const newsFor = 10 * time.Minute

func reachedGoals(s status.Snapshot) (notices []status.Need) {
	for _, a := range s.Agents {
		for _, goal := range a.Goals {
			if !goal.Open() && s.At.Sub(goal.ReachedAt) < newsFor {
				notices = append(notices, status.Need{
					Kind: RunEnded, Subject: text.Summary(goal.Text), Text: goal.Result, Command: status.CommandLine("mail", "check"), Agent: a.Name, Since: goal.ReachedAt,
				})
			}
		}
	}
	return notices
}

// endedRuns leaves out those that ended long ago, which are no news to a command
// that has only just been configured, and those that an agent handed in, which it hears of itself.
func endedRuns(s status.Snapshot) (notices []status.Need) {
	for _, r := range s.Runs {
		if !r.Over() || r.Paused || r.Epic.Run.Group != "" || r.Total() == 0 {
			continue
		}
		last := slices.MaxFunc(r.Tasks, func(a, b progress.TaskReport) int { return a.Since.Compare(b.Since) })
		if s.At.Sub(last.Since) < newsFor {
			notices = append(notices, status.Need{
				Kind: RunEnded, Subject: cmp.Or(r.Plan, r.ID), Command: status.CommandLine("report", cmp.Or(r.Plan, r.ID)), Since: last.Since,
				Text: fmt.Sprintf("%d of %d landed on %s", r.Count(progress.Landed), r.Total(), r.Target),
			})
		}
	}
	return notices
}

// runNotifyCommand runs it once for each notice, even if ctx ends meanwhile. A
// notice reaches it in variables and on stdin, and never in its command line.
func (n *Notifier) runNotifyCommand(ctx context.Context, notices []status.Need) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyPatience)
	defer cancel()
	for _, notice := range notices {
		data, _ := json.Marshal(notice) // it holds only strings and a time
		cmd := proc.Shell(n.Layout.Root, n.Config.Notify.Command)
		cmd.Stdin = bytes.NewReader(append(data, '\n'))
		cmd.Env = n.Env.With(
			"OVERSTORY_NOTIFY_KIND="+string(notice.Kind),
			"OVERSTORY_NOTIFY_TITLE="+printable(fmt.Sprintf("%s: %s (%s)", n.Config.Project.Name, notice.Subject, notice.Kind)),
			"OVERSTORY_NOTIFY_TEXT="+printable(notice.Text),
			"OVERSTORY_NOTIFY_COMMAND="+printable(notice.Command),
		)
		if _, failure := cmd.Output(ctx); err == nil && failure != nil {
			err = fmt.Errorf("notify.command failed: %w", failure)
		}
	}
	return err
}

// printable drops what a terminal would act on, and what a variable cannot hold.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return -1
		}
		return r
	}, text)
}
