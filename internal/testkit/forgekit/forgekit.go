// Package forgekit gives a test's repository a forge: a real Gitea, or a stand-in for
// GitHub. A test acts there as the people around a project do.
package forgekit

import (
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/connect"
	"github.com/overstory-go/overstory/internal/testkit"
)

// The repository on the forge.
const (
	Owner = "team"
	Name  = "app"
)

// The accounts on the forge.
const (
	User      = "operator"  // runs overstory, and may write
	Colleague = "colleague" // administers the repository
	Reviewer  = "reviewer"  // may write
	Stranger  = "stranger"  // may only read and comment
	Bot       = "linter"    // as Stranger, for forge.bots to name
)

var accounts = []string{User, Colleague, Reviewer, Stranger, Bot}

// Unsubmitted is the verdict of a review that its author is still writing.
const Unsubmitted forge.Verdict = "unsubmitted"

// statusWords are the states of a commit's status, on both forges.
var statusWords = map[forge.CheckState]string{forge.Pending: "pending", forge.Passed: "success", forge.Failed: "failure"}

// Line is a review's comment on a line.
type Line struct {
	File string
	Line int
	Body string
}

// Project is a repository on a forge. Its methods fail the test when they fail, but for
// Merge.
type Project interface {
	// Env has User's token, and Config says where the forge is.
	Env() []string
	Config() config.Forge
	// Client returns a new client with User's token, and ClientOf one with another's.
	// Both trust Bot.
	Client() forge.Forge
	ClientOf(who string) forge.Forge
	// Clone returns a new clone of Colleague's.
	Clone() testkit.Repo

	// Protect protects main, which then takes no push.
	Protect(rules forge.Protection)
	// AllowOnly forbids every other method of merging.
	AllowOnly(method string)
	OpenIssue(who, title, body string, labels ...string) int
	// Block records that an issue is blocked by another.
	Block(number, by int)
	Comment(who string, number int, body string)
	// Review submits a review, whose verdict may be "".
	Review(who string, number int, verdict forge.Verdict, body string, lines ...Line)
	// Dismiss dismisses the last review of a pull request, as a push does a stale approval.
	Dismiss(number int)
	// Report reports a check as a CI does.
	Report(commit, name string, state forge.CheckState, log string)
	// Merge and Close are Colleague's doing.
	Merge(number int, method string) error
	Close(number int)
	// Numbers returns those of all pull requests, in order.
	Numbers() []int

	// Stop takes the forge down, and Start brings it back at the same address.
	Stop()
	Start()
}

// access is how each account gets to a project.
type access struct {
	t        testing.TB
	config   config.Forge
	variable string // that holds a token
	tokens   map[string]string
	remote   func(who string) string
}

func (a *access) Env() []string        { return []string{a.variable + "=" + a.tokens[User]} }
func (a *access) Config() config.Forge { return a.config }
func (a *access) Client() forge.Forge  { return a.ClientOf(User) }

func (a *access) ClientOf(who string) forge.Forge {
	a.t.Helper()
	cfg := a.config
	cfg.Bots = []string{Bot}
	client, err := connect.Open(a.t.Context(), a.remote(who), cfg, []string{a.variable + "=" + a.tokens[who]})
	testkit.Must(a.t, err)
	return client
}

func (a *access) Clone() testkit.Repo {
	a.t.Helper()
	parent := testkit.Repo{T: a.t, Dir: a.t.TempDir()}
	parent.Git("clone", "-q", "-c", "user.name=Colleague", "-c", "user.email=colleague@example.com", a.remote(Colleague), Name)
	return parent.At(filepath.Join(parent.Dir, Name))
}

// adopt makes the project the origin of a repository.
func (a *access) adopt(repo testkit.Repo) {
	a.t.Helper()
	repo.Git("remote", "add", "origin", a.remote(User))
	repo.Git("push", "-q", "-u", "origin", "main")
}
