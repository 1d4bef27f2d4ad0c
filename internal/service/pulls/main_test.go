package pulls_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	os.Exit(m.Run())
}

// project is a rig whose origin is on the stand-in for GitHub, with a protected main.
type project struct {
	*rig.Rig
	hub    *forgekit.GitHubProject
	client forge.Forge
	theirs testkit.Repo // a colleague's clone
}

func newProject(t *testing.T, via string, rules forge.Protection, settings ...string) *project {
	t.Helper()
	if testing.Short() {
		t.Skip("it installs GitHub's description of its API")
	}
	t.Parallel()
	r := rig.New(t)
	r.Write("list", "one\ntwo\nthree\n")
	r.Git("add", "list")
	r.Git("commit", "-qm", "Start a list")
	hub := forgekit.GitHub(t, r.Repo)
	hub.Protect(rules)
	r.Env = hub.Env()
	r.Configure(append([]string{"forge.type", hub.Config().Type, "forge.url", hub.Config().URL, "merge.via", via}, settings...)...)
	return &project{r, hub, hub.Client(), hub.Clone()}
}

// run starts a plan and its first agents.
func (p *project) run(plan string) (epic string) {
	epic = p.Register(plan, board.RunSettings{})
	p.Settle()
	return epic
}

// poll lets the loop see what has happened at the forge, and act on it.
func (p *project) poll() {
	p.Clock.Advance(15 * time.Second)
	p.Step()
	p.Clock.Advance(15 * time.Second)
	p.Settle()
}

// finish has a task's agent commit a file, and close the task with some words.
func (p *project) finish(task, file, content, words string) {
	p.T.Helper()
	a := p.Holder(task)
	a.BeginTurn()
	a.Commit(file, content)
	testkit.Must(p.T, a.Close(tasks.Closing{Reason: words}))
	a.EndTurn()
	p.Settle()
}

func (p *project) pull(number int) forge.Pull { return rig.Must(forge.PullOf(p.Ctx, p.client, number)) }

// show returns a file as a branch of the remote has it.
func (p *project) show(branch, file string) string {
	p.theirs.Git("fetch", "-q", "origin")
	return p.theirs.Git("show", "origin/"+branch+":"+file)
}

// push has the colleague commit a file on top of one branch, and push that to another.
func (p *project) push(from, to, file, content string) string {
	p.theirs.Git("fetch", "-q", "origin")
	p.theirs.Git("checkout", "-q", "--detach", "origin/"+from)
	p.theirs.Write(file, content)
	commit := p.theirs.Commit("Change " + file)
	p.theirs.Git("push", "-q", "origin", commit+":refs/heads/"+to)
	return commit
}

// changeMain has the colleague change a file on main, by a pull request.
func (p *project) changeMain(file, content string) {
	p.T.Helper()
	branch := "change-" + p.theirs.Git("rev-parse", "HEAD")
	p.push("main", branch, file, content)
	theirs := rig.Must(p.hub.ClientOf(forgekit.Colleague).OpenPull(p.Ctx, branch, "main", forge.Text{Title: "Change " + file}))
	testkit.Must(p.T, p.hub.Merge(theirs.Number, "squash"))
}

// answers returns what we have written on a pull request.
func (p *project) answers(number int) []forge.Comment {
	return slices.DeleteFunc(rig.Must(p.client.Comments(p.Ctx, number)), func(c forge.Comment) bool { return c.Key == "" })
}

// letters returns the bodies of all the mail to an agent.
func (p *project) letters(to string) string {
	var bodies []string
	for _, m := range p.Messages(mail.Filter{To: to}) {
		bodies = append(bodies, m.Body)
	}
	return strings.Join(bodies, "\n")
}

// needs returns what needs the owner, a line each.
func (p *project) needs() string {
	var lines []string
	for _, n := range rig.Must(p.Status.Snapshot(p.Ctx, mail.Owner)).Needs {
		lines = append(lines, n.Subject+": "+n.Text+" -> "+n.Command)
	}
	return strings.Join(lines, "\n")
}

func contains(t testing.TB, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}
