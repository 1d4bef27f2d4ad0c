package board

import (
	"context"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// MaxAcceptParallel bounds ProjectSettings.AcceptParallel.
const MaxAcceptParallel = 4

// ProjectSettings apply to the whole board.
type ProjectSettings struct {
	AcceptCmd      string `json:"acceptCmd"`      // for subtasks that have none
	BaseRef        string `json:"baseRef"`        // the branch that runs start from
	AcceptParallel int    `json:"acceptParallel"` // accept commands at a time
}

// ProjectSettings returns the settings.
func (s *Store) ProjectSettings(ctx context.Context) (ProjectSettings, error) {
	return view(ctx, s, (*tx).settings)
}

func (t *tx) settings() ProjectSettings {
	return first(all(t, func(row sqlite.Row) (p ProjectSettings, err error) {
		err = row.Scan(sqlite.JSON(&p))
		return p, err
	}, `SELECT settings FROM board`))
}

func (t *tx) saveSettings(p ProjectSettings) {
	t.text("accept command", p.AcceptCmd)
	t.line("branch", p.BaseRef)
	t.need(p.AcceptParallel >= 1 && p.AcceptParallel <= MaxAcceptParallel, fault.Invalid, "from 1 to %d accept commands can run at once", MaxAcceptParallel)
	t.stamp()
	t.exec(`UPDATE board SET settings = ?`, sqlite.JSON(&p))
}

func (s *Store) configure(ctx context.Context, a Actor, fn func(*ProjectSettings)) error {
	return s.do(ctx, a, toCommand, func(t *tx) {
		p := t.settings()
		fn(&p)
		t.saveSettings(p)
	})
}

// SetProjectAcceptCmd sets the default accept command; "" is none.
func (s *Store) SetProjectAcceptCmd(ctx context.Context, a Actor, cmd string) error {
	return s.configure(ctx, a, func(p *ProjectSettings) { p.AcceptCmd = strings.TrimSpace(cmd) })
}

// SetProjectAcceptParallel sets how many accept commands may run at a time.
func (s *Store) SetProjectAcceptParallel(ctx context.Context, a Actor, n int) error {
	return s.configure(ctx, a, func(p *ProjectSettings) { p.AcceptParallel = n })
}

// SetProjectBaseRef sets the base branch; "" unsets it.
func (s *Store) SetProjectBaseRef(ctx context.Context, a Actor, ref string) error {
	return s.configure(ctx, a, func(p *ProjectSettings) { p.BaseRef = strings.TrimSpace(ref) })
}

// Unassign moves every card to the read-only unassigned list, and returns how
// many. Their history stays. Holds, landings, requests, approvals and pauses
// were the repository's, and end.
func (s *Store) Unassign(ctx context.Context) (int, error) {
	return write(ctx, s, Program(), toCommand, func(t *tx) int {
		cards := t.find(`WHERE NOT unassigned`)
		for _, c := range cards {
			if isHeld(c) {
				h := t.attempt(c)
				h.Lane.LandedSHA = ""
				t.saveAttempt(c, h)
				t.release(c, ReleaseEnded, "")
			}
			t.withdraw(c, func(*Request) bool { return true })
			c.Unassigned, c.Run, c.Paused, c.Parked, c.Row, c.formerRow = true, nil, "", "", "", ""
			t.save(c)
		}
		t.exec(`DELETE FROM agent_scopes`)
		return len(cards)
	})
}

// assign moves an unassigned tree into the project. Links do not cross over.
func (t *tx) assign(c *Card) {
	t.need(c.Unassigned && c.ParentID == 0, fault.Invalid, "%s is not at the top of the unassigned list", c.ID)
	t.detach(c)
	for _, under := range t.subtree(c) {
		under.Unassigned = false
		if !under.Confirmed() {
			under.ExpiresAt = new(t.now.Add(ExpiryWindow))
		}
		t.save(under)
	}
}
