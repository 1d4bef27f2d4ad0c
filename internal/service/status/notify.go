package status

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
	"github.com/overstory-go/overstory/internal/service/runs"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

// RunEnded is the kind of the notices that need nobody: a run has ended, or a goal is reached.
const RunEnded NeedKind = "finished"

// notifyPatience is how long notify.command may take over one batch of notices.
const notifyPatience = 30 * time.Second

func (v *View) toldFile() string { return filepath.Join(v.Layout.State, "notify", "told.json") }

// notices returns all that notify.command should know of now, and its keys as the
// told file holds them.
func (v *View) notices(ctx context.Context) (notices []Need, keys []byte, err error) {
	s, err := v.Snapshot(ctx, mail.Owner)
	if err != nil {
		return nil, nil, err
	}
	notices = slices.Concat(s.Needs, endedRuns(s), reachedGoals(s))
	var list []string
	for _, n := range notices {
		list = append(list, n.Key())
	}
	keys, err = json.Marshal(list)
	return notices, keys, err
}

// NoticesChanged reports whether Notify has anything to tell or to forget.
func (v *View) NoticesChanged(ctx context.Context) (bool, error) {
	if v.Config.Notify.Command == "" {
		return false, nil
	}
	_, keys, err := v.notices(ctx)
	told, _ := os.ReadFile(v.toldFile()) // there is none at first
	return err == nil && !bytes.Equal(keys, told), err
}

// Notify tells notify.command what it has not been told yet. A need that goes away
// and comes back is news again. A command that fails is only logged, since no work
// depends on it.
func (v *View) Notify(ctx context.Context) error {
	if v.Config.Notify.Command == "" {
		return nil
	}
	var fresh []Need
	// The snapshot is taken under the file's lock, so that an older one cannot
	// overwrite a newer and have its notices sent twice.
	if err := safefile.Update(ctx, v.toldFile(), 0o600, func(old []byte) ([]byte, error) {
		notices, keys, err := v.notices(ctx)
		var told []string
		_ = json.Unmarshal(old, &told) // at worst, something is said twice
		fresh = slices.DeleteFunc(notices, func(n Need) bool { return slices.Contains(told, n.Key()) })
		return keys, err
	}); err != nil {
		return err
	}
	if err := v.runNotifyCommand(ctx, fresh); err != nil {
		return v.Events.Add(context.WithoutCancel(ctx), event.Event{Kind: event.Failure, Level: event.Error, Text: err.Error()})
	}
	return nil
}

// newsFor is how long an end is worth a notice.
const newsFor = 10 * time.Minute

func reachedGoals(s Snapshot) (notices []Need) {
	for _, a := range s.Agents {
		for _, goal := range a.Goals {
			if !goal.Open() && s.At.Sub(goal.ReachedAt) < newsFor {
				notices = append(notices, Need{
					Kind: RunEnded, Subject: text.Summary(goal.Text), Text: goal.Result, Command: CommandLine("mail", "check"), Agent: a.Name, Since: goal.ReachedAt,
				})
			}
		}
	}
	return notices
}

// endedRuns leaves out those that ended long ago, which are no news to a command
// that has only just been configured, and those that an agent handed in, which it hears of itself.
func endedRuns(s Snapshot) (notices []Need) {
	for _, r := range s.Runs {
		if !r.Over() || r.Paused || r.Epic.Run.Group != "" || len(r.Tasks) == 0 {
			continue
		}
		last := slices.MaxFunc(r.Tasks, func(a, b runs.TaskReport) int { return a.Since.Compare(b.Since) })
		if s.At.Sub(last.Since) < newsFor {
			notices = append(notices, Need{
				Kind: RunEnded, Subject: cmp.Or(r.Plan, r.ID), Command: CommandLine("status"), Since: last.Since,
				Text: fmt.Sprintf("%d of %d landed on %s", r.Count(runs.Landed), len(r.Tasks), r.Target),
			})
		}
	}
	return notices
}

// runNotifyCommand runs it once for each notice, even if ctx ends meanwhile. A
// notice reaches it in variables and on stdin, and never in its command line.
func (v *View) runNotifyCommand(ctx context.Context, notices []Need) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyPatience)
	defer cancel()
	for _, n := range notices {
		data, _ := json.Marshal(n) // it holds only strings and a time
		cmd := proc.Shell(v.Layout.Root, v.Config.Notify.Command)
		cmd.Stdin = bytes.NewReader(append(data, '\n'))
		cmd.Env = v.Env.With(
			"OVERSTORY_NOTIFY_KIND="+string(n.Kind),
			"OVERSTORY_NOTIFY_TITLE="+printable(fmt.Sprintf("%s: %s (%s)", v.Config.Project.Name, n.Subject, n.Kind)),
			"OVERSTORY_NOTIFY_TEXT="+printable(n.Text),
			"OVERSTORY_NOTIFY_COMMAND="+printable(n.Command),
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
