package merge_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

type tierFunc func(context.Context, merge.Conflict) error

// resolver declines the tiers that it has no function for.
type resolver struct{ resolve, redo tierFunc }

func (r resolver) Resolve(ctx context.Context, c merge.Conflict) error { return r.resolve(ctx, c) }
func (r resolver) Redo(ctx context.Context, c merge.Conflict) error    { return r.redo(ctx, c) }

func (r resolver) Offers(_ context.Context, _ merge.Entry, tier merge.Tier) bool {
	return tier == merge.TierAI && r.resolve != nil || tier == merge.TierReimagine && r.redo != nil
}

func writes(changes files) tierFunc {
	return func(_ context.Context, c merge.Conflict) (err error) {
		for name, content := range changes {
			err = errors.Join(err, os.WriteFile(filepath.Join(c.Dir, name), []byte(content), 0o644))
		}
		return err
	}
}

func runs(script string) tierFunc {
	return func(ctx context.Context, c merge.Conflict) error { return proc.Shell(c.Dir, script).Run(ctx) }
}

func then(first, second tierFunc) tierFunc {
	return func(ctx context.Context, c merge.Conflict) error { return errors.Join(first(ctx, c), second(ctx, c)) }
}

func keptRef(t *testing.T, problem string) string {
	t.Helper()
	ref := regexp.MustCompile(`refs/overstory/[\w/-]+`).FindString(problem)
	if ref == "" {
		t.Fatalf("no ref is named in %q", problem)
	}
	return ref
}

func menu(dish string) string { return "Monday soup\nTuesday " + dish + "\nWednesday pie\n" }

// collide queues two branches that change one line of a menu.
func collide(t *testing.T, opts merge.Options) *project {
	opts.AutoResolve = true
	p := newProject(t, opts, files{"menu": menu("rice"), "other": "other\n"})
	a, b := p.branch("a", files{"menu": menu("fish")}), p.branch("b", files{"menu": menu("chips")})
	a.Description, b.Scope = "Serve fish.", []string{"menu"}
	p.enqueue(a, b)
	return p
}

func TestGoodResolutionsLand(t *testing.T) {
	good := writes(files{"menu": menu("fish and chips")})
	commits := then(good, runs("git commit -qam Resolved"))
	for name, c := range map[string]struct {
		resolver
		tier merge.Tier
	}{
		"resolved":               {resolver{resolve: good}, merge.TierAI},
		"resolved and committed": {resolver{resolve: commits}, merge.TierAI},
		"redone":                 {resolver{redo: good}, merge.TierReimagine},
		"redone after a bad try": {resolver{
			resolve: writes(files{"menu": "", "litter": "x"}), redo: commits,
		}, merge.TierReimagine},
	} {
		t.Run(name, func(t *testing.T) {
			p := collide(t, merge.Options{Resolver: c.resolver})
			equal(t, "tier", p.land(merge.Landed, merge.Landed)[1].Tier, c.tier)
			equal(t, "menu", p.Read("menu"), menu("fish and chips"))
			equal(t, "history", p.subjects(), "Do b, Do a, Start, First commit")
			equal(t, "second parent", p.Git("rev-parse", "main^2"), p.Git("rev-parse", "b"))
			equal(t, "files", p.Git("ls-files"), "README.md\nmenu\nother")
			equal(t, "gate runs", p.gateRuns(), 2)
		})
	}
}

func TestBadResolutionsLandNothingAndLoseNothing(t *testing.T) {
	good := writes(files{"menu": menu("fish and chips")})
	hang := func(ctx context.Context, _ merge.Conflict) error { <-ctx.Done(); return nil }
	fails := func(context.Context, merge.Conflict) error { return errors.New("429 rate limited") }
	cases := map[string]struct {
		work      tierFunc
		why       string
		onlyTier3 bool
		noWork    bool
	}{
		"prose":          {work: writes(files{"menu": "I merged the fish and the chips for you.\n"}), why: "lost most"},
		"empty file":     {work: writes(files{"menu": ""}), why: "left empty"},
		"deleted file":   {work: runs("rm menu"), why: "was deleted"},
		"markers":        {work: writes(files{"menu": menu("\n<<<<<<< ours\nfish\n=======\nchips\n>>>>>>> theirs")}), why: "markers"},
		"other files":    {work: then(good, writes(files{"other": "mine now\n"})), why: "other"},
		"red":            {work: writes(files{"menu": menu("fish and chips and a bug")}), why: "exited with 1"},
		"error":          {work: then(good, fails), why: "429"},
		"hang":           {work: then(good, hang), why: "did not finish"},
		"nothing":        {work: runs("true"), why: "rejected", noWork: true},
		"takes ours":     {work: runs("git checkout --ours menu"), why: "drops the branch's change", onlyTier3: true},
		"takes theirs":   {work: runs("git checkout b -- menu"), why: "drops the target's change"},
		"prose in place": {work: writes(files{"menu": menu("You have hit your limit.")}), why: "drops"},
	}
	for name, c := range cases {
		for tier, r := range map[merge.Tier]resolver{merge.TierAI: {resolve: c.work}, merge.TierReimagine: {redo: c.work}} {
			if c.onlyTier3 && tier != merge.TierAI {
				continue
			}
			t.Run(name+"/"+string(tier), func(t *testing.T) {
				opts := merge.Options{Resolver: r}
				if name == "hang" {
					opts.ResolveTimeout, opts.RedoTimeout = time.Millisecond, time.Millisecond
				}
				p := collide(t, opts)
				result := p.land(merge.Landed, merge.Conflicted)[1]
				mentions(t, result.Problem, string(tier), c.why)
				equal(t, "conflicts", strings.Join(result.Conflicts, " "), "menu")
				equal(t, "menu", p.Read("menu"), menu("fish"))
				equal(t, "the branch", p.Git("rev-parse", "b"), result.Head)
				if !c.noWork {
					p.Git("rev-parse", "--verify", keptRef(t, result.Problem))
				}
			})
		}
	}
}

