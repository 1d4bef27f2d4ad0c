package nomad

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/site"
	"github.com/overstory-go/overstory/internal/exec/wire"
	api "github.com/overstory-go/overstory/internal/sys/nomad"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Attempt is one launch of an agent on the cluster. An agent has one at a time,
// and its token is good until it is revoked.
type Attempt struct {
	Agent, Job string
	Cluster    string // where the job was submitted
	Program    string // overstory, as the node finds it
	TokenHash  string
	Allocation string // of the worker that has taken it up
	Started    bool   // its program has been
	Deliveries int    // the number of the last that was taken in

	Prompt, Instructions string

	Ended string `json:"-"` // set it in During to end the attempt, for this reason
}

// Live reports whether this is an attempt, and not the lack of one.
func (a Attempt) Live() bool { return a.Job != "" }

// fateFile says why the last attempt ended.
func (c Cluster) fateFile(agent string) string { return filepath.Join(c.Layout.Private(agent), "fate") }

// attemptFile exists for as long as the attempt lasts.
func (c Cluster) attemptFile(agent string) string {
	return filepath.Join(c.Layout.Private(agent), "attempt.json")
}

// Attempt returns an agent's attempt, or the zero Attempt. One that cannot
// be read must not be taken to be over.
func (c Cluster) Attempt(agent string) (a Attempt, err error) {
	data, err := os.ReadFile(c.attemptFile(agent))
	if errors.Is(err, fs.ErrNotExist) {
		return a, nil
	}
	_ = json.Unmarshal(data, &a) // it is written whole or not at all
	return a, err
}

// Fate returns why an agent's latest attempt is over, or "".
func (c Cluster) Fate(agent string) string {
	if c.Alive(agent) {
		return ""
	}
	why, _ := os.ReadFile(c.fateFile(agent)) // it may never have had one
	return string(why)
}

// JobPrefix starts the id of each of this project's jobs. It comes from the hub's
// key, since two people may well keep a project under the same path.
func (c Cluster) JobPrefix(ctx context.Context) (string, error) {
	identity, err := c.Identity(ctx)
	if err != nil {
		return "", err
	}
	return "overstory-" + identity.Pin()[:10] + "-", nil
}

// AgentOf returns the name of the agent that a job was submitted for.
func AgentOf(job, prefix string) string {
	return strings.TrimPrefix(job[:max(strings.LastIndexByte(job, '-'), 0)], prefix)
}

// Issue records a new attempt in place of the agent's last, and returns the
// ticket for its worker. Only a hash of the token stays here.
func (c Cluster) Issue(ctx context.Context, l site.Launch) (a Attempt, t wire.Ticket, err error) {
	prefix, err := c.JobPrefix(ctx)
	if err != nil {
		return a, t, err
	}
	if t, err = c.blankTicket(ctx); err != nil {
		return a, t, err
	}
	t.Agent, t.Token = l.Agent.Name, rand.Text()
	a = Attempt{
		Agent: t.Agent, Job: prefix + t.Agent + "-" + strings.ToLower(rand.Text()[:5]), Cluster: api.Named(), Program: c.Config.Cluster.Program,
		TokenHash: hash(t.Token), Prompt: l.Prompt, Instructions: l.Instructions,
	}
	return a, t, c.save(a)
}

func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

func (c Cluster) save(a Attempt) error {
	data, _ := json.Marshal(a) // strings always marshal
	return safefile.Write(c.attemptFile(a.Agent), data, 0o600)
}

// Admit returns the attempt that a token belongs to, if that is the agent's and
// is not over.
func (c Cluster) Admit(agent, token string) (a Attempt, err error) {
	if agents.CheckName(agent) == nil {
		a, err = c.Attempt(agent)
	}
	if err == nil && (!a.Live() || a.TokenHash != hash(token)) {
		return Attempt{}, revoked(agent)
	}
	return a, err
}

func revoked(agent string) error {
	return fault.New(wire.CodeRevoked, "the token is not that of a running attempt of %.64q", agent)
}

// During runs fn while the attempt is live, and keeps it from ending meanwhile.
// What fn changes in it is kept.
func (c Cluster) During(ctx context.Context, attempt Attempt, fn func(*Attempt) error) error {
	lock, err := safefile.Acquire(ctx, c.Layout.Lock("attempt-"+attempt.Agent))
	if err != nil {
		return err
	}
	defer lock.Release()
	was, err := c.Attempt(attempt.Agent)
	if was.Job != attempt.Job || !was.Live() {
		return cmp.Or(err, revoked(attempt.Agent))
	}
	now := was
	switch err := fn(&now); {
	case err != nil:
		return err
	case now.Ended != "":
		_ = os.WriteFile(c.fateFile(now.Agent), []byte(now.Ended), 0o600) // a full disk must not keep a token alive
		return os.Remove(c.attemptFile(now.Agent))
	case now != was:
		return c.save(now)
	}
	return nil
}

// Revoke ends an attempt, unless it is over. Its worker is refused from then on.
func (c Cluster) Revoke(ctx context.Context, attempt Attempt, why string) error {
	err := c.During(ctx, attempt, func(a *Attempt) error {
		a.Ended = why
		return nil
	})
	if fault.CodeOf(err) == wire.CodeRevoked {
		return nil
	}
	return err
}

// KeepGenerated records the files that set-up has left in an agent's worktree on
// its node. Its mirror, which is not set up, cannot tell.
func (c Cluster) KeepGenerated(agent string, paths []string) error {
	return safefile.Write(c.generatedFile(agent), []byte(strings.Join(paths, "\x00")), 0o600)
}

// Generated returns what KeepGenerated was given.
func (c Cluster) Generated(agent string) []string {
	data, _ := os.ReadFile(c.generatedFile(agent)) // an agent at home has none
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
}

func (c Cluster) generatedFile(agent string) string {
	return filepath.Join(c.Layout.Private(agent), "generated")
}
