package scopes

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/suite"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
)

// Answer is what an agent is told at once.
type Answer struct {
	Granted []string `json:"granted"` // it may change these now
	// Stale are those of them that the target has a newer version of than its branch.
	Stale   []string `json:"stale,omitempty"`
	Target  string   `json:"target"`
	Waiting []Wait   `json:"waiting"`
}

// Wait is a part of what was asked for that has to wait.
type Wait struct {
	Request string   `json:"requestId"`
	Files   []string `json:"files"`
	// Decider is the address of whoever has to say yes. Without one, only Owners are in the way.
	Decider string   `json:"decider,omitempty"`
	Because string   `json:"because,omitempty"` // why that is the owner
	Owners  []string `json:"owners,omitempty"`
}

// Request asks for more files for the calling agent. To ask again changes nothing.
func (s *Service) Request(ctx context.Context, who access.Caller, names []string, why string) (Answer, error) {
	a, err := s.asker(ctx, who)
	if err != nil {
		return Answer{}, err
	}
	files, err := s.askable(ctx, a, who.Role(), names)
	if err != nil {
		return Answer{}, err
	}
	protected, err := s.protected(ctx, a, files)
	if err != nil {
		return Answer{}, err
	}
	answer := Answer{Target: a.Target, Waiting: []Wait{}}
	err = s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.fileRequests(ctx, a.Name, files, protected, why); err != nil {
			return err
		}
		return s.fillAnswer(ctx, a, files, &answer)
	})
	if err != nil {
		return Answer{}, err
	}
	answer.Stale = s.stale(ctx, a, answer.Granted)
	return answer, s.rebrief(ctx, a.Name)
}

// asker returns the calling agent, if it is one that can own files.
func (s *Service) asker(ctx context.Context, who access.Caller) (agents.Agent, error) {
	if err := who.May(access.Work, "ask for files"); err != nil {
		return agents.Agent{}, err
	}
	if who.Name() == "" {
		return agents.Agent{}, fault.New(fault.Invalid, "only an agent asks for files").Hint("give one more with: overstory scope add NAME FILE")
	}
	a, err := s.Agents.Get(ctx, who.Name())
	switch {
	case err != nil:
		return a, err
	case a.ReadOnly:
		return a, fault.New(fault.Forbidden, "a %s changes no files", a.Role).Hint("say what should change when you finish")
	case a.Resolves() || a.Branch == "" || a.Task == "":
		return a, fault.New(fault.Forbidden, "%s works in a borrowed worktree, and can be given no files", a.Name).Hint("say what else should change when you finish")
	}
	return a, nil
}

// askable returns the files that are named, unless one could be nobody's.
func (s *Service) askable(ctx context.Context, a agents.Agent, role agents.Role, names []string) (scope.Scope, error) {
	names = slices.Clone(names)
	for i, name := range names {
		if rel, _ := filepath.Rel(safefile.Resolve(a.Worktree), safefile.Resolve(name)); filepath.IsAbs(name) && filepath.IsLocal(rel) {
			names[i] = rel
		}
	}
	files, err := scope.Parse(names...)
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, fault.New(fault.Invalid, "no file is named").Hint("name files from the repository's root")
	}
	policy, err := s.Guard.Policy(ctx, a, role)
	if err != nil {
		return nil, err
	}
	policy.Files, policy.Owners = files, nil
	if err := policy.Check(runtime.Tool{Name: "Write", Writes: files}, a.Worktree); err != nil {
		return nil, err
	}
	epics, err := s.Board.Runs(ctx)
	for _, epic := range epics {
		if epic.Going() && slices.Contains(files, epic.Run.Plan) {
			return nil, fault.New(fault.Forbidden, "%s is a running plan, and no agent's edit of it lands", epic.Run.Plan).
				Hint("leave it as it is; the run ticks your row")
		}
	}
	return files, err
}

// protected returns why each of the files that only the owner can give is one.
func (s *Service) protected(ctx context.Context, a agents.Agent, files scope.Scope) (map[string]string, error) {
	terms, _, err := s.Lifecycle.WithCurrentChecks(ctx, merge.Entry{Agent: a.Name, Branch: a.Branch, Task: a.Task})
	if err != nil {
		return nil, err
	}
	blobs, err := s.Repo.Files(ctx, git.Branch(a.Target))
	if err != nil {
		return nil, err
	}
	var unreadable error
	target := suite.Tree{Paths: slices.Sorted(maps.Keys(blobs)), Read: func(file string) []byte {
		content, err := s.Repo.ReadBlob(ctx, blobs[file])
		unreadable = cmp.Or(unreadable, err)
		return content
	}}
	judges := suite.Suite{Tests: s.Config.Merge.TestFiles, Gate: terms.Gate, Accept: []string{terms.Accept}}
	reasons := map[string]string{}
	for _, file := range files {
		if reason := judges.Protects(file, target); reason != "" {
			reasons[file] = reason
		} else if s.Config.Agents.ScopeRequests == "ask" {
			reasons[file] = "agents.scopeRequests is ask"
		}
	}
	return reasons, unreadable
}

