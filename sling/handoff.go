package sling

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

// This file holds what an agent is told of the work that it goes on with, when it does
// not have the conversation in which that was done.

// How much of that it is told unasked. It pays for it on every turn.
const (
	quoteLimit   = 1500 // bytes of one message or summary
	mailLimit    = 6000 // bytes of all messages
	commitsShown = 8
	filesShown   = 20
)

// handOff is what passes from one conversation to the next.
type handOff struct {
	from    agents.Agent
	why     string         // why it ended, as the reader is told anyway
	writers []agents.Agent // those whose mail counts
	work    bool           // the reader has what is on from's branch
}

// briefSuccessor gives a spawn the hand-off of the agent that it follows, if there is one.
func (s *Slinger) briefSuccessor(ctx context.Context, sp *spawn) error {
	card, _, err := fault.Found(s.board.Card(ctx, sp.Task)) // takeTask says what is wrong with it
	if err != nil || sp.Branch == "" {
		return err
	}
	old, follows, err := s.followed(ctx, sp, card)
	if !follows {
		return err
	}
	h := handOff{from: old, why: whyEnded(old, card), work: sp.previous != nil && old.Branch != "" && !old.Cleared}
	opening := h.from.Name + " has been on this before you. You start afresh, without its work."
	if h.work {
		opening = "You take over from " + h.from.Name + ", whose work is on your branch."
	}
	if h.writers, err = s.predecessors(ctx, h.from); err != nil {
		return err
	}
	account, err := s.account(ctx, h)
	sp.Note = text.Paragraphs(opening, sp.Note, h.why, account)
	return err
}

// followed returns the agent that a spawn takes over, or else the last one on its task,
// if that has left it unfinished.
func (s *Slinger) followed(ctx context.Context, sp *spawn, card board.Card) (agents.Agent, bool, error) {
	if sp.previous != nil {
		return *sp.previous, true, nil
	}
	last, known, err := fault.Found(s.agents.Get(ctx, card.WorkedBy))
	return last, known && last.Task == card.TaskID() && card.HeldBy == "" && !card.Status.Finished(), err
}

// briefAnew returns the note of a model that is started again. If it has lost its
// conversation, as on another runtime, that includes its own hand-off.
func (s *Slinger) briefAnew(ctx context.Context, a agents.Agent, traits runtime.Traits, news string) (string, error) {
	if a.Launches == 0 || !traits.Model || a.Branch == "" || hasConversation(a, traits) {
		return a.Note, nil
	}
	account, err := s.account(ctx, handOff{from: a, why: a.Note + news, writers: []agents.Agent{a}, work: true})
	if account == "" {
		return a.Note, err
	}
	return text.Paragraphs(a.Note, "An agent under your name has worked here, in a conversation that you may not have.", account), err
}

// hasConversation reports whether an agent's next launch is known to continue its last.
func hasConversation(a agents.Agent, traits runtime.Traits) bool {
	return traits.Resumes && !a.Remote() && a.Transcript != "" && safefile.Exists(a.Transcript)
}

func whyEnded(old agents.Agent, card board.Card) string {
	standing := strings.TrimSuffix(string(old.Phase)+": "+old.Detail, ": ")
	switch {
	case strings.HasPrefix(old.Note, agentstate.GivenUp) && card.HeldBy != old.Name:
		return old.Note
	case old.Landed != "" && !old.Persistent && card.HeldBy != old.Name:
		return "Its work landed, and the task was opened again. See why with: `overstory task show " + old.Task + "`"
	case old.Running():
		return "It was replaced while it was " + standing
	}
	return "It ended as " + standing
}

// predecessors returns an agent, after those that had its task before it.
func (s *Slinger) predecessors(ctx context.Context, last agents.Agent) (all []agents.Agent, err error) {
	names, err := s.board.HoldersUpTo(ctx, last.Task, last.Name)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Compact(names) {
		a, known, err := fault.Found(s.agents.Get(ctx, name))
		if err != nil {
			return nil, err
		}
		if known && a.Task == last.Task && name != last.Name { // else the name has been used again
			all = append(all, a)
		}
	}
	return append(all, last), nil
}