func TestWhatAResolverIsTold(t *testing.T) {
	var told merge.Conflict
	var during, afresh []byte
	p := collide(t, merge.Options{Resolver: resolver{
		resolve: func(_ context.Context, c merge.Conflict) error {
			told = c
			during, _ = os.ReadFile(filepath.Join(c.Dir, "menu"))
			return errors.New("no")
		},
		redo: func(_ context.Context, c merge.Conflict) error {
			afresh, _ = os.ReadFile(filepath.Join(c.Dir, "menu"))
			return errors.New("no")
		},
	}})
	equal(t, "problem", p.land(merge.Landed, merge.Conflicted)[1].Problem,
		"b conflicts with main in menu; ai-resolve was rejected: no; reimagine was rejected: no")
	mentions(t, string(during), "<<<<<<<", "fish", "rice", "chips")
	equal(t, "the menu to redo", string(afresh), menu("fish"))
	mentions(t, told.Diff, "-Tuesday rice", "+Tuesday chips")
	equal(t, "tip and base", told.Tip+" "+told.Base, p.tip()+" "+p.Git("rev-parse", "b^"))
	if len(told.Landed) != 1 || told.Landed[0].Description != "Serve fish." {
		t.Errorf("it collided with %+v", told.Landed)
	}
}

func TestEditAgainstADeletionNeedsADecision(t *testing.T) {
	for script, want := range map[string]merge.Outcome{"true": merge.Conflicted, "git add menu": merge.Landed} {
		t.Run(script, func(t *testing.T) {
			p := newProject(t, merge.Options{AutoResolve: true, Resolver: resolver{resolve: runs(script)}}, files{"menu": menu("rice")})
			p.enqueue(p.branch("a", files{"menu": gone}), p.branch("b", files{"menu": menu("chips")}))
			p.land(merge.Landed, want)
		})
	}
}

func TestQueueKeepsLandingWhileAResolverWorks(t *testing.T) {
	started, release := make(chan struct{}), make(chan struct{})
	p := collide(t, merge.Options{Resolver: resolver{resolve: then(func(ctx context.Context, _ merge.Conflict) error {
		close(started)
		select {
		case <-release:
		case <-ctx.Done():
		}
		return nil
	}, writes(files{"menu": menu("fish and chips")}))}})
	done := make(chan error)
	go func() {
		_, err := p.Land(t.Context(), func(e merge.Entry) bool { return e.Branch != "d" })
		done <- err
	}()
	<-started
	p.enqueue(p.branch("c", files{"c": "c"}))
	testkit.Eventually(t, "c has landed in the same call", func() bool { return strings.Contains(p.calls(), "landed c") })
	p.enqueue(p.branch("d", files{"d": "d"}))
	p.land(merge.Blocked, merge.Landed)

	close(release)
	testkit.Must(t, <-done)
	equal(t, "history", p.subjects(), "Do b, Do d, Do c, Do a, Start, First commit")
}

func TestWithdrawingStopsTheResolver(t *testing.T) {
	var p *project
	p = collide(t, merge.Options{Resolver: resolver{resolve: func(ctx context.Context, c merge.Conflict) error {
		err := p.Withdraw(ctx, c.Branch)
		<-ctx.Done()
		return err
	}}})
	p.land(merge.Landed)
}

func TestConflictsInOneFileTakeTurns(t *testing.T) {
	calls := 0
	p := newProject(t, merge.Options{Resolver: resolver{redo: func(ctx context.Context, c merge.Conflict) error {
		calls++
		return runs("echo "+c.Branch+" >> list")(ctx, c)
	}}}, files{"list": "top\n"})
	for _, name := range []string{"a", "b", "c", "d"} {
		p.enqueue(p.branch(name, files{"list": "top\n" + name + "\n"}))
	}
	p.land(merge.Landed, merge.Landed, merge.Landed, merge.Landed)
	equal(t, "list", p.Read("list"), "top\na\nb\nc\nd\n")
	equal(t, "calls", calls, 3)
}
