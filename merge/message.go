package merge

import (
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// This file gathers what the message of an entry's commit is made of.

// Account is what the caller knows of an entry's work.
type Account struct {
	Summary string // what its agent says that it did
	Issue   int    // the forge's issue that its task is for, or 0
}

// Narrator is a Ledger that has something to say in the message of each entry's commit.
type Narrator interface {
	// Narrate is called outside any transaction, for each try.
	Narrate(ctx context.Context, e Entry) (Account, error)
}

// workOf returns what the message of c's commit tells of, and warns if it is for the sake
// of a message that c's own commits stay out of the history.
func (q *Queue) workOf(ctx context.Context, c *candidate) (w commitmsg.Work, err error) {
	var account Account
	if narrator, ok := q.opts.Ledger.(Narrator); ok {
		if account, err = narrator.Narrate(ctx, c.Entry); err != nil {
			return w, err
		}
	}
	w = commitmsg.Work{
		Title: c.Title, Description: c.Description + "\n" + c.Script, Issue: account.Issue, Summary: proc.Redact(account.Summary),
		Task: c.Task, Agent: c.Agent, Branch: c.Branch, Tier: string(c.Tier),
		Squashed: q.opts.Strategy == StrategySquash || c.own.apart || c.unfitHistory,
	}
	if w.Subjects, err = q.repo.Subjects(ctx, c.tip); err != nil {
		return w, err
	}
	notes, err := q.repo.Notes(ctx, c.own.commits)
	if err != nil {
		return w, err
	}
	overreaches := func(note git.Note) bool { return c.Agent != "" && w.Overreach(note.Message) != "" }
	unvetted := c.own.commits
	if slices.ContainsFunc(notes, overreaches) {
		if unvetted, err = q.unvetted(ctx, *c); err != nil {
			return w, err
		}
	}
	for _, note := range slices.Backward(notes) {
		vetted := !slices.Contains(unvetted, note.SHA)
		if !vetted && !w.Squashed && overreaches(note) {
			w.Squashed = true
			c.warn("it landed without its commits, since the message of %.8s says %q, which its task does not allow", note.SHA, w.Overreach(note.Message))
		}
		earlierSquash := vetted && c.Task != "" && hasTrailer(note.Message, "Task", c.Task)
		if note.Merged == "" && !note.IsOurs() && !earlierSquash {
			w.Commits = append(w.Commits, proc.Redact(note.Message))
		}
	}
	return w, nil
}

// unvetted returns the commits of c that its agent answers for: not those that it has merged
// from people's branches, that are pushed already, or that have landed on its branch.
func (q *Queue) unvetted(ctx context.Context, c candidate) ([]string, error) {
	landings, err := q.results(ctx, `status = 'merged' AND result ->> '$.entry.commit' IN (SELECT value FROM json_each(?))`, sqlite.JSON(c.own.commits))
	if err != nil {
		return nil, err
	}
	vetted := []string{c.tip}
	for _, landing := range landings {
		vetted = append(vetted, landing.Commit)
	}
	return q.repo.Unshared(ctx, c.Branch, c.Head, vetted)
}

func hasTrailer(message, name, value string) bool {
	return strings.Contains(message+"\n", commitmsg.Trailer(name, value))
}

// wording is messages to offer to the hooks, and the warning if they take none of them.
type wording struct {
	messages []string
	missed   string
}

// wordings returns all the messages that c's commit may have, the best ones first.
func (q *Queue) wordings(c *candidate, w commitmsg.Work) []wording {
	full := w.Messages()
	short := slices.DeleteFunc(w.ShortMessages(), func(message string) bool { return slices.Contains(full, message) })
	all := []wording{{full, "its message has no body, since a commit hook turned that down"}, {messages: short}}
	if q.opts.Message != "" {
		filled, err := commitmsg.Template(q.opts.Message).Messages(w)
		if err != nil {
			c.warn("its message is not by the template: %v", err)
		}
		all = slices.Insert(all, 0, wording{filled, "its message is not by the template, since a commit hook turned that down"})
	}
	return slices.DeleteFunc(all, func(w wording) bool { return len(w.messages) == 0 })
}