// account returns an agent's last words, its summary, its mail and its work.
func (s *Slinger) account(ctx context.Context, h handOff) (string, error) {
	var parts []string
	if words := h.from.LastWords; h.isNews(words) {
		parts = append(parts, "Its last words:\n"+quote(words, "overstory checkpoint show --json --agent "+h.from.Name))
	}
	task, _, err := fault.Found(s.board.Detail(ctx, h.from.Task))
	if err != nil {
		return "", err
	}
	if summary := task.Summary(); summary != task.Card.Title && h.isNews(summary) {
		parts = append(parts, "The summary that it gave:\n"+quote(summary, "overstory task show --json "+h.from.Task))
	}
	messages, err := s.mailOf(ctx, h.writers)
	if err != nil {
		return "", err
	}
	parts = append(parts, h.describeMail(messages))
	if h.work {
		parts = append(parts, s.describeWork(ctx, h.from))
	}
	return text.Paragraphs(parts...), nil
}

// isNews reports whether words say something that the reader is not told anyway.
func (h handOff) isNews(words string) bool {
	return !strings.Contains(h.why, strings.TrimSpace(words[:min(len(words), quoteLimit)]))
}

// quote returns the start of someone's words, and the command that shows the rest.
func quote(words, command string) string {
	return plan.Quote(text.ClipTo(words, quoteLimit, "Read them with: `"+command+"`"))
}

// mailOf returns the latest messages of agents, newest first. Only a hand-off reads
// mail, so the store is not kept open.
func (s *Slinger) mailOf(ctx context.Context, writers []agents.Agent) (messages []mail.Message, err error) {
	store, err := mail.Open(ctx, s.layout.MailDB(), mail.Options{Now: s.now})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()

	const latest = 50
	for _, a := range writers {
		for _, filter := range []mail.Filter{{To: a.Name, Limit: latest}, {From: a.Name, Limit: latest}} {
			found, err := store.List(ctx, filter)
			if err != nil {
				return nil, err
			}
			messages = append(messages, slices.DeleteFunc(found, func(m mail.Message) bool { return m.Read && m.CreatedAt.Before(a.StartedAt) })...)
		}
	}
	slices.SortStableFunc(messages, func(a, b mail.Message) int { return b.CreatedAt.Compare(a.CreatedAt) })
	return messages, nil
}

// describeMail returns the newest messages that still matter, oldest first. Reminders
// and nudges do not, nor any failure to land but the last.
func (h handOff) describeMail(messages []mail.Message) string {
	var shown []string
	size, left, failed := 0, 0, false
	for _, m := range messages {
		outdated := m.Type == mail.MergeFailed && failed
		failed = failed || m.Type == mail.MergeFailed
		routine := m.Type == mail.HealthCheck || m.Type == mail.WorkerDone && m.From == h.from.Name || m.From == mail.Program && m.Type == mail.Status && m.Read
		if outdated || routine || m.Type == mail.MergeFailed && !h.isNews(strings.Split(m.Body, "\n")[0]) {
			continue
		}
		entry := fmt.Sprintf("%s to %s, %s: %s\n%s", m.From, m.To, m.Type, text.Summary(m.Subject), quote(m.Body, "overstory mail read "+m.ID))
		if size += len(entry); size > mailLimit {
			left++
		} else {
			shown = append(shown, entry)
		}
	}
	if len(shown) == 0 {
		return ""
	}
	heading := "Its mail, oldest first:"
	if left > 0 {
		heading = fmt.Sprintf("Its latest mail, oldest first. For the rest: `overstory mail list --to %s`, or `--from`.", h.from.Name)
	}
	slices.Reverse(shown)
	return text.Paragraphs(append([]string{heading}, shown...)...)
}

// describeWork says what an agent has committed and left uncommitted. What git cannot
// say, as of a worktree that is gone, its reader can do without.
func (s *Slinger) describeWork(ctx context.Context, a agents.Agent) string {
	if a.ReadOnly {
		return ""
	}
	commits, _ := s.repo.Commits(ctx, git.Branch(a.Target), git.Branch(a.Branch))
	edits, _ := git.Repo{Dir: a.Worktree}.Uncommitted(ctx)
	if len(commits)+len(edits) == 0 {
		return ""
	}
	lines := []string{"Its work, which `git diff --merge-base " + a.Target + "` shows:"}
	for _, c := range commits[:min(len(commits), commitsShown)] {
		lines = append(lines, fmt.Sprintf("- %.7s %s", c.SHA, c.Subject))
	}
	if more := len(commits) - commitsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("- %d earlier commits", more))
	}
	if len(edits) > 0 {
		lines = append(lines, "- unfinished edits in "+text.SomeOf(edits, filesShown))
	}
	return strings.Join(lines, "\n")
}
