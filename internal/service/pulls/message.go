package pulls

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
	"github.com/overstory-go/overstory/internal/core/pull"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/merge"
)

// The commit that reaches the base is the forge's. This file gives it the message that a
// landing would have: by the request's title, and by what is sent with a merge.

// landingsOn returns a shared pull as one piece of work, whose commits are its landings.
func (l *look) landingsOn(ctx context.Context, p pull.Pull, title string) (w commitmsg.Work, err error) {
	w = commitmsg.Work{Title: title, Branch: p.Branch, Squashed: true}
	if w.Subjects, err = l.Repo.Subjects(ctx, l.tip); err != nil {
		return w, err
	}
	notes, err := l.Repo.FirstParents(ctx, p.Head, l.tip, p.Finished)
	for _, note := range slices.Backward(notes) {
		if !commitmsg.IsGitsMerge(note.Message) {
			w.Commits = append(w.Commits, note.Message)
		}
	}
	return w, err
}

// mergeMessage returns the message of the commit that merges a pull. The title is as people
// have left it, and those who have pushed to the branch get their credit.
func (l *look) mergeMessage(ctx context.Context, p pull.Pull, title string) (forge.Message, error) {
	message := p.Message
	if p.Shared {
		w, err := l.landingsOn(ctx, p, title)
		if err != nil {
			return forge.Message{}, err
		}
		w.Squashed = l.Config.Merge.Strategy == merge.StrategySquash
		message = w.Messages()[0]
	}
	if message == "" { // it was pushed by an earlier version
		return forge.Message{}, nil
	}
	authors, err := l.Repo.OtherAuthors(ctx, l.tip, p.Head)
	for _, author := range authors {
		if credit := "Co-authored-by: " + author; !strings.Contains(message, credit) {
			message = commitmsg.AddTrailers(message, credit)
		}
	}
	_, body, _ := strings.Cut(message, "\n")
	return forge.Message{Subject: fmt.Sprintf("%s (#%d)", title, p.Number), Body: strings.TrimSpace(body)}, err
}

// messageOf returns the message of a commit.
func messageOf(ctx context.Context, repo git.Repo, commit string) (string, error) {
	notes, err := repo.Notes(ctx, []string{commit})
	if len(notes) == 0 {
		return "", err
	}
	return notes[0].Message, err
}

// titleOf returns the title that makes a person's squash of a pull read as a landing would.
func (l *look) titleOf(ctx context.Context, p pull.Pull, title string) (string, error) {
	if p.Shared {
		w, err := l.landingsOn(ctx, p, title)
		return w.Subject(), err
	}
	if p.Task == "" || p.Message == "" {
		return title, nil
	}
	subject, _, _ := strings.Cut(p.Message, "\n")
	return subject, nil
}
