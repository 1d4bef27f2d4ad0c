package project

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

// RunEnded is the kind of the one notice that needs nobody.
const RunEnded NeedKind = "finished"

// notifyPatience is how long notify.command may take over one batch of notices.
const notifyPatience = 30 * time.Second

// TakeNotices returns what notify.command has not been told yet, and records
// that it has. A need that goes away and comes back is news again.
func (p *Project) TakeNotices(ctx context.Context) (fresh []Need, err error) {
	if p.Config.Notify.Command == "" {
		return nil, nil
	}
	// The snapshot is taken under the file's lock, so that an older one cannot
	// overwrite a newer and have its notices sent twice.
	err = safefile.Update(ctx, filepath.Join(p.Layout.State, "notify", "told.json"), 0o600, func(old []byte) ([]byte, error) {
		s, err := p.Snapshot(ctx, mail.Owner)
		if err != nil {
			return nil, err
		}
		var told, keys []string
		_ = json.Unmarshal(old, &told) // at worst, something is said twice
		for _, n := range slices.Concat(s.Needs, endedRuns(s)) {
			if keys = append(keys, n.Key()); !slices.Contains(told, n.Key()) {
				fresh = append(fresh, n)
			}
		}
		return json.Marshal(keys)
	})
	return fresh, err
}

// endedRuns leaves out those that ended long ago, which are no news to a command
// that has only just been configured.
func endedRuns(s Snapshot) (notices []Need) {
	for _, r := range s.Runs {
		if !r.Over() || r.Paused || len(r.Tasks) == 0 {
			continue
		}
		last := slices.MaxFunc(r.Tasks, func(a, b TaskReport) int { return a.Since.Compare(b.Since) })
		if s.At.Sub(last.Since) < 10*time.Minute {
			notices = append(notices, Need{
				Kind: RunEnded, Subject: cmp.Or(r.Plan, r.ID), Command: commandLine("status"), Since: last.Since,
				Text: fmt.Sprintf("%d of %d landed on %s", r.Count(Landed), len(r.Tasks), r.Target),
			})
		}
	}
	return notices
}

// Notify runs notify.command once for each notice, even if ctx ends meanwhile.
// A notice reaches it in variables and on stdin, and never in its command line.
func (p *Project) Notify(ctx context.Context, notices []Need) (err error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notifyPatience)
	defer cancel()
	for _, n := range notices {
		data, _ := json.Marshal(n) // it holds only strings and a time
		cmd := proc.Shell(p.Layout.Root, p.Config.Notify.Command)
		cmd.Stdin = bytes.NewReader(append(data, '\n'))
		cmd.Env = p.env.With(
			"OVERSTORY_NOTIFY_KIND="+string(n.Kind),
			"OVERSTORY_NOTIFY_TITLE="+printable(fmt.Sprintf("%s: %s (%s)", p.Config.Project.Name, n.Subject, n.Kind)),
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
