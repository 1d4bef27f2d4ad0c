package merge

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// tipsSchema holds the commits that each target is known to have had: its tip at the last
// Trace, and the landings since.
var tipsSchema = sqlite.Schema{Owner: "merge tips", Steps: []string{`
CREATE TABLE merge_tips (target TEXT NOT NULL, tip TEXT NOT NULL, PRIMARY KEY (target, tip));
INSERT OR IGNORE INTO merge_tips SELECT result ->> '$.entry.target', result ->> '$.entry.commit' FROM merge_queue WHERE status = 'merged';`,
}}

func (q *Queue) rememberTip(ctx context.Context, target, commit string) error {
	_, err := q.db.Exec(ctx, `INSERT OR IGNORE INTO merge_tips VALUES (?, ?)`, target, commit)
	return err
}

// Trace follows landed entries through what has been done to their targets since it last
// looked: a rebase, an amend, a squash, a reset or a revert. It calls record, in its write
// transaction, with each entry whose Commit or Dropped has changed, and the commit that it
// had. While no target has moved it starts no process.
func (q *Queue) Trace(ctx context.Context, record func(ctx context.Context, was string, e Entry) error) error {
	known := map[string][]string{}
	_, err := sqlite.All(ctx, q.db, func(row sqlite.Row) (target string, err error) {
		var tip string
		err = row.Scan(&target, &tip)
		known[target] = append(known[target], tip)
		return target, err
	}, `SELECT target, tip FROM merge_tips ORDER BY rowid`)
	if err != nil {
		return err
	}
	for target, tips := range known {
		if err := q.traceTarget(ctx, target, tips, record); err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) traceTarget(ctx context.Context, target string, known []string, record func(context.Context, string, Entry) error) error {
	tip, exists, err := fault.Found(q.tip(ctx, target))
	if err != nil || slices.Equal(known, []string{tip}) {
		return err
	}
	var changed []traced
	if exists { // a branch that is deleted may well have been merged
		if changed, err = q.traceMove(ctx, target, known, tip); err != nil {
			return err
		}
	}
	return ignoreStale(q.db.Write(ctx, func(ctx context.Context) error {
		forgotten, err := q.db.Exec(ctx, `DELETE FROM merge_tips WHERE target = ? AND tip IN (SELECT value FROM json_each(?))`, target, sqlite.JSON(known))
		if err != nil || !exists {
			return err
		}
		if int(forgotten) != len(known) {
			return errStale // another process has looked meanwhile
		}
		for _, t := range changed {
			if _, err := q.db.Exec(ctx, `UPDATE merge_queue SET result = ?, work = ? WHERE id = ?`, sqlite.JSON(t.Result), sqlite.JSON(t.work), t.ID); err != nil {
				return err
			}
			if err := record(ctx, t.was, t.Entry); err != nil {
				return err
			}
		}
		return q.rememberTip(ctx, target, tip)
	}))
}

// traced is a landing as it stands now, and the commit that it had.
type traced struct {
	Result
	was string
}

// rewrite is how a target has changed.
type rewrite struct {
	*Queue
	from, tip string
	gained    []git.Note          // newest first
	files     map[string][]string // that each of those changes, as far as they have been asked for
}

// searched is how many of the commits that a target has gained are searched for landings.
// A rebase puts them on top.
const searched = 2000

// traceMove returns the landings that a target's move from known to tip has affected.
func (q *Queue) traceMove(ctx context.Context, target string, known []string, tip string) (changed []traced, err error) {
	lost, err := q.repo.Span(ctx, known, []string{tip})
	if err != nil {
		return nil, err
	}
	r := &rewrite{Queue: q, from: known[len(known)-1], tip: tip, files: map[string][]string{}}
	if !slices.Contains(known, tip) {
		gained, err := q.repo.Span(ctx, []string{tip}, known)
		if err != nil {
			return nil, err
		}
		if r.gained, err = q.repo.Notes(ctx, gained.Commits[:min(len(gained.Commits), searched)]); err != nil {
			return nil, err
		}
	}
	if len(lost.Commits)+len(r.gained) == 0 {
		return nil, nil
	}
	landings, err := q.results(ctx, `status = 'merged' AND result ->> '$.entry.target' = ?
		AND (result ->> '$.entry.dropped' OR result ->> '$.entry.commit' IN (SELECT value FROM json_each(?)))`,
		target, sqlite.JSON(slices.Concat(lost.Commits, r.reverted())))
	if err != nil {
		return nil, err
	}
	for _, landing := range landings {
		now, err := r.follow(ctx, landing.Entry, slices.Contains(lost.Commits, landing.Commit))
		if err != nil {
			return nil, err
		}
		if was := landing.Commit; now.Commit != was || now.Dropped != landing.Dropped {
			landing.Entry = now
			changed = append(changed, traced{landing, was})
		}
	}
	return changed, nil
}

// reverted returns the commits that the gained ones say they revert.
func (r *rewrite) reverted() (commits []string) {
	for _, note := range r.gained {
		for _, rest := range strings.Split(note.Message, "This reverts commit ")[1:] {
			commits = append(commits, rest[:min(len(rest), len(r.tip))])
		}
	}
	return commits
}

// follow returns a landed entry as it stands on the new tip. lost says that the target no
// longer has its commit.
func (r *rewrite) follow(ctx context.Context, e Entry, lost bool) (_ Entry, err error) {
	commit := e.Commit
	if lost || e.Dropped {
		if commit, err = r.find(ctx, &e); err != nil {
			return e, err
		}
	}
	if commit != "" && (e.Dropped || slices.Contains(r.reverted(), e.Commit)) { // its commit may be there, and undone
		if _, lacks, err := r.compare(ctx, e, r.tip); err != nil {
			return e, err
		} else if lacks {
			commit = ""
		}
	}
	if commit == "" && !e.Dropped {
		e.work.LastOn = r.from
	}
	e.Commit, e.Dropped = cmp.Or(commit, e.Commit), commit == ""
	return e, nil
}

// find returns the newest gained commit that has e's work, or "". If that is not simply e's
// commit under a new id, it notes in e where its change can still be read.
func (r *rewrite) find(ctx context.Context, e *Entry) (string, error) {
	if len(r.gained) == 0 {
		return "", nil
	}
	commit, err := r.findByNotes(ctx, *e)
	if err == nil && commit == "" {
		commit, err = r.findByContent(ctx, *e)
	}
	if err != nil || commit == "" || commit == e.Commit {
		return commit, err
	}
	before, err := r.repo.Notes(ctx, []string{e.Commit, commit})
	if err != nil {
		return "", err
	}
	sameFiles := slices.Equal(r.filesOf(ctx, e.Commit), r.filesOf(ctx, commit))
	if !sameFiles || before[0].Message != before[len(before)-1].Message {
		e.work.Change = e.change()
	}
	return commit, nil
}

// change returns the commit that differs from its parent by e's landing and nothing else.
func (e Entry) change() string { return cmp.Or(e.work.Change, e.Commit) }

// findByNotes looks for the author, time and message or trailers of e's commit or, since a
// rebase leaves merges out, of the commits that it merged.
func (r *rewrite) findByNotes(ctx context.Context, e Entry) (string, error) {
	merged, err := r.repo.Span(ctx, []string{e.change()}, []string{e.change() + "^"})
	if err != nil {
		return "", err
	}
	olds, err := r.repo.Notes(ctx, append(merged.Commits, e.Commit))
	for _, note := range r.gained {
		ofTask := e.Task != "" && hasTrailer(note.Message, "Task", e.Task)
		if slices.ContainsFunc(olds, func(old git.Note) bool {
			return old.Author == note.Author && (ofTask || old.Message == note.Message)
		}) &&
			r.touches(ctx, note.SHA, e) {
			return note.SHA, err
		}
	}
	return "", err
}

// findByContent looks for a commit that has e's change, or has e's files as they were when
// the target last had it.
func (r *rewrite) findByContent(ctx context.Context, e Entry) (string, error) {
	const most = 200
	for _, note := range slices.Backward(r.gained[:min(len(r.gained), most)]) {
		if !r.touches(ctx, note.SHA, e) {
			continue
		}
		if has, _, err := r.compare(ctx, e, note.SHA); err != nil || has {
			return note.SHA, err
		}
		lastOn := r.from
		if e.Dropped {
			lastOn = e.work.LastOn
		}
		then, gone := r.repo.Blobs(ctx, lastOn, e.Files)
		now, err := r.repo.Blobs(ctx, note.SHA, e.Files)
		if err != nil || gone == nil && maps.Equal(then, now) {
			return note.SHA, err
		}
	}
	return "", nil
}

func (r *rewrite) touches(ctx context.Context, commit string, e Entry) bool {
	return slices.ContainsFunc(r.filesOf(ctx, commit), func(file string) bool { return slices.Contains(e.Files, file) })
}

func (r *rewrite) filesOf(ctx context.Context, commit string) []string {
	if _, known := r.files[commit]; !known {
		edits, _ := r.repo.Edits(ctx, commit+"^", commit) // a first commit, or one that is gone, has none to tell
		r.files[commit] = pathsOf(edits)
	}
	return r.files[commit]
}

// compare merges e's change into commit. That has it if this changes nothing, and lacks it
// if this changes something. After a conflict, or once git has pruned the change, neither is known.
func (r *rewrite) compare(ctx context.Context, e Entry, commit string) (has, lacks bool, err error) {
	parent, exists, err := fault.Found(r.repo.Resolve(ctx, e.change()+"^"))
	if !exists {
		return false, false, err
	}
	change, err := r.restore(ctx, parent, e.change(), e.Files)
	if err != nil {
		return false, false, err
	}
	ours, theirs, err := r.sidesOver(ctx, parent, commit, change)
	if err != nil {
		return false, false, err
	}
	merged, err := r.repo.MergeTrees(ctx, ours, theirs)
	if err != nil || len(merged.Clashes) > 0 {
		return false, false, err
	}
	tree, err := r.repo.TreeID(ctx, commit)
	return merged.Tree == tree, merged.Tree != tree, err
}
