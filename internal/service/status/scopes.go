package status

import (
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/board"
)

// wantedFiles are the scope requests that neither a parent nor the loop will settle.
func wantedFiles(s Snapshot) (needs []Need) {
	for _, r := range s.scopeRequests {
		a := s.Agent(r.Agent)
		n := Need{Subject: r.CardID.String(), Text: text.Summary(s.owners.Describe(r)), Detail: r.Comment, Agent: a.Name, Since: r.CreatedAt}
		owners := s.owners.InTheWayOf(r)
		stopped := slices.IndexFunc(owners, func(name string) bool { return s.Agent(name).Phase == agents.Stopped && !s.Agent(name).Done })
		switch {
		case r.Wait == board.WaitOwner, r.Wait == board.WaitNone && !s.willRead(a.Parent):
			n.Kind, n.Request, n.Command = NeedRequest, r.ID, CommandLine("board", "accept", r.ID)
		case r.Wait == board.WaitFiles && stopped >= 0 && a.Running():
			n.Kind, n.Agent, n.Command = NeedPaused, owners[stopped], CommandLine("resume", owners[stopped])
			n.Text += ", but " + n.Agent + " was stopped"
		default:
			continue
		}
		needs = append(needs, n)
	}
	return needs
}

// willRead reports whether the named agent is in a turn, or has mail that begins one.
func (s Snapshot) willRead(name string) bool {
	return s.isRunning(name) && (s.Agent(name).Phase != agents.Idle || s.inboxes[name].Count > 0)
}

// AsksForFiles reports whether a pending request is a scope request.
func (s Snapshot) AsksForFiles(request string) bool {
	return slices.ContainsFunc(s.scopeRequests, func(r board.Request) bool { return r.ID == request })
}
