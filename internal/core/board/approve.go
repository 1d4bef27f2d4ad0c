package board

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// The modes that a run's agents may have, beside their runtime's default.
const (
	ModeSafe = "safe"
	ModeYolo = "yolo"
)

// RunSettings are what the owner approved an epic to run with.
type RunSettings struct {
	Runtime     string   `json:"runtime,omitempty"`
	Model       string   `json:"model,omitempty"`
	Reasoning   string   `json:"reasoning,omitempty"`
	ContextSize int      `json:"contextSize,omitempty"` // in tokens
	Mode        string   `json:"mode,omitempty"`
	On          string   `json:"on,omitempty"` // where its agents run; "" is this machine
	Parallel    int      `json:"parallel"`     // 0 takes Options.MaxLanes
	Target      string   `json:"target,omitempty"`
	Via         string   `json:"via,omitempty"` // pr or prs, if its work goes into pull requests
	Gate        []string `json:"gate,omitempty"`
	Plan        string   `json:"plan,omitempty"` // the plan's path; "" for an ordinary epic
	Form        string   `json:"form,omitempty"` // the plan.Form that the plan is read in
	Optimistic  bool     `json:"optimistic,omitempty"`
	Review      bool     `json:"review,omitempty"`      // each landing waits for the owner
	AgentReview bool     `json:"agentReview,omitempty"` // a reviewer reads each task before it lands
	AllowRed    bool     `json:"allowRed,omitempty"`
	BudgetUSD   float64  `json:"budgetUsd,omitempty"`
	// Group is set if an agent handed the plan in. Whoever owns that group directs the run.
	Group string `json:"group,omitempty"`
	// FollowUp is set if the program has made the run, to answer what was said of a pull request.
	FollowUp bool `json:"followUp,omitempty"`
}

// Run is an epic's approval.
type Run struct {
	RunSettings
	ApprovedAt    time.Time `json:"approvedAt"`
	StartFailures int       `json:"startFailures,omitempty"` // in a row
	Edits         PlanEdits `json:"edits,omitzero"`
}

// ApproveItem is a card as the owner was shown it.
type ApproveItem struct {
	ID       ID
	Revision int64
}

// AsShown returns the items of cards that are approved as they are.
func AsShown(cards []Card) []ApproveItem {
	return each(cards, func(c Card) ApproveItem { return ApproveItem{ID: c.ID, Revision: c.Revision} })
}

// ToApprove returns the cards that the owner must be shown before Approve: the
// epic, and all under it that is unfinished, in outline order.
func (s *Store) ToApprove(ctx context.Context, ref string) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card { return values(t.shown(t.resolve(ref))) })
}

func (t *tx) shown(epic *Card) []*Card {
	t.need(epic.Kind == KindEpic, fault.Invalid, "%s is not an epic", epic.ID)
	return only(t.subtree(epic), func(c *Card) bool {
		return c == epic || !isCancelled(c) && (!c.Status.Finished() || c.below.Proposed > 0)
	})
}

// Approve confirms the proposals among items and lets the epic run. It refuses
// unless items has every card of ToApprove at its current revision, each story
// has work in it, and each subtask has a command or a gate to vouch for it.
// base becomes the project's base branch if it has none.
func (s *Store) Approve(ctx context.Context, a Actor, ref string, settings RunSettings, items []ApproveItem, base string) (Card, error) {
	return s.change(ctx, a, toCommand, ref, func(t *tx, epic *Card) {
		shown := t.shown(epic)
		t.is(epic, !isCancelled(epic) && (epic.Status != StatusDone || epic.Run != nil && epic.below.Proposed > 0), "approve")
		t.need(settings.Parallel >= 0 && settings.Parallel <= s.opts.MaxLanes, fault.Invalid, "from 1 to %d subtasks can run at once", s.opts.MaxLanes)
		t.need(slices.Contains([]string{"", ModeSafe, ModeYolo}, settings.Mode), fault.Invalid, "the mode %q is not safe or yolo", settings.Mode)
		t.asShown(epic, shown, items)
		t.runnable(shown, settings)

		if epic.Run != nil {
			settings.Plan, settings.Group, settings.FollowUp = epic.Run.Plan, epic.Run.Group, epic.Run.FollowUp
		}
		t.approve(epic, settings)
		for _, c := range only(shown, isProposal) {
			t.confirm(c)
		}
		if project := t.settings(); project.BaseRef == "" {
			project.BaseRef = strings.TrimSpace(base)
			t.saveSettings(project)
		}
	})
}

