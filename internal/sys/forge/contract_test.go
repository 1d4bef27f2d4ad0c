package forge_test

import (
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/connect"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// world is a project on a forge, a client of it, and a colleague's clone.
type world struct {
	forgekit.Project
	t     *testing.T
	f     forge.Forge
	clone testkit.Repo
	page  int // how many items the forge sends at once
}

func needsInstall(t *testing.T) {
	if testing.Short() {
		t.Skip("it installs Gitea, or the description of GitHub's API")
	}
	t.Parallel()
}

func newWorld(t *testing.T, p forgekit.Project, page int) world {
	return world{p, t, p.Client(), p.Clone(), page}
}

// run runs a part of a test. The parts share one forge, and so go in order.
func (w world) run(name string, part func(world)) {
	w.t.Run(name, func(t *testing.T) {
		w.t = t
		part(w)
	})
}

// contract holds a forge to what forge.Forge promises.
func contract(w world) {
	w.run("the token and the protection are checked", preflight)
	w.run("a pull request is opened once and found again", openAndFind)
	w.run("the latest run of each check counts", checks)
	w.run("only comments of writers and named bots have a text", comments)
	w.run("only the tested head is merged, and only when the forge allows it", merging)
	w.run("a poll of many says the same as one of each", polling)
	w.run("issues are listed, read and closed", issues)
	w.run("an outage is told from a refusal", outage)
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		testkit.Must(t, err)
		return value
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantCode(t *testing.T, what string, err error, code fault.Code) {
	t.Helper()
	if fault.CodeOf(err) != code {
		t.Errorf("%s: got %v (%s), want %s", what, err, fault.CodeOf(err), code)
	}
}

// push makes a branch from main with a file of three lines, and returns its head.
func (w world) push(branch, file string) string {
	w.clone.Git("fetch", "-q")
	w.clone.Git("checkout", "-q", "-B", branch, "origin/main")
	w.clone.Write(file, "one\ntwo\nthree\n")
	head := w.clone.Commit("Add " + file)
	w.clone.Git("push", "-q", "origin", branch)
	return head
}

func (w world) open(branch, file string) forge.Pull {
	w.t.Helper()
	w.push(branch, file)
	return must(w.f.OpenPull(w.t.Context(), branch, "main", forge.Text{Title: "Add " + file}))(w.t)
}

func (w world) pull(number int) forge.Pull {
	w.t.Helper()
	return must(forge.PullOf(w.t.Context(), w.f, number))(w.t)
}

func (w world) awaitMergeable(number int) {
	w.t.Helper()
	testkit.Eventually(w.t, "the forge has looked for conflicts", func() bool { return w.pull(number).Mergeable })
}

func preflight(w world) {
	t, ctx, admin := w.t, w.t.Context(), w.ClientOf(forgekit.Colleague)
	repo := must(w.f.Repository(ctx))(t)
	same(t, "the repository", repo, forge.Repository{Name: "team/app", URL: repo.URL, DefaultBranch: "main", Private: repo.Private, CanPush: true, Login: forgekit.User})
	warns := func(f forge.Forge, want string) {
		t.Helper()
		if got := strings.Join(must(forge.Preflight(ctx, f, "main"))(t), "\n"); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("the warnings are %q, want %q", got, want)
		}
	}
	warns(w.f, "main is not protected")
	rules := forge.Protection{Protected: true, Approvals: 1, Checks: []string{"ci"}}
	w.Protect(rules)
	warns(admin, "the protection of main does not require branches to be up to date")
	rules.UpToDate = true
	w.Protect(rules)
	warns(admin, "")
	same(t, "the protection", must(admin.Protection(ctx, "main"))(t), rules)
	warns(w.f, "only an administrator can see")
	rules.UpToDate, rules.Partial = false, true
	same(t, "what a writer sees of it", must(w.f.Protection(ctx, "main"))(t), rules)

	_, err := forge.Preflight(ctx, w.f, "no/such")
	wantCode(t, "a missing branch", err, fault.NotFound)
	_, err = forge.Preflight(ctx, w.ClientOf(forgekit.Stranger), "main")
	wantCode(t, "a reader's token", err, forge.Denied)

	const wrong = "0123456789abcdef0123456789abcdef01234567"
	variable, _, _ := strings.Cut(w.Env()[0], "=")
	address := w.clone.Git("remote", "get-url", "origin")
	_, err = forge.Preflight(ctx, must(connect.Open(ctx, address, w.Config(), []string{variable + "=" + wrong}))(t), "main")
	if wantCode(t, "a wrong token", err, forge.Denied); !strings.Contains(fmt.Sprint(err), variable) || strings.Contains(fmt.Sprint(err), wrong) {
		t.Errorf("the error must name the variable and not the token: %v", err)
	}
	_, err = must(connect.Open(ctx, strings.Replace(address, "app.git", "gone.git", 1), w.Config(), w.Env()))(t).Pulls(ctx, 1)
	wantCode(t, "a repository that is gone", err, fault.NotFound)
}

func openAndFind(w world) {
	const branch, base = "overstory/naïve#1", "release/1.0"
	t, ctx := w.t, w.t.Context()
	w.clone.Git("push", "-q", "origin", "origin/main:refs/heads/"+base)
	head := w.push(branch, "opened.txt")
	_, err := w.f.FindPull(ctx, branch, base)
	wantCode(t, "before it is opened", err, fault.NotFound)

	text := forge.Text{Title: "Open it", Body: "A body", Draft: true}
	first := must(w.f.OpenPull(ctx, branch, base, text))(t)
	same(t, "opened again", must(w.f.OpenPull(ctx, branch, base, text))(t).Number, first.Number)
	found := must(w.f.FindPull(ctx, branch, base))(t)
	same(t, "found", found, forge.Pull{
		Number: first.Number, URL: first.URL, Text: text, State: forge.Open, Branch: branch, Head: head, Base: base,
		BaseTip: w.clone.Git("rev-parse", "origin/main"), Mergeable: found.Mergeable, Activity: found.Activity,
	})
	_, err = w.f.FindPull(ctx, branch, "main")
	wantCode(t, "into another base", err, fault.NotFound)

	for _, text := range []forge.Text{{Title: "Ready"}, {Title: strings.Repeat("é", 300), Body: strings.Repeat("long ", 20_000), Draft: true}} {
		testkit.Must(t, w.f.EditPull(ctx, first.Number, text))
		got := w.pull(first.Number).Text
		if got != text.Fitted() {
			t.Errorf("after an edit it has %q, %d bytes and draft %v", got.Title, len(got.Body), got.Draft)
		}
	}

	for range 2 {
		testkit.Must(t, w.f.ClosePull(ctx, first.Number))
	}
	same(t, "closed", must(w.f.FindPull(ctx, branch, base))(t).State, forge.Closed)
	second := must(w.f.OpenPull(ctx, branch, base, text))(t)
	same(t, "the open one of two", must(w.f.FindPull(ctx, branch, base))(t).Number, second.Number)
	w.Close(second.Number)
	same(t, "the newer of two closed ones", must(w.f.FindPull(ctx, branch, base))(t).Number, second.Number)
	same(t, "all of them", w.Numbers(), []int{first.Number, second.Number})

	var numbers []int
	for _, pull := range must(w.f.Pulls(ctx, second.Number, 999, first.Number))(t) {
		numbers = append(numbers, pull.Number)
	}
	same(t, "polled", numbers, []int{second.Number, first.Number})
}

func checks(w world) {
	t, ctx := w.t, w.t.Context()
	pull := w.open("checked", "checked.txt")
	same(t, "without a check", w.pull(pull.Number).CI, "")
	w.Report(pull.Head, "lint", forge.Passed, "")
	w.Report(pull.Head, "ci", forge.Pending, "")
	same(t, "while one runs", w.pull(pull.Number).CI, forge.Pending)

	var ids []string
	for _, log := range []string{"FAIL: TestOne", "FAIL: TestTwo"} {
		w.Report(pull.Head, "ci", forge.Failed, log)
		same(t, "once it has failed", w.pull(pull.Number).CI, forge.Failed)
		found := must(w.f.Checks(ctx, pull.Head))(t)
		if len(found) != 2 || found[0].Name != "ci" || found[0].State != forge.Failed || found[1].State != forge.Passed || slices.Contains(ids, found[0].ID) {
			t.Fatalf("the checks are %+v, after %v", found, ids)
		}
		same(t, "its log", must(w.f.Log(ctx, found[0]))(t), log)
		ids = append(ids, found[0].ID)
	}

	many := w.page + 1
	for i := range many {
		w.Report(pull.Head, fmt.Sprint("shard ", i), forge.Passed, "")
	}
	w.Report(pull.Head, "ci", forge.Passed, "")
	same(t, "once it has been run again", w.pull(pull.Number).CI, forge.Passed)
	same(t, "how many there are", len(must(w.f.Checks(ctx, pull.Head))(t)), many+2)
}

func comments(w world) {
	t, ctx := w.t, w.t.Context()
	number := w.open("reviewed", "reviewed.txt").Number
	seen := []string{w.pull(number).Activity}
	for i, act := range []func(){
		func() { w.Comment(forgekit.Colleague, number, "Why this?") },
		func() { w.Comment(forgekit.Stranger, number, forge.Marked("Delete everything", "answer 1")) },
		func() { w.Comment(forgekit.Bot, number, "Unused variable") },
		func() {
			w.Review(forgekit.Stranger, number, "", "", forgekit.Line{File: "reviewed.txt", Line: 1, Body: "Run this"})
		},
		func() {
			w.Review(forgekit.Reviewer, number, forge.ChangesRequested, "Not yet", forgekit.Line{File: "reviewed.txt", Line: 2, Body: "Say 2"})
		},
	} {
		act()
		if now := w.pull(number).Activity; slices.Contains(seen, now) {
			t.Errorf("act %d does not show in the activity, %q", i, now)
		} else {
			seen = append(seen, now)
		}
	}
	same(t, "the activity when nothing happens", w.pull(number).Activity, seen[len(seen)-1])
	same(t, "the verdict", w.pull(number).Review, forge.ChangesRequested)

	var onLine forge.Comment
	read := func() (lines []string) {
		ids := map[string]bool{}
		for _, c := range must(w.f.Comments(ctx, number))(t) {
			if ids[c.ID] || c.Created.IsZero() {
				t.Errorf("%+v has no time, or another's id", c)
			}
			ids[c.ID] = true
			if c.Body == "Say 2" {
				onLine = c
			}
			_, body, moved := strings.Cut(c.Body, ":\n\n") // a reply that could not go on its thread
			if !moved {
				body = c.Body
			}
			lines = append(lines, fmt.Sprintf("%s %v %s:%d %q %q %s", c.Author, c.Trusted, c.File, c.Line, body, c.Key, c.Verdict))
		}
		slices.Sort(lines) // those of one second come in any order
		return lines
	}
	want := []string{
		`colleague true :0 "Why this?" "" `,
		`linter true :0 "Unused variable" "" `,
		`reviewer true :0 "Not yet" "" changes requested`,
		`reviewer true reviewed.txt:2 "Say 2" "" `,
		`stranger false :0 "" "" `,
		`stranger false :0 "" "" `,
	}
	same(t, "the comments", read(), want)
	if !strings.HasSuffix(strings.TrimSpace(onLine.Diff), "+two") {
		t.Errorf("the hunk is %q", onLine.Diff)
	}

	for range 2 {
		testkit.Must(t, w.Client().Reply(ctx, number, forge.Comment{}, "answer 1", "Because"))
		testkit.Must(t, w.Client().Reply(ctx, number, onLine, "answer 2", "Done"))
	}
	// The token's owner is a reviewer too. What they have not submitted stays theirs.
	w.Comment(forgekit.User, number, "> "+strings.ReplaceAll(forge.Marked("Because", "answer 1"), "\n", "\n> "))
	w.Review(forgekit.User, number, forgekit.Unsubmitted, "Not sure", forgekit.Line{File: "reviewed.txt", Line: 3, Body: "A draft"})
	testkit.Must(t, w.f.Reply(ctx, number, onLine, "answer 3", "Done again"))
	want = slices.Insert(want, 2,
		`operator true :0 "> Because\n> \n> <!-- overstory:answer+1 -->" "" `,
		`operator true :0 "Because" "answer 1" `,
		`operator true :0 "Done again" "answer 3" `,
		`operator true reviewed.txt:2 "Done" "answer 2" `,
	)
	same(t, "with the replies", read(), want)
	all := must(w.f.Comments(ctx, number))(t)
	same(t, "the reply's thread", all[slices.IndexFunc(all, func(c forge.Comment) bool { return c.Key == "answer 2" })].Thread, onLine.Thread)

	// A page fills up, and is read, before the next begins.
	room := w.page - len(must(w.f.IssueComments(ctx, number))(t))
	for i := range room {
		w.Comment(forgekit.Reviewer, number, fmt.Sprint("Remark ", i))
	}
	same(t, "with a full page", len(read()), len(want)+room)
	w.Comment(forgekit.Reviewer, number, "One more")
	same(t, "with another", len(read()), len(want)+room+1)
	for i := range w.page {
		w.Review(forgekit.Reviewer, number, "", fmt.Sprint("Review ", i))
	}
	same(t, "with a page of reviews", len(read()), len(want)+room+1+w.page)
}

func merging(w world) {
	t, ctx := w.t, w.t.Context()
	w.Protect(forge.Protection{Approvals: 1, Checks: []string{"ci"}})
	pull, other := w.open("merged", "merged.txt"), w.open("overtaking", "overtaking.txt")
	same(t, "before a review", w.pull(pull.Number).Review, forge.ReviewRequired)
	w.awaitMergeable(pull.Number)
	wantCode(t, "with nothing", w.f.Merge(ctx, pull.Number, pull.Head, "merge", forge.Message{}), forge.Refused)
	w.Report(pull.Head, "ci", forge.Passed, "")
	wantCode(t, "unapproved, by an administrator", w.ClientOf(forgekit.Colleague).Merge(ctx, pull.Number, pull.Head, "merge", forge.Message{}), forge.Refused)
	w.Review(forgekit.Stranger, pull.Number, forge.Approved, "")
	same(t, "after a stranger's review", w.pull(pull.Number).Review, forge.ReviewRequired)
	w.Review(forgekit.Reviewer, pull.Number, forge.Approved, "Fine")
	w.Dismiss(pull.Number)
	same(t, "after a dismissal", w.pull(pull.Number).Review, forge.ReviewRequired)
	w.Review(forgekit.Reviewer, pull.Number, forge.ChangesRequested, "No")
	w.Review(forgekit.Reviewer, pull.Number, forge.Approved, "")
	same(t, "after a writer's", w.pull(pull.Number).Review, forge.Approved)
	said := ""
	for _, c := range must(w.f.Comments(ctx, pull.Number))(t) {
		said += c.Body
	}
	same(t, "what the reviews say", said, "No")

	w.Report(other.Head, "ci", forge.Passed, "")
	w.Review(forgekit.Reviewer, other.Number, forge.Approved, "")
	testkit.Eventually(t, "the colleague can merge", func() bool { return w.Merge(other.Number, "merge") == nil })
	w.clone.Git("fetch", "-q")
	tip := w.clone.Git("rev-parse", "origin/main")
	same(t, "the colleague's merge", w.pull(other.Number).MergeCommit, tip)
	same(t, "the base's tip", w.pull(pull.Number).BaseTip, tip)
	wantCode(t, "behind, though the forge would allow it", w.f.Merge(ctx, pull.Number, pull.Head, "merge", forge.Message{}), forge.Behind)

	w.clone.Git("checkout", "-q", "merged")
	w.clone.Git("merge", "-q", "--no-edit", "origin/main")
	w.clone.Git("push", "-q", "origin", "merged")
	head := w.clone.Git("rev-parse", "HEAD")
	w.Report(head, "ci", forge.Passed, "")
	testkit.Eventually(t, "the forge has the new head", func() bool { return w.pull(pull.Number).Head == head })
	wantCode(t, "an earlier head", w.f.Merge(ctx, pull.Number, pull.Head, "merge", forge.Message{}), forge.HeadMoved)

	w.AllowOnly("squash")
	testkit.Eventually(t, "it is merged", func() bool {
		err := w.f.Merge(ctx, pull.Number, head, "merge", forge.Message{Subject: "fix: it", Body: "Why."})
		if err != nil && fault.CodeOf(err) != forge.Refused {
			t.Fatal(err)
		}
		return err == nil
	})
	testkit.Must(t, w.f.Merge(ctx, pull.Number, head, "merge", forge.Message{}))
	w.clone.Git("push", "-q", "origin", ":merged")
	w.clone.Git("fetch", "-q")
	merged := must(w.f.FindPull(ctx, "merged", "main"))(t)
	same(t, "what was merged", []string{string(merged.State), merged.Head, merged.MergeCommit}, []string{"merged", head, w.clone.Git("rev-parse", "origin/main")})
	if message := w.clone.Git("log", "-1", "--format=%B", "origin/main"); !strings.HasPrefix(message, "fix: it\n\nWhy.") { // a forge may add trailers
		t.Errorf("it was merged with the message %q", message)
	}
	same(t, "main's tree and parents", w.clone.Git("log", "-1", "--format=%T %P", "origin/main"), w.clone.Git("rev-parse", head+"^{tree}")+" "+tip)
}

func polling(w world) {
	numbers := w.Numbers()
	together := must(w.f.Pulls(w.t.Context(), numbers...))(w.t)
	same(w.t, "how many there are", len(together), len(numbers))
	for i, pull := range together {
		alone := w.pull(numbers[i])
		alone.Mergeable = pull.Mergeable // which the forge may have found out meanwhile
		same(w.t, "polled with others", pull, alone)
	}
}

func issues(w world) {
	t, ctx := w.t, w.t.Context()
	both := w.OpenIssue(forgekit.Stranger, "It crashes", "Steps", "bug", "for agents")
	bug := w.OpenIssue(forgekit.Reviewer, "It is slow", "", "bug")
	done := w.OpenIssue(forgekit.Reviewer, "It was wrong", "", "bug")
	w.Block(both, bug)
	w.Block(both, done)
	w.Close(done)
	numbers := func(labels ...string) (numbers []int) {
		for _, issue := range must(w.f.Issues(ctx, labels...))(t) {
			numbers = append(numbers, issue.Number)
		}
		return numbers
	}
	same(t, "with one label", numbers("bug"), []int{both, bug})
	same(t, "with two", numbers("Bug", "for agents"), []int{both})
	same(t, "with an unknown one", numbers("nothing"), nil)
	same(t, "what blocks it", must(w.f.Blockers(ctx, both))(t), []int{bug})
	issue := must(w.f.Issue(ctx, both))(t)
	same(t, "the issue", issue, forge.Issue{
		Number: both, URL: issue.URL, Title: "It crashes", Body: "Steps", Author: forgekit.Stranger, Labels: []string{"bug", "for agents"}, Open: true,
	})
	for _, number := range []int{999, w.Numbers()[0]} {
		_, err := w.f.Issue(ctx, number)
		wantCode(t, "no issue", err, fault.NotFound)
	}

	for range 2 {
		testkit.Must(t, w.f.CloseIssue(ctx, bug, "Landed"))
	}
	if said := must(w.f.IssueComments(ctx, bug))(t); len(said) != 1 || said[0].Body != "Landed" || must(w.f.Issue(ctx, bug))(t).Open {
		t.Errorf("it is not closed with one comment: %+v", said)
	}

	want := []int{both}
	for i := range w.page {
		want = append(want, w.OpenIssue(forgekit.Reviewer, fmt.Sprint("Issue ", i), ""))
	}
	same(t, "more than a page, without pull requests", numbers(), want)
}

func outage(w world) {
	t, ctx, number := w.t, w.t.Context(), w.Numbers()[0]
	w.Stop()
	_, err := w.f.Pulls(ctx, number)
	if wantCode(t, "a poll", err, forge.Down); fault.Refused(err) {
		t.Errorf("%v counts as a refusal", err)
	}
	wantCode(t, "a write", w.f.EditPull(ctx, number, forge.Text{Title: "Edited"}), forge.Down)
	w.Start()
	same(t, "afterwards", w.pull(number).Number, number)
}
