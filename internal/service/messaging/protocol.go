package messaging

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"unicode"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/internal/core/outbox"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/sling"
)

// Protocol carries out what typed messages say.
type Protocol struct {
	Config config.Config

	DB        *sqlite.DB
	Agents    *agents.Registry
	Board     *board.Store
	Mail      *mail.Store
	Outbox    *outbox.Outbox
	Slinger   *sling.Slinger
	Lifecycle *lifecycle.Lifecycle
	Team      *team.Service
	Landing   *landing.Service
	Issues    *issues.Service
}

// message is a protocol message on its way.
type message struct {
	*mail.Draft
	sender  access.Caller
	payload mail.Payload
}

// effect is the writes that a message stands for. It runs in the transaction that
// posts the message, and may still change that.
type effect func(context.Context) error

// enact fills in a protocol message's payload with what the program knows, and
// refuses one that says something untrue. One that has an effect is put into the
// outbox by the transaction of that effect, and is given a key.
func (p *Protocol) enact(ctx context.Context, who access.Caller, d *mail.Draft) (hadEffect bool, err error) {
	write, err := p.prepare(ctx, who, d)
	if err != nil || write == nil {
		return false, err
	}
	d.Key = cmp.Or(d.Key, rand.Text())
	return true, p.DB.Write(ctx, func(ctx context.Context) error {
		if err := write(ctx); err != nil {
			return err
		}
		return p.Outbox.Post(ctx, *d)
	})
}

// prepare does all that enact does outside the transaction, such as asking git.
func (p *Protocol) prepare(ctx context.Context, who access.Caller, d *mail.Draft) (effect, error) {
	prepare, hasEffect := map[mail.Type]func(context.Context, message) (effect, error){
		mail.Dispatch:   p.prepareDispatch,
		mail.WorkerDone: p.prepareWorkerDone,
		mail.MergeReady: p.prepareMergeReady,
		mail.Result:     p.prepareResult,
	}[d.Type]
	check, isChecked := map[mail.Type]func(context.Context, message) error{
		mail.Assign:      p.fillAssign,
		mail.Escalation:  p.fillEscalation,
		mail.Merged:      p.checkMerged,
		mail.HealthCheck: p.checkNudgeLimit,
	}[d.Type]
	if !hasEffect && !isChecked {
		return nil, nil
	}
	payload, err := mail.ParsePayload(d.Payload)
	if err != nil {
		return nil, err
	}
	if hasEffect {
		return prepare(ctx, message{d, who, payload})
	}
	return nil, check(ctx, message{d, who, payload})
}

// prepareWorkerDone finishes the sender's task, as task close does.
func (p *Protocol) prepareWorkerDone(ctx context.Context, m message) (effect, error) {
	a, known, err := fault.Found(p.Agents.Get(ctx, m.From))
	if !known || a.Task == "" {
		return nil, err
	}
	if code := m.payload.ExitCode; code != nil && *code != 0 {
		return nil, fault.New(fault.Invalid, "a worker whose exitCode is %d is not done", *code).
			Hint("fix what fails, or give up with: overstory task close %s --fail REASON", a.Task)
	}
	superior, err := p.Lifecycle.Superior(ctx, a)
	if err != nil {
		return nil, err
	}
	toSuperior := m.To == superior
	submission, err := p.Landing.Verify(ctx, a, landing.Claim{Reason: cmp.Or(m.Body, m.Subject), Quiet: toSuperior})
	if err != nil {
		return nil, p.Lifecycle.NoteRefusal(ctx, a, err)
	}
	m.Payload = landing.DonePayload(m.payload, a, submission.Entry)
	return func(ctx context.Context) error {
		news, err := p.Lifecycle.Submit(ctx, submission)
		if !news && toSuperior {
			m.Type = mail.Result // its superior has had the news, but not these words
		}
		return err
	}, nil
}

