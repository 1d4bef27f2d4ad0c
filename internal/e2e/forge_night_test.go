//go:build linux

package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
)

var (
	nightIssues = flag.Int("issues", 3, "how many issues the night at a forge has")
	nightKills  = flag.Int("kills", 6, "how many processes are killed in it")
	nightSeed   = flag.Uint64("kill-seed", 1, "which those are")
)

// forgeWorker is an agent CLI. It writes each say-WORD of its mail into the file that its
// task names. It reads all of its mail each time, since it may have been killed.
const forgeWorker = `set -e
me=$OVERSTORY_AGENT_NAME
part=$(overstory task show "$OVERSTORY_TASK_ID" | grep -o 'part-[0-9]*' | head -1)
overstory mail check >/dev/null
mail=$(overstory mail list --to "$me" --json)
git reset -q --hard
for branch in $(echo "$mail" | grep -o 'First merge [a-z0-9/-]*' | cut -d' ' -f3); do git merge -q -X theirs --no-edit "$branch"; done
words=$({ echo "$part"; cat "$part" 2>/dev/null || :; echo "$mail" | grep -o 'say-[a-z]*' || :; } | sort -u)
echo "$words" > "$part"
case $part in *2) grep -qx "$part" list || echo "$part" >> list;; esac
git add -A
git diff --cached --quiet || git commit -qm "Write $part"
overstory task close "$OVERSTORY_TASK_ID" --reason "It says $(echo $words)."
`

// TestANightAtAForge has issues become merged pull requests on a real Gitea's protected main,
// while checks fail, people review and push, the forge goes down and processes are killed.
func TestANightAtAForge(t *testing.T) {
	t.Parallel()
	c := &chaos{world: newWorld(t), random: rand.New(rand.NewPCG(*nightSeed, 0)), diary: t.TempDir()}
	n := &forgeNight{chaos: c, tested: map[string]bool{}, theirs: map[string]bool{}, pulls: map[int]*nightPull{}}
	defer func() {
		if t.Failed() {
			t.Log(c.transcript)
		}
	}()
	began := time.Now()
	n.prepare()
	n.play()
	n.check()
	kinds := map[string]int{}
	for _, kind := range c.killed {
		kinds[kind]++
	}
	t.Logf("%d pull requests merged in %s: %d heads, %d red checks, %d comments, %d pushes of a colleague, down for %s, %d starts of run, %d kills: %v",
		len(n.pulls), time.Since(began).Round(time.Second), n.heads, n.red, n.comments, len(n.theirs), n.down.Round(time.Second), n.starts, len(c.killed), kinds)
}

type forgeNight struct {
	*chaos
	gitea     *forgekit.GiteaProject
	colleague testkit.Repo
	first     string // main at the start

	pulls  map[int]*nightPull
	tested map[string]bool // the trees that have passed the forge's check
	theirs map[string]bool // the colleague's commits

	heads, red, comments, approvals, starts int
	down                                    time.Duration
}

// nightPull is what the people remember of a pull request.
type nightPull struct {
	part             int
	heads            []string
	reviewed, pushed bool
	good, approved   bool // by the reviewer, who says so later
}

// What happens to the pull request of each part. Those that end in 2 conflict with each other.
func (p *nightPull) file() string       { return fmt.Sprint("part-", p.part) }
func (p *nightPull) failsAtFirst() bool { return p.part%4 == 1 }
func (p *nightPull) isReviewed() bool   { return p.part%3 == 2 }
func (p *nightPull) isPushedTo() bool   { return p.part%5 == 2 || p.part%5 == 3 }

func (n *forgeNight) prepare() {
	diary := n.At(n.diary)
	diary.Write("worker", forgeWorker)
	n.Write("list", "start\n")
	n.first = n.Commit("Start a list")
	// By default, each merge would have Gitea look for conflicts in all the open requests at once.
	n.gitea = forgekit.Gitea(n.T, n.Repo, "[repository.pull-request]", "DELAY_CHECK_FOR_INACTIVE_DAYS = 0")
	n.gitea.Protect(forge.Protection{Approvals: 1, Checks: []string{"ci"}, UpToDate: true})
	n.colleague, n.Env = n.gitea.Clone(), n.Env.With(n.gitea.Env()...)
	for part := 1; part <= *nightIssues; part++ {
		n.gitea.OpenIssue(forgekit.Reviewer, fmt.Sprint("Write part-", part), "Nothing else is needed.", "night")
	}
	n.Run("init", "--gate", fmt.Sprintf(`test -z "$GITEA_TOKEN" && ! grep -q '^[<=>]' list && git rev-parse 'HEAD^{tree}' >> '%s/gated'`, n.diary))
	n.Write(".overstory/config.local.yaml", fmt.Sprintf(
		"forge: {merge: auto, poll: 2s}\nruntime:\n  default: script\n  script: {command: [sh, %q, \"{prompt}\"]}\n", filepath.Join(n.diary, "worker")))
	n.Run("plan", "import", "--label", "night", "--out", "plan.md")
}