func (t *tx) asShown(epic *Card, shown []*Card, items []ApproveItem) {
	seen := map[ID]int64{}
	for _, item := range items {
		c := orBlank(t.card(item.ID))
		t.need(t.epic(c) == epic, fault.Invalid, "%s is not under %s", item.ID, epic.ID)
		t.need(!isCancelled(c), CodeStale, "%s was cancelled", c.ID).Hint("look again: overstory board approve %s", epic.ID).About(c.ID.String())
		seen[item.ID] = item.Revision
	}
	t.none(only(shown, func(c *Card) bool { return seen[c.ID] != c.Revision }), CodeStale, "changed since they were shown:").
		Hint("look again: overstory board approve %s", epic.ID)
}

func (t *tx) runnable(shown []*Card, settings RunSettings) {
	t.none(only(shown, func(c *Card) bool { return isHeld(c) && !c.inLane() }), CodeInProgress, "an agent is working in place on").
		Hint("let it finish, or release it")
	t.none(only(shown, func(c *Card) bool { return c.container() && c.below.Live+c.below.Proposed == 0 }), fault.Invalid, "there is no subtask in").
		Hint("add one, or cancel what is empty")
	if len(settings.Gate) == 0 {
		t.none(only(shown, func(c *Card) bool { return !c.container() && !c.started() && t.acceptCmd(c) == "" }),
			fault.Invalid, "there is no gate, and no accept command for").Hint("set a gate with: overstory init --gate CMD")
	}
}

func (t *tx) approve(epic *Card, settings RunSettings) {
	settings.Parallel = cmp.Or(max(settings.Parallel, 0), t.opts.MaxLanes)
	before := cmp.Or(epic.Run, &Run{})
	epic.Run = &Run{settings, t.now, before.StartFailures, before.Edits}
	epic.Paused, epic.Parked = "", ""
	t.confirm(epic)
}

// PauseRun pauses an approved epic as the program, and keeps the reason in its
// Parked and in a comment. One that is paused already is left as it is.
func (s *Store) PauseRun(ctx context.Context, ref, reason string) (Card, error) {
	return s.change(ctx, Program(), toManage, ref, func(t *tx, epic *Card) {
		t.pauseRun(epic, reason)
	})
}

func (t *tx) pauseRun(epic *Card, reason string) {
	if t.approved(epic); epic.Paused == "" {
		epic.Paused, epic.Parked = PausedByProgram, oneLine(reason)
		t.save(epic)
		t.note(epic, "paused: "+epic.Parked)
	}
}

// maxStartFailures is how many starts in a row may fail before a run is paused.
const maxStartFailures = 3

// CountStart records whether an agent of an approved epic could be started, and
// pauses the epic if too many in a row could not. It returns how many that are
// since the last that could, or the last pause.
func (s *Store) CountStart(ctx context.Context, ref string, failure error) (int, error) {
	return write(ctx, s, Program(), toManage, func(t *tx) int {
		epic := t.writable(ref)
		if t.approved(epic); epic.Run == nil {
			return 0
		}
		epic.Run.StartFailures++
		switch {
		case failure == nil:
			epic.Run.StartFailures = 0
		case epic.Run.StartFailures == maxStartFailures:
			epic.Run.StartFailures = 0
			t.pauseRun(epic, "its agents fail to start: "+failure.Error())
		}
		t.save(epic)
		return epic.Run.StartFailures
	})
}

func (t *tx) approved(epic *Card) {
	t.need(epic.Run != nil, fault.Invalid, "%s is not an approved epic", epic.ID).About(epic.ID.String())
}

// Retry lets an epic's parked subtasks start again, and returns how many. In a
// plan it also resumes those that were stopped or reverted, since running the
// plan again asks for all of it. Only what the owner has skipped stays out.
func (s *Store) Retry(ctx context.Context, epicRef string) (int, error) {
	return write(ctx, s, Program(), toManage, func(t *tx) (resumed int) {
		epic := t.writable(epicRef)
		t.approved(epic)
		for _, c := range t.subtree(epic)[1:] {
			if c.Status.waiting() && (c.Parked != "" || c.Paused == PausedByProgram || c.Paused == PausedOwner && epic.IsPlan()) {
				t.pause(c, false)
				t.save(c)
				resumed++
			}
		}
		return resumed
	})
}

// Runs returns the approved epics, in outline order.
func (s *Store) Runs(ctx context.Context) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card { return values(t.runs()) })
}

func (t *tx) runs() []*Card { return t.find(`WHERE run != 'null' ORDER BY rank`) }
