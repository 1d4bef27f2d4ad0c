package harness

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/toolkit/boulder"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// maxContinuations is how many stops in a row are continued without a word
// from the person.
const maxContinuations = 8

// streak is the continuations since the person last spoke.
type streak struct {
	Count     int    `json:"count"`
	Signature string `json:"signature"` // of the work, at the latest one
}

// continueStop continues a stop with directive, unless the work is as it was at the
// last one or the cap is reached. of picks the streak to count in.
func (t *turn) continueStop(of func(*Memory) *streak, what, signature, directive string) {
	t.spoken = true
	switch last := *of(&t.memory); {
	case last.Signature == signature:
		t.notify(what + " is unfinished, but the last continuation made no progress")
	case last.Count >= maxContinuations:
		t.notify(fmt.Sprintf("%s is unfinished after %d continuations; send a message to go on", what, last.Count))
	default:
		t.updateMemory(func(m *Memory) { *of(m) = streak{last.Count + 1, signature} })
		t.reply.Continue, t.reply.Reason = true, directive
	}
}

// roots returns where the session's work may be recorded: where it stands, and
// where it began before it went into a worktree.
func (t *turn) roots() []string {
	return slices.Compact([]string{omo.Root(t.ev.Dir), t.memory.Root})
}

// transcriptOf returns the file that a session of any CLI has named to its hooks,
// or "" once it has ended.
func (t *turn) transcriptOf(session string) (file string) {
	consider := func(m Memory) {
		if boulder.SessionID(m.Runtime, m.ID) == session {
			file = m.Transcript
		}
	}
	eachMemory(t.Env, func(path string, _ time.Time) { consider(loadMemory(path)) })
	consider(t.memory) // it may not be saved yet
	return file
}

// continuePlan keeps a session at the plan that it has started.
func continuePlan(ctx context.Context, t *turn) error {
	session := boulder.SessionID(t.ev.Runtime, t.ev.Conversation)
	if t.isUserInput() {
		t.updateMemory(func(m *Memory) { m.Plan = streak{} })
	}
	if t.invokes("start-work") {
		t.addContext("For overstory boulder, this session's id is " + session)
	}
	if t.ev.Kind != runtime.Stop {
		return nil
	}
	for _, root := range t.roots() {
		store := boulder.Store{Root: root, Now: t.Now}
		store.PauseStale(ctx, boulder.StaleAfter(t.Env), boulder.Transcripts{Of: t.transcriptOf, Dir: filepath.Dir(filepath.Dir(t.ev.Transcript))})
		work, ok := store.Read().ForSession(session)
		if !ok || !work.Open() {
			continue
		}
		p, err := store.Progress(work)
		if err != nil || p.Remaining == 0 {
			return err
		}
		t.continueStop(func(m *Memory) *streak { return &m.Plan }, "the plan "+work.PlanName,
			fmt.Sprintf("%s:%s:%d/%d", work.ID, work.UpdatedAt, p.Completed, p.Total),
			fmt.Sprintf(planDirective, p.Path, p.Completed, p.Total, *p.Next))
		break
	}
	return nil
}

const planDirective = `The plan %s is not finished: %d of %d tasks are ticked. Next: %s

Read the plan again, do that task, check the result, tick it, and go on to the one after. If a task cannot be done, mark it [~] and write the reason under it.`