// prepareMergeReady verifies a branch and queues it.
func (p *Protocol) prepareMergeReady(ctx context.Context, m message) (effect, error) {
	branch := cmp.Or(m.payload.Branch, branchIn(m.Subject))
	if branch == "" {
		return nil, fault.New(fault.Invalid, "a merge_ready must name its branch").Hint(`end its subject with it: "Merge ready: BRANCH"`)
	}
	entry, a, err := p.Landing.EntryOfBranch(ctx, branch)
	if err != nil {
		return nil, err
	}
	if a.Name == "" || a.Name != m.sender.Name() {
		if err := m.sender.MayLand(a); err != nil {
			return nil, err
		}
	}
	if a.Name != "" && !a.Done {
		return nil, fault.New(fault.Invalid, "%s has not finished %s (%s)", a.Name, a.Task, a.Phase).
			Hint("wait for its worker_done").About(a.Name)
	}
	var enqueue effect
	if a.Landed == "" { // else it has landed already, and this is only late
		verified, err := p.Landing.VerifyEntry(ctx, entry)
		if err != nil {
			return nil, err
		}
		entry = verified.Entry
		enqueue = func(ctx context.Context) error {
			_, err := p.Landing.Enqueue(ctx, m.sender, verified)
			return err
		}
	}
	payload := m.payload
	payload.Branch, payload.TaskID, payload.AgentName = branch, cmp.Or(a.Task, payload.TaskID), cmp.Or(a.Name, payload.AgentName)
	payload.FilesModified = append([]string{}, entry.Files...)
	m.Payload = payload.JSON()
	return enqueue, nil
}

// branchIn returns the first agent's branch in a subject, or else its last word.
func branchIn(subject string) (branch string) {
	for word := range strings.FieldsSeq(subject) {
		branch = strings.Trim(word, "`'\".,:;()")
		if strings.HasPrefix(branch, "overstory/") {
			break
		}
	}
	return branch
}

// fillEscalation fills in the severity, the context, and the task: that of the worker whom
// it is about, or else the sender's.
func (p *Protocol) fillEscalation(ctx context.Context, m message) error {
	a, _, err := fault.Found(p.Agents.Get(ctx, m.From))
	if err != nil {
		return err
	}
	payload := m.payload
	if !bytes.Contains(payload.JSON(), []byte(`"taskId":`)) { // a null says that it is about no task
		worker, err := p.workerNamedIn(ctx, m)
		if err != nil {
			return err
		}
		payload.TaskID, payload.AgentName = cmp.Or(worker.Task, a.Task), cmp.Or(payload.AgentName, worker.Name)
	}
	switch {
	case payload.Severity != "":
	case strings.HasPrefix(m.Subject, "CRITICAL:"):
		payload.Severity = mail.SeverityCritical
	case strings.HasPrefix(m.Subject, "Error:"), m.Priority == mail.Urgent:
		payload.Severity = mail.SeverityError
	default:
		payload.Severity = mail.SeverityWarning
	}
	payload.Context = cmp.Or(payload.Context, text.Summary(m.Body))
	m.Payload = payload.JSON()
	return nil
}

// workerNamedIn returns the one worker of its sender's that a message names, by its name or
// its task: in its payload, or else its subject, or else its body. Otherwise it is zero.
func (p *Protocol) workerNamedIn(ctx context.Context, m message) (agents.Agent, error) {
	team, err := p.Agents.List(ctx, agents.Filter{Present: true})
	for _, place := range []string{m.payload.AgentName, m.Subject, m.Body} {
		words := strings.FieldsFunc(place, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' && r != '_' })
		named := slices.DeleteFunc(slices.Clone(team), func(a agents.Agent) bool {
			return a.Parent != m.From || !slices.Contains(words, a.Name) && !slices.Contains(words, a.Task)
		})
		if len(named) == 1 {
			return named[0], nil
		}
		if len(named) > 1 {
			break
		}
	}
	return agents.Agent{}, err
}

// checkMerged refuses the news that an agent's branch has landed before it has.
func (p *Protocol) checkMerged(ctx context.Context, m message) error {
	branch := cmp.Or(m.payload.Branch, branchIn(m.Subject))
	workers, err := p.Agents.List(ctx, agents.Filter{Branch: branch})
	if err != nil || branch == "" || len(workers) == 0 {
		return err
	}
	card, known, err := fault.Found(p.Board.Card(ctx, workers[0].Task))
	if !known || card.Status == board.StatusDone {
		return err
	}
	return fault.New(fault.Invalid, "%s has not landed", branch).
		Hint("the queue sends this message itself, after: overstory merge --branch %s", branch).About(branch)
}

// checkResult refuses an agent's result to its superior while its own workers are
// not through.
func (p *Protocol) checkResult(ctx context.Context, m message) error {
	a, known, err := fault.Found(p.Agents.Get(ctx, m.From))
	if !known || a.Task == "" {
		return err
	}
	if superior, err := p.Lifecycle.Superior(ctx, a); err != nil || m.To != superior && m.To != mail.Owner {
		return err
	}
	err = p.Lifecycle.CheckWorkersDone(ctx, a)
	if fault.CodeOf(err) == lifecycle.CodeGroupOpen {
		return fault.New(lifecycle.CodeGroupOpen, "a result would be early: %v", err).Hint("report progress with --type status")
	}
	return err
}
