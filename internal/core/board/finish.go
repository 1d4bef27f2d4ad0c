package board

import (
	"context"
	"slices"
	"strings"
)

// The flags of a done request. The caller sets them from its evidence.
const (
	FlagAcceptanceCouldNotRun = "acceptance_could_not_run"
	FlagBaselineMissing       = "baseline_missing"
	FlagNoChangeInTree        = "no_change_in_tree"
	FlagTestsOrBuildChanged   = "tests_or_build_changed" // does not hold back a lane
	FlagOverlap               = "overlap"
)

// AutoAcceptComment marks a subtask that was accepted without the owner.
const AutoAcceptComment = "Accepted automatically: the acceptance command passed"

// WaitReason is why a done request is pending. All but WaitLanding wait for
// the owner.
type WaitReason string

// The reasons, in the order in which they are checked.
const (
	WaitNone                WaitReason = ""
	WaitNoCommand           WaitReason = "no_command"            // nothing can vouch for it
	WaitCouldNotRun         WaitReason = "could_not_run"         // the command did not start
	WaitFlagged             WaitReason = "flagged"               // its evidence has a flag
	WaitCommandChanged      WaitReason = "command_changed"       // what passed is not its command
	WaitClosesWithProposals WaitReason = "closes_with_proposals" // it would cancel proposals
	WaitReview              WaitReason = "review"                // its run has every landing reviewed
	WaitCheck               WaitReason = "check"                 // see AskOwner
	WaitLanding             WaitReason = "landing"               // it only has to land
)

// Finishable is a subtask that may finish, and its accept command, if any.
type Finishable struct {
	Card      Card
	AcceptCmd string
}

// CheckFinishable refuses what a done request would be refused for, so that
// the caller need not run the accept command in vain.
func (s *Store) CheckFinishable(ctx context.Context, a Actor, ref string) (Finishable, error) {
	return view(ctx, s, func(t *tx) Finishable {
		t.as(a, toPlan)
		c := t.writable(ref)
		t.finishable(c)
		return Finishable{*c, t.acceptCmd(c)}
	})
}

func (t *tx) finishable(c *Card) {
	t.subtask(c, "finish")
	t.is(c, !c.Status.Finished(), "finish")
	if t.actor.Role.has(toWork) {
		t.heldBy(c, t.actor.Agent)
	}
	t.guard(c)
}

// guard is the finishing guard.
func (t *tx) guard(c *Card) {
	items := each(only(c.Checklist, func(item Check) bool { return !item.Done }), func(item Check) string { return item.Text })
	t.need(len(items) == 0, CodeGuardOpenItems, "%s has unticked items: %s", c.ID, strings.Join(items, ", ")).About(items...)
	t.need(!c.Blocked, CodeGuardBlocked, "%s is flagged as blocked", c.ID).About(c.ID.String())
	t.none(t.openBlockers(c), CodeGuardBlockers, "%s still waits for", c.ID)
}

func (t *tx) acceptCmd(c *Card) string {
	if c.AcceptCmd != nil {
		return *c.AcceptCmd
	}
	return t.settings().AcceptCmd
}

// waitFor works out what a done request on c has to wait for. A lane's command
// runs when it lands, so there is none to have passed yet.
func (t *tx) waitFor(c *Card, in RequestInput) FiledRequest {
	lane, cmd, run := c.inLane(), t.acceptCmd(c), t.run(c)
	flagged := slices.ContainsFunc(in.Flags, func(flag string) bool { return !lane || flag != FlagTestsOrBuildChanged })
	var closes, proposals []*Card
	if !lane || run != nil && !t.inPlan(c) { // a plan or a sling never stalls on a proposal
		closes, proposals = t.wouldClose(c)
	}
	switch {
	case !lane && cmd == "":
		return FiledRequest{Wait: WaitNoCommand}
	case slices.Contains(in.Flags, FlagAcceptanceCouldNotRun):
		return FiledRequest{Wait: WaitCouldNotRun}
	case flagged:
		return FiledRequest{Wait: WaitFlagged}
	case !lane && cmd != strings.TrimSpace(in.PassedCmd):
		return FiledRequest{Wait: WaitCommandChanged}
	case len(proposals) > 0:
		return FiledRequest{Wait: WaitClosesWithProposals, Closes: values(closes), Proposals: values(proposals)}
	case lane && run != nil && run.Review:
		return FiledRequest{Wait: WaitReview}
	case lane:
		return FiledRequest{Wait: WaitLanding}
	}
	return FiledRequest{}
}

// wouldClose returns the containers that c is the last subtask of, and the
// subtasks proposed under them.
func (t *tx) wouldClose(c *Card) (closes, proposals []*Card) {
	for _, above := range t.ancestors(c) {
		if rest := above.below.plus(c.weight(), -1); rest.Done == rest.Live && rest.Asking == 0 {
			closes = append(closes, above)
		}
	}
	if n := len(closes); n > 0 && closes[n-1].below.Proposed > 0 {
		proposals = only(t.subtree(closes[n-1]), func(c *Card) bool { return !c.container() && isProposal(c) })
	}
	return closes, proposals
}

// finish accepts the done request r, whose text ends the close comment.
func (t *tx) finish(c *Card, r *Request, by DecidedBy, comment string) {
	t.decide(c, r, RequestAccepted, by, comment)
	t.setStatus(c, StatusDone, ReleaseAccepted)
	t.confirm(c)
	claim := Comment{Author: AuthorProgram, Subagent: r.Subagent, Body: r.Comment, Close: true}
	if c.Lane != nil && r.Agent == c.WorkedBy {
		claim.Body = t.detail(c).Summary()
	}
	if r.Agent != "" {
		claim.Author = AgentAuthor(r.Agent)
	}
	t.comment(c, claim)
}
