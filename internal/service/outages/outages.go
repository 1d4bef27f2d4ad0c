// Package outages sees agents through the failures of their providers: it records a
// failed turn, has the agent go on when the wait is over, and hands its task to
// another runtime. Package loop decides when.
package outages

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/core/provider"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Service is the outages of one project's providers.
type Service struct {
	Env proc.Env
	Now func() time.Time

	DB        *sqlite.DB
	State     agentstate.Recorder
	Providers provider.Store
	Events    *event.Log
	Outbox    *outbox.Outbox
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service
}

// MaxRejections is how often an agent is told to go on while its provider is up, and
// turns its requests down.
const MaxRejections = 3

// ProviderOf returns the provider of an agent's model.
func ProviderOf(a agents.Agent) provider.ID { return provider.Of(a.Runtime, a.Model) }

// IsHeldUp reports whether an agent has work to go on with, and has had no answer since
// its provider failed it.
func IsHeldUp(a agents.Agent) bool {
	tries := a.Failures > 0 && (a.Phase == agents.Starting || a.Phase == agents.Busy)
	return (a.AwaitsProvider() || tries) && (!a.Done || a.Persistent)
}

// IsGivenUp reports whether an agent whose turn has failed has been turned down too often.
func IsGivenUp(a agents.Agent) bool { return !a.AwaitsProvider() && a.Failures > MaxRejections }

// RetryAt returns when an agent whose turn has failed goes on. If its provider is down it
// waits for that. If others get answers, the wait is its own, by the count of its failures.
func RetryAt(a agents.Agent, current provider.Outages, backoff time.Duration) (at time.Time, own bool) {
	if outage, known := current[ProviderOf(a)]; known && a.AwaitsProvider() {
		return outage.Until, false
	}
	return a.PhaseAt.Add(provider.Backoff(a.Failures-1, backoff)), true
}

// Current returns the outages that last. A login that was refused is due for another
// try as soon as the person has logged in again.
func (s *Service) Current(ctx context.Context) (provider.Outages, error) {
	outages, err := s.Providers.Outages(ctx)
	for id, o := range outages {
		if !o.Cause.NeedsPerson() {
			continue
		}
		mended := runtime.LoggedInAt(id.Runtime(), s.Env)
		if mended.After(o.At) && mended.Before(s.Now()) {
			o.Until = mended
		}
		o.Watched = !mended.IsZero()
		outages[id] = o
	}
	return outages, err
}

// Record takes in the StopFailure that has just ended an agent's turn. Call it in the
// transaction that records that.
func (s *Service) Record(ctx context.Context, a agents.Agent, call runtime.Event) error {
	if !a.AwaitsProvider() {
		return nil
	}
	return s.fail(ctx, a, provider.Failure{
		Provider: ProviderOf(a), Cause: provider.CauseOf(call.Failure), Message: a.Detail, At: a.PhaseAt, ResetAt: call.ResetAt,
	})
}

func (s *Service) fail(ctx context.Context, a agents.Agent, f provider.Failure) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		before, after, err := s.Providers.Fail(ctx, f)
		if err != nil || before.Cause == after.Cause && before.ResetAt.Equal(after.ResetAt) {
			return err
		}
		return s.Lifecycle.Log(ctx, a, event.Event{Kind: event.Outage, Level: event.Error, Text: after.Describe(f.At) + ": " + after.Message})
	})
}

// End ends an outage. It says so if the provider has answered.
func (s *Service) End(ctx context.Context, o provider.Outage, answered bool) error {
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if ended, err := s.Providers.End(ctx, o); !ended || !answered {
			return err
		}
		return s.Events.Add(ctx, event.Event{Kind: event.Recovered, Text: o.Provider.Title() + " answers again"})
	})
}

// NeedsRestart reports whether an agent whose turn has failed goes on in a new process.
// At a limit its CLI may show a menu, in which a key could spend money, and a new login
// is read only by a program that starts. On a cluster that would lose its conversation.
func NeedsRestart(a agents.Agent) bool {
	return !a.Remote() && a.TurnFailed() && (a.Phase == agents.RateLimited || a.Ending == agents.EndedByLogin)
}

// CarryOn has an agent whose turn has failed go on in the same conversation.
func (s *Service) CarryOn(ctx context.Context, a agents.Agent) error {
	if spent, err := s.Team.SuspendIfSpent(ctx, a); spent || err != nil {
		return err
	}
	const news = "Your last turn failed at the model's provider. Carry on where you were."
	if NeedsRestart(a) {
		return s.restart(ctx, a, "", news+" Any command that you had left running has ended.")
	}
	return s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.State.CheckUnchanged(ctx, a); err != nil {
			return err
		}
		return s.Outbox.Post(ctx, mail.Draft{To: a.Name, Subject: "Carry on", Body: news})
	})
}

// FailOver has an agent that waits for its provider go on with another runtime. Its new
// conversation starts from a hand-off.
func (s *Service) FailOver(ctx context.Context, a agents.Agent, to string) error {
	if spent, err := s.Team.SuspendIfSpent(ctx, a); spent || err != nil {
		return err
	}
	_ = s.Team.Checkpoints.Refresh(ctx, a) // the last will do otherwise
	why := fmt.Sprintf("You take this task over, with its work so far. It ran on %s, which says: %s", ProviderOf(a).Title(), a.Detail)
	if err := s.restart(ctx, a, to, text.Paragraphs(why, s.Team.Checkpoints.Recap(a.Name))); err != nil {
		return err
	}
	return s.Lifecycle.Log(ctx, a, event.Event{Kind: event.FailedOver, Level: event.Warn, Text: fmt.Sprintf("from %s to %s", a.Runtime, to)})
}

func (s *Service) restart(ctx context.Context, a agents.Agent, to, news string) error {
	if err := s.CheckUsable(ctx, cmp.Or(provider.Of(to, ""), ProviderOf(a))); err != nil {
		return err
	}
	if err := s.Lifecycle.Meter(ctx, a); err != nil { // its transcript may be about to be left behind
		return err
	}
	_, err := s.Slinger.Restart(ctx, a, to, news)
	return err
}

// CheckUsable refuses for now if a provider's CLI could not start, as when it is logged
// out or not installed, and puts that on record as an outage.
func (s *Service) CheckUsable(ctx context.Context, id provider.ID) error {
	err := s.Slinger.Check(ctx, sling.Request{Runtime: id.Runtime()})
	if !fault.Refused(err) {
		return err
	}
	failure := provider.Failure{Provider: id, Cause: provider.Unusable, Message: text.Summary(err.Error()), At: s.Now()}
	return errors.Join(fault.New(fault.Unavailable, "%v", err).ForNow(), s.fail(ctx, agents.Agent{}, failure))
}