// play runs the plan, and again whenever that ends unfinished. The kills are spread over the
// work: so many are due for each request that is opened, and for each that is merged.
func (n *forgeNight) play() {
	var ended chan outcome
	kinds := []string{"loop", "loop", "git", "git and parent", "git and parent", "pane", "task", "tmux"}
	for last, lastMove := 0, time.Now(); ; {
		if ended == nil {
			n.starts++
			ended = make(chan outcome, 1)
			go func(r running) { ended <- r.Finish() }(n.Start("run", "plan.md", "--via", "prs"))
		}
		select {
		case o := <-ended:
			n.transcript += fmt.Sprintf("$ overstory run\n%s(status %d)\n", o, o.Status)
			if ended = nil; o.Status == 0 {
				return
			}
		case <-time.After(time.Duration(n.random.Int64N(int64(2 * time.Second)))):
		}
		open := n.actAsPeople()
		merged := len(n.pulls) - open
		if len(n.killed)*(2**nightIssues-1) < *nightKills*min(len(n.pulls)+merged+1, 2**nightIssues-1) {
			n.kill(kinds[n.random.IntN(len(kinds))], 300*time.Millisecond)
		}
		if merged >= *nightIssues/3 && n.down == 0 {
			n.down = 2*time.Second + time.Duration(*nightIssues)*time.Second/2
			n.gitea.Stop()
			time.Sleep(n.down) // it is the length of the outage, and no wait for anything
			n.gitea.Start()
			n.gitea.AllowOnly("squash")
		}
		if moves := n.heads + merged; moves != last {
			last, lastMove = moves, time.Now()
			n.T.Logf("%s: %d opened, %d merged, %d kills", lastMove.Format(time.TimeOnly), len(n.pulls), merged, len(n.killed))
		} else if time.Since(lastMove) > 5*time.Minute {
			n.T.Fatal("nothing moves")
		}
	}
}

// actAsPeople plays the CI, the reviewer and the colleague once, and returns how many
// requests are open.
func (n *forgeNight) actAsPeople() int {
	var open []struct {
		Number int
		Title  string
		Head   struct{ Ref, SHA string }
	}
	n.gitea.Call(forgekit.Colleague, "GET /repos/team/app/pulls?state=open&limit=50", nil, &open)
	for _, seen := range open {
		if n.pulls[seen.Number] == nil {
			part, err := strconv.Atoi(regexp.MustCompile(`part-(\d+)`).FindStringSubmatch(seen.Title)[1])
			testkit.Must(n.T, err)
			n.pulls[seen.Number] = &nightPull{part: part}
		}
		p, head := n.pulls[seen.Number], seen.Head.SHA
		if slices.Contains(p.heads, head) {
			continue
		}
		p.heads, n.heads = append(p.heads, head), n.heads+1
		n.colleague.Git("fetch", "-q", "origin", seen.Head.Ref)
		says := n.colleague.Git("show", head+":"+p.file())
		if p.isReviewed() && !p.reviewed {
			p.reviewed, n.comments = true, n.comments+3
			n.gitea.Comment(forgekit.Stranger, seen.Number, "Have it say-rubbish")
			n.gitea.Review(forgekit.Reviewer, seen.Number, forge.ChangesRequested, "Have it say-review", forgekit.Line{File: p.file(), Line: 1, Body: "Have it say-line"})
			n.gitea.Comment(forgekit.Colleague, seen.Number, "Have it say-talk")
		}
		if p.failsAtFirst() && !strings.Contains(says, "say-green") {
			n.red++
			n.gitea.Report(head, "ci", forge.Failed, "It does not say-green")
		} else {
			n.tested[n.colleague.Git("rev-parse", head+"^{tree}")] = true
			n.gitea.Report(head, "ci", forge.Passed, "")
		}
		if p.isPushedTo() && !p.pushed && !n.pushTo(p, seen.Head.Ref, head) {
			continue // there is a newer head
		}
		p.good = p.good || !p.isReviewed() || strings.Contains(says, "say-talk") // which was said last
	}
	for _, seen := range open {
		n.approve(seen.Number)
	}
	return len(open)
}

// approve approves a request that is good. The last waits until every kill has been made.
func (n *forgeNight) approve(number int) {
	if p := n.pulls[number]; p.good && !p.approved && (n.approvals < *nightIssues-1 || len(n.killed) == *nightKills) {
		p.approved, n.approvals = true, n.approvals+1
		n.gitea.Review(forgekit.Reviewer, number, forge.Approved, "Good, do not say-more")
	}
}