// fileRequests files a request for each way that the files have to go, so that none
// waits for another's sake.
func (s *Service) fileRequests(ctx context.Context, name string, files scope.Scope, protected map[string]string, why string) error {
	a, err := s.Agents.Get(ctx, name)
	if err != nil {
		return err
	}
	owners, err := s.Slinger.Owners(ctx)
	if err != nil {
		return err
	}
	pending, err := s.Board.ScopeRequests(ctx)
	if err != nil {
		return err
	}
	var free, owned, forParent, forOwner board.FilesWanted
	for _, file := range s.Guard.Shared().Outside(scope.Scope(a.Files).Outside(files)) {
		taken := len(Owners(owners).of(scope.Scope{file}, name)) > 0
		switch {
		case slices.ContainsFunc(pending, func(r board.Request) bool { return r.Agent == name && scope.Scope(r.Wanted().Files).Covers(file) }):
		case len(a.Files) == 0 && (!taken || a.Run != ""): // it may change that as it is
		case len(a.Files) > 0 && protected[file] != "":
			forOwner.Files, forOwner.Because = append(forOwner.Files, file), cmp.Or(forOwner.Because, protected[file])
		case len(a.Files) > 0 && a.Run == "":
			forParent.Files = append(forParent.Files, file)
		case taken:
			owned.Files = append(owned.Files, file)
		default:
			free.Files = append(free.Files, file)
		}
	}
	for _, part := range []struct {
		board.FilesWanted
		wait board.WaitReason
	}{{free, board.WaitFiles}, {owned, board.WaitFiles}, {forParent, board.WaitNone}, {forOwner, board.WaitOwner}} {
		if len(part.Files) == 0 {
			continue
		}
		if err := s.file(ctx, a, part.FilesWanted, why, part.wait); err != nil {
			return err
		}
	}
	return nil
}

// file files one request, and grants it if it can.
func (s *Service) file(ctx context.Context, a agents.Agent, wanted board.FilesWanted, why string, wait board.WaitReason) error {
	r, err := s.Board.AskForFiles(ctx, board.Agent(a.Name), a.Task, wanted, why, wait)
	if err != nil {
		return err
	}
	pending, owners, err := s.Pending(ctx)
	if err != nil {
		return err
	}
	if isAmong(owners.Due(pending), r) {
		return s.grant(ctx, r, owners)
	}
	s.Lifecycle.NeedLoop(ctx)
	switch {
	case wait == board.WaitFiles:
		return s.Lifecycle.Log(ctx, a, event.Event{Kind: event.Blocked, Text: text.Summary(owners.Describe(r))})
	case wait == board.WaitOwner || a.Parent == "":
		return s.Lifecycle.Log(ctx, a, event.Event{Kind: event.AskedOwner, Level: event.Debug, Text: text.Summary(list(wanted.Files))}) // status shows it
	}
	return s.Outbox.Post(ctx, mail.Draft{
		From: a.Name, To: a.Parent, Priority: mail.High, Subject: text.Summary(a.Name + " asks for " + list(wanted.Files)),
		Body: text.Paragraphs(why, fmt.Sprintf("Grant it with: overstory board accept %[1]s\nRefuse it with: overstory board reject %[1]s --reason TEXT", r.ID)),
	})
}

func isAmong(requests []board.Request, r board.Request) bool {
	return slices.ContainsFunc(requests, func(other board.Request) bool { return other.ID == r.ID })
}

// fillAnswer says how things stand with the files that an agent has asked for.
func (s *Service) fillAnswer(ctx context.Context, a agents.Agent, files scope.Scope, answer *Answer) error {
	pending, owners, err := s.Pending(ctx)
	answer.Granted = files
	for _, r := range pending {
		wanted := r.Wanted()
		if r.Agent != a.Name || owners.has(r) || len(scope.Scope(wanted.Files).Inside(files)) == 0 {
			continue
		}
		w := Wait{Request: r.ID, Files: wanted.Files, Owners: owners.InTheWayOf(r)}
		switch r.Wait {
		case board.WaitOwner:
			w.Decider, w.Because = mail.Owner, wanted.Because
		case board.WaitNone:
			w.Decider = cmp.Or(a.Parent, mail.Owner)
		}
		answer.Granted, answer.Waiting = scope.Scope(wanted.Files).Outside(answer.Granted), append(answer.Waiting, w)
	}
	return err
}
