package merge_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	if dir, child := strings.CutPrefix(os.Args[len(os.Args)-1], "land-in="); child {
		os.Exit(landAsChild(dir, os.Args[1]))
	}
	if address, child := strings.CutPrefix(os.Args[len(os.Args)-1], "listen-on="); child {
		os.Exit(listenAsChild(address))
	}
	os.Exit(m.Run())
}

// files are changes to a tree, by path. The content gone deletes a file.
type files map[string]string

const gone = "\x00gone"

// project is a repository with a queue, whose gate fails if a file says "bug".
type project struct {
	testkit.Repo
	*merge.Queue
	ledger *ledger
	side   testkit.Repo // a second checkout, in which branches are made
	gate   []string
	runs   string // a file that gets a line for each run of the gate
}

const noBugs = `! git grep -n bug`

func newProject(t *testing.T, opts merge.Options, start files) *project {
	t.Helper()
	t.Parallel()
	p := &project{Repo: testkit.NewRepo(t)}
	outside := filepath.Dir(p.Dir)
	p.side, p.runs = p.At(filepath.Join(outside, "side")), filepath.Join(outside, "runs")
	p.gate = []string{"echo >> " + proc.Quote(p.runs), noBugs}
	if start != nil {
		commit(p.Repo, "Start", start)
	}
	p.Git("worktree", "add", "-q", "--detach", p.side.Dir)

	var err error
	p.ledger, err = openLedger(t.Context(), p.Dir)
	testkit.Must(t, err)
	opts.Ledger = p.ledger
	p.Queue, err = merge.Open(t.Context(), p.Dir, opts)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, errors.Join(p.Close(), p.ledger.db.Close())) })
	return p
}

func commit(r testkit.Repo, message string, changes files) string {
	r.T.Helper()
	for name, content := range changes {
		if content == gone {
			r.Git("rm", "-q", name)
		} else {
			r.Write(name, content)
			r.Git("--literal-pathspecs", "add", "-f", name)
		}
	}
	r.Git("commit", "-q", "--no-verify", "--no-gpg-sign", "-m", message)
	return r.Git("rev-parse", "HEAD")
}

// branch makes a branch from main, and returns an entry for it.
func (p *project) branch(name string, changes files) merge.Entry {
	p.T.Helper()
	p.side.Git("checkout", "-q", "--detach", "main")
	head := commit(p.side, "feat: "+name, changes)
	p.Git("branch", "-f", name, head)
	return merge.Entry{Branch: name, Head: head, Target: "main", Task: "task-" + name, Agent: "agent-" + name, Title: "Do " + name, Gate: p.gate}
}

func (p *project) enqueue(entries ...merge.Entry) {
	p.T.Helper()
	for _, e := range entries {
		_, err := p.Enqueue(p.T.Context(), e)
		testkit.Must(p.T, err)
	}
}

// land lands all that is pending, and checks the outcomes in queue order.
func (p *project) land(want ...merge.Outcome) []merge.Result {
	p.T.Helper()
	results, err := p.Land(p.T.Context(), nil)
	testkit.Must(p.T, err)
	if !slices.EqualFunc(results, want, func(r merge.Result, o merge.Outcome) bool { return r.Outcome == o }) {
		for _, r := range results {
			p.T.Logf("%s: %s %s\n%s", r.Branch, r.Outcome, r.Problem, r.Output)
		}
		p.T.Fatalf("want outcomes %v", want)
	}
	return results
}

func (p *project) tip() string { return p.Git("rev-parse", "main") }

func (p *project) gateRuns() int {
	data, _ := os.ReadFile(p.runs)
	return len(data)
}

// subjects returns the first-parent history of main, newest first.
func (p *project) subjects() string {
	return strings.ReplaceAll(p.Git("log", "--first-parent", "--format=%s", "main"), "\n", ", ")
}

func (p *project) hook(name, script string) {
	p.T.Helper()
	testkit.Must(p.T, os.MkdirAll(filepath.Join(p.Dir, ".git", "hooks"), 0o755))
	// Written by another process: a file that we hold open for writing while
	// another test forks could not be executed.
	testkit.Must(p.T, proc.Shell(p.Dir, fmt.Sprintf("printf '#!/bin/sh\\n%%s\\n' %s > .git/hooks/%s && chmod +x .git/hooks/%[2]s", proc.Quote(script), name)).Run(p.T.Context()))
}

// neverFailed checks that every commit that main ever pointed at passes a gate.
func (p *project) neverFailed(gate string) {
	p.T.Helper()
	for sha := range strings.FieldsSeq(p.Git("log", "-g", "--format=%H", "main")) {
		p.side.Git("checkout", "-q", "--detach", sha)
		if err := proc.Shell(p.side.Dir, gate).Run(p.T.Context()); err != nil {
			p.T.Errorf("main once pointed at %s, which fails the gate", sha)
		}
	}
}

// ledger writes down its calls in the queue's own database, as the board does.
type ledger struct {
	db *sqlite.DB
	on func(call string) error // may fail a call, after it is written down
}

func openLedger(ctx context.Context, dir string) (*ledger, error) {
	project, err := layout.Find(dir)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(project.State, 0o700); err != nil {
		return nil, err
	}
	db, err := sqlite.Open(ctx, project.BoardDB(), sqlite.Schema{Owner: "test", Steps: []string{`CREATE TABLE calls (call TEXT)`}})
	return &ledger{db: db}, err
}

func (l *ledger) note(ctx context.Context, call string) error {
	if _, err := l.db.Exec(ctx, `INSERT INTO calls VALUES (?)`, call); err != nil || l.on == nil {
		return err
	}
	return l.on(call)
}

func (l *ledger) Landing(ctx context.Context, e merge.Entry) error {
	return l.note(ctx, "landing "+e.Branch)
}

func (l *ledger) NotLanded(ctx context.Context, e merge.Entry) error {
	return l.note(ctx, "not "+e.Branch)
}

func (l *ledger) Settled(ctx context.Context, r merge.Result) error {
	return l.note(ctx, string(r.Outcome)+" "+r.Branch)
}

// calls returns the calls of the ledger that were committed.
func (p *project) calls() string {
	p.T.Helper()
	calls, err := sqlite.All(p.T.Context(), p.ledger.db, sqlite.Value[string], `SELECT call FROM calls ORDER BY rowid`)
	testkit.Must(p.T, err)
	return strings.Join(calls, ", ")
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q does not mention %q", text, part)
		}
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