func (n *forgeNight) pushTo(p *nightPull, branch, head string) bool {
	n.colleague.Git("checkout", "-q", "--detach", head)
	n.colleague.Write("colleague-"+p.file(), "mine\n")
	commit := n.colleague.Commit("Add to " + p.file())
	_, err := proc.Cmd{Args: []string{"git", "push", "-q", "origin", commit + ":refs/heads/" + branch}, Dir: n.colleague.Dir}.Output(n.T.Context())
	if p.pushed = err == nil; p.pushed {
		n.theirs[commit] = true
	}
	return p.pushed
}

func (n *forgeNight) check() {
	t, client := n.T, n.gitea.Client()
	n.colleague.Git("fetch", "-q", "origin")
	n.colleague.Git("checkout", "-q", "--detach", "origin/main")
	equal(t, len(n.gitea.Numbers()), *nightIssues)
	equal(t, strings.Count(n.Read("plan.md"), "[x]"), *nightIssues)
	equal(t, len(n.pulls), *nightIssues)
	equal(t, len(n.killed), *nightKills)
	if squashed := n.colleague.Git("rev-list", "--first-parent", "--no-merges", n.first+"..origin/main"); squashed == "" || n.down == 0 {
		t.Errorf("the forge was down for %s, and has squashed %q", n.down, squashed)
	}

	gated := n.At(n.diary).Read("gated")
	trees := strings.Fields(n.colleague.Git("log", "--first-parent", "--format=%T", n.first+"..origin/main"))
	equal(t, len(trees), *nightIssues)
	for _, tree := range trees {
		if !strings.Contains(gated, tree) || !n.tested[tree] {
			t.Errorf("main has had the tree %s: gated %t, checked by the forge %t", tree, strings.Contains(gated, tree), n.tested[tree])
		}
	}

	letters := n.Letters("--limit", "10000")
	for number, p := range n.pulls {
		pull, err := forge.PullOf(t.Context(), client, number)
		testkit.Must(t, err)
		equal(t, pull.State, forge.Merged)
		issue, err := client.Issue(t.Context(), p.part)
		testkit.Must(t, err)
		equal(t, issue.Open, false)
		for _, head := range p.heads {
			if !n.theirs[head] && !strings.Contains(gated, n.colleague.Git("rev-parse", head+"^{tree}")) {
				t.Errorf("#%d was pushed to %s, which the gate has not passed", number, head)
			}
			n.colleague.Git("merge-base", "--is-ancestor", head, pull.Head) // nothing was pushed over
		}
		n.checkAnswers(client, number, p)
		n.checkLetters(letters, number, p)
		if p.isPushedTo() {
			equal(t, n.colleague.Read("colleague-"+p.file()), "mine\n")
		}
		equal(t, slices.Contains(strings.Fields(n.colleague.Read("list")), p.file()), p.part%10 == 2)
	}
	mail := fmt.Sprint(letters)
	equal(t, strings.Contains(mail, "say-rubbish") || strings.Contains(mail, "say-more") || strings.Contains(mail, n.Env.Get("GITEA_TOKEN")), false)
	n.awaitNoProcess()
	equal(t, n.Git("branch", "--list", "overstory*"), "")
}

// checkLetters sees that a request's agent was told once of each comment and of its red check.
// If kills have parked its task meanwhile, the agent that took over is told once too.
func (n *forgeNight) checkLetters(letters []letter, number int, p *nightPull) {
	told := map[string]string{}
	for _, l := range letters {
		if strings.HasPrefix(l.Subject, fmt.Sprintf("Pull request #%d:", number)) {
			told[l.To] += l.Body
		}
	}
	for words, said := range map[string]bool{
		"It does not say-green": p.failsAtFirst(), "Have it say-review": p.isReviewed(), "Have it say-line": p.isReviewed(), "Have it say-talk": p.isReviewed(),
	} {
		most := 0
		for _, bodies := range told {
			most = max(most, strings.Count(bodies, words))
		}
		if most > 1 || said != (most == 1) {
			n.T.Errorf("an agent of #%d was told %q %d times", number, words, most)
		}
	}
}

// checkAnswers sees that what was asked for is on main, and that each comment has one answer.
func (n *forgeNight) checkAnswers(client forge.Forge, number int, p *nightPull) {
	want, asked := []string{p.file()}, 0
	if p.failsAtFirst() {
		want = append(want, "say-green")
	}
	if p.isReviewed() {
		want, asked = append(want, "say-line", "say-review", "say-talk"), 3
	}
	equal(n.T, n.colleague.Read(p.file()), strings.Join(want, "\n")+"\n")
	comments, err := client.Comments(n.T.Context(), number)
	testkit.Must(n.T, err)
	answers := slices.DeleteFunc(comments, func(c forge.Comment) bool { return c.Key == "" })
	if len(answers) != asked {
		n.T.Errorf("#%d has %d answers to %d comments: %+v", number, len(answers), asked, answers)
	}
}
