package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/loop"
	"github.com/overstory-go/overstory/internal/service/progress"
	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// This file holds a run's time at the terminal. Only Ctrl-C and SIGTERM stop it. With
// --detach, at Ctrl-Z and when the terminal closes, it goes on in the background.

func detachFlag() cli.Flag { return toggle("detach", "let it run in the background") }

// launch is a run that a command is about to begin.
type launch struct {
	// approve begins it, and returns its epic.
	approve func(context.Context) (string, error)
	// detached, if not nil, is called in place of following it, once it runs in the background.
	detached func(context.Context, progress.Report) error
}

// seeThrough begins a run, shows its progress, and then its summary.
func (a *program) seeThrough(ctx context.Context, p *app.App, l launch) error {
	ctx, stop := endingAt(ctx, os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A reader that has gone, as tee does at Ctrl-C, must not take the loop along.
	brokenPipe, leave := make(chan os.Signal, 1), make(chan os.Signal, 2)
	defer signal.Stop(brokenPipe)
	defer signal.Stop(leave)
	signal.Notify(brokenPipe, syscall.SIGPIPE)
	if !signal.Ignored(syscall.SIGHUP) { // under nohup, it is to stay
		signal.Notify(leave, syscall.SIGHUP)
	}

	var epic string
	seen, err := p.Loop.Begin(ctx, func() (err error) {
		epic, err = l.approve(ctx)
		return err
	})
	if err != nil {
		return err
	}
	if l.detached != nil {
		report, err := p.Progress.Report(ctx, epic)
		if err == nil {
			err = p.Loop.Leave(ctx)
		}
		if err != nil {
			return err
		}
		return l.detached(ctx, report)
	}
	if proc.IsShellJob() {
		signal.Notify(leave, syscall.SIGTSTP)
	}
	return a.follow(ctx, p, epic, seen, leave)
}

// follow shows a run since the event seen. A signal on leave ends that, or with
// SIGTSTP breaks it off until the shell brings us back.
func (a *program) follow(ctx context.Context, p *app.App, epic string, seen int64, leave <-chan os.Signal) error {
	for {
		watching, stopWatching := context.WithCancelCause(ctx)
		suspensions := make(chan *proc.Suspension, 1)
		go func() {
			defer close(suspensions)
			select {
			case <-watching.Done():
			case sig := <-leave:
				if sig == syscall.SIGTSTP {
					suspensions <- proc.PrepareSuspension()
				}
				stopWatching(loop.ErrLeft)
			}
		}()
		live := a.live(ctx, p)
		report, err := p.Loop.Run(watching, epic, seen, func(r progress.Report, events []event.Event) {
			if len(events) > 0 {
				seen = events[len(events)-1].ID
			}
			live.Show(r, events)
		})
		stopWatching(nil)
		if !errors.Is(err, loop.ErrLeft) {
			return a.summarise(ctx, p, report, err)
		}
		a.note("\n%s", inBackground(report))
		suspension := <-suspensions
		if suspension == nil {
			return errShown
		}
		suspension.Await()
	}
}

func (a *program) live(ctx context.Context, p *app.App) *tui.Live {
	live := &tui.Live{Printer: tui.NewPrinter(a.Stderr, a.Env), Out: a.Stderr, Now: p.Now}
	live.Glance = func(r progress.Report) status.Snapshot {
		s, _ := p.Status.Glance(ctx, r) // the next look tries again
		return s
	}
	if a.quiet {
		live.Out = io.Discard
	}
	return live
}

// summarise shows how a run has ended, which failure may have had a part in.
func (a *program) summarise(ctx context.Context, p *app.App, summary progress.Report, failure error) error {
	if summary.ID == "" {
		return failure
	}
	report, unread := p.Status.ReportOn(context.WithoutCancel(ctx), summary)
	if !a.json {
		a.note("")
	}
	again := proc.Quote(slices.Concat([]string{filepath.Base(a.Args[0])}, a.Args[1:])...)
	err := errors.Join(failure, unread, a.show(report, func(out *tui.Printer) string { return out.Summary(report, p.Layout.Root, again) }))
	if err == nil && !report.Complete() {
		return errShown
	}
	return err
}

// inBackground says what can be done with a run that no command follows.
func inBackground(r progress.Report) string {
	return "The run goes on in the background.\n" +
		"  Watch it:      overstory status --watch\n" +
		"  Bring it back: " + tui.Plain(status.ResumeCommand(r)) + "\n" +
		"  Stop it:       overstory stop --all"
}
