package git

import (
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
)

// Note is what a rebase keeps of a commit, and its new id.
type Note struct {
	SHA     string
	Author  string // with the time of writing
	Message string
	Merged  string // its second parent, if it has one
}

// IsOurs reports whether it is a commit that we made for our own use, such as to save work.
func (n Note) IsOurs() bool { return strings.HasPrefix(n.Author, ownEmail+" ") }

// Notes returns those of commits that still exist, in their order.
func (r Repo) Notes(ctx context.Context, commits []string) ([]Note, error) {
	return r.notes(ctx, commits, "--no-walk=unsorted")
}

// FirstParents returns, newest first, the commits on tip's line of first parents that none
// of others has. Any of those may be "".
func (r Repo) FirstParents(ctx context.Context, tip string, others ...string) ([]Note, error) {
	revs := []string{tip}
	for _, other := range others {
		if other != "" {
			revs = append(revs, "^"+other)
		}
	}
	return r.notes(ctx, revs, "--first-parent")
}

func (r Repo) notes(ctx context.Context, revs []string, options ...string) (notes []Note, err error) {
	if len(revs) == 0 {
		return nil, nil
	}
	out, err := r.output(ctx, call{
		args:  slices.Concat([]string{"rev-list"}, options, []string{"--ignore-missing", "--no-commit-header", "--format=%H %P%n%ae %at%n%B%x00", "--stdin"}),
		stdin: strings.NewReader(strings.Join(revs, "\n") + "\n"),
	})
	for record := range strings.SplitSeq(string(out), "\x00\n") {
		if parts := strings.SplitN(record, "\n", 3); len(parts) == 3 {
			ids := append(strings.Fields(parts[0]), "", "")
			notes = append(notes, Note{SHA: ids[0], Author: parts[1], Message: strings.TrimSpace(parts[2]), Merged: ids[2]})
		}
	}
	return notes, err
}

// Subjects returns those that show how people write the history of tip: of its latest
// commits that are not landings or, if all are, of those. A merge stands for what it merged.
func (r Repo) Subjects(ctx context.Context, tip string) (subjects []string, err error) {
	const enough = 20
	notes, err := r.notes(ctx, []string{tip}, "--first-parent", "--max-count=200")
	if err != nil {
		return nil, err
	}
	isLanding := func(n Note) bool { return strings.Contains(n.Message, "\nOverstory-") }
	if people := slices.DeleteFunc(slices.Clone(notes), isLanding); len(people) > 0 {
		notes = people
	}
	var plain []Note
	var merged []string
	for _, n := range notes[:min(len(notes), enough)] {
		if n.Merged != "" && strings.HasPrefix(n.Message, "Merge ") {
			merged = append(merged, n.Merged)
		} else {
			plain = append(plain, n)
		}
	}
	notes, err = r.Notes(ctx, merged)
	for _, n := range append(plain, notes...) {
		subject, _, _ := strings.Cut(n.Message, "\n")
		subjects = append(subjects, subject)
	}
	return subjects, err
}

// OtherAuthors returns, as "Name <address>", who besides the person has written the commits
// that tip has and base lacks.
func (r Repo) OtherAuthors(ctx context.Context, base, tip string) (authors []string, err error) {
	me, _ := r.run(ctx, "var", "GIT_AUTHOR_IDENT") // without one, everyone is another
	all, err := r.list(ctx, "log", "-z", "--no-merges", "--no-show-signature", "--format=%an <%ae>", base+".."+tip, "--")
	for _, author := range slices.Backward(all) {
		address := author[strings.LastIndexByte(author, '<'):]
		if address != "<"+ownEmail+">" && !strings.Contains(me, address) && !slices.Contains(authors, author) {
			authors = append(authors, author)
		}
	}
	return authors, err
}

// Wordings returns the ways to put a message of ours on top of tip, the one that suits its
// history first.
func (r Repo) Wordings(ctx context.Context, tip, message string) []string {
	subjects, _ := r.Subjects(ctx, tip) // the commit says what is wrong with it
	return commitmsg.Wordings(message, subjects)
}
