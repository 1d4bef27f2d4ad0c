package harness

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/jsonc"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// continueLoop keeps a session at the goals of its ulw-loop run or, without
// one, in its persistent mode.
func continueLoop(ctx context.Context, t *turn) error {
	if t.invokes("ulw-loop") {
		t.addContext("The folder of this session's ulw-loop run is " + t.loopFolders()[0])
	}
	if t.isUserInput() {
		t.updateMemory(func(m *Memory) { m.Loop = streak{} })
	} else if t.ev.Kind != runtime.Stop || t.spoken {
		return nil
	}
	run, err := t.findRun()
	next, open := run.next()
	switch {
	case open && t.isUserInput():
		t.addContext(fmt.Sprintf("The ulw-loop run in %s is still open, at the goal %q. Return to it after this message.", run.path, next.Title))
	case open:
		t.continueStop(func(m *Memory) *streak { return &m.Loop }, "the ulw-loop run", run.signature, fmt.Sprintf(loopDirective, run.path, next.ID, next.Title))
	case err == nil && !t.isUserInput():
		return continueMode(ctx, t)
	}
	return err
}

const loopDirective = `The ulw-loop run in %s has an open goal, %s: %s

Work on it until each of its success criteria has passed, and record the evidence in that file. If it cannot be reached, set its status to blocked and say why.`

type run struct {
	path, signature string

	AggregateCompletion any
	Goals               []goal
}

type goal struct {
	ID, Title, Status, SteeringStatus string
	SuccessCriteria                   []criterion
}

type criterion struct{ Status string }

// loopFolders returns where a run may be, the session's own first. One that names no session
// is not an agent's, which may be reading in the person's checkout.
func (t *turn) loopFolders() (folders []string) {
	owners := []string{filepath.Base("/" + t.ev.Conversation)}
	if t.Agent == "" {
		owners = append(owners, "")
	}
	for _, own := range owners {
		for _, root := range t.roots() {
			folders = append(folders, filepath.Join(root, omo.Folder, "ulw-loop", own))
		}
	}
	return folders
}

func (t *turn) findRun() (run, error) {
	for _, folder := range t.loopFolders() {
		path := filepath.Join(folder, "goals.json")
		data, err := os.ReadFile(path)
		if err != nil {
			continue
		}
		found := run{path: path, signature: fmt.Sprintf("%x", sha256.Sum256(data))}
		if err := jsonc.Unmarshal(data, &found); err != nil {
			return run{}, fmt.Errorf("%s: %w", path, err)
		}
		return found, nil
	}
	return run{}, nil
}

func (r run) next() (goal, bool) {
	for _, g := range r.Goals {
		proven := len(g.SuccessCriteria) > 0 && !slices.ContainsFunc(g.SuccessCriteria, func(c criterion) bool { return !statusIs(c.Status, "pass") })
		if r.AggregateCompletion == nil && (statusIs(g.Status, "pending") || statusIs(g.Status, "in_progress")) && g.SteeringStatus == "" && !proven {
			return g, true
		}
	}
	return goal{}, false
}

// statusIs forgives the spelling of a status, since a model writes this file by hand.
func statusIs(status, want string) bool { return strings.EqualFold(strings.Trim(status, " ."), want) }
