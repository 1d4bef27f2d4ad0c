// Package guard decides whether an agent may make a tool call.
//
// Shell commands are parsed and followed as a shell would run them, never
// matched against patterns, so quoted text is data and no spelling of a command
// is special. Nothing is run and the guard changes nothing: the file system is read
// only to resolve paths. Every denial says what to do instead, and a call that
// the guard cannot follow is denied.
//
// It is a seat belt. A program that it does not know may write anything, and
// the checks at landing are what hold then.
package guard

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Writes is what a role may change. Any other value is taken as WritesNothing.
type Writes string

// What a role's definition can say that it writes.
const (
	WritesFiles   Writes = "files"
	WritesSpecs   Writes = "specs"
	WritesNothing Writes = "nothing"
)

// Policy is what one agent may do.
type Policy struct {
	Role   string
	Writes Writes

	Worktree string // the agent's own, in a folder named after it
	Root     string // the project's checkout
	State    string // the project's databases and locks
	Home     string // the user's home folder
	Branch   string // the agent's own
	Target   string // where its work lands
	Task     string // its own, if it has one
	Parent   string // whom it asks; "" is the owner
	Guest    bool   // Worktree is its caller's checkout

	Files  scope.Scope            // its own; none means whatever nobody owns
	Shared scope.Scope            // what any writer may change
	Owners map[string]scope.Scope // the files of each other agent
	Rules  []Rule                 // the project's own

	// HideLog makes an empty file at rel in the worktree that git does not see, and reports
	// whether it has. With it, an agent may write a new log beside files that are not its own.
	HideLog func(rel string) bool `json:"-"`
}

// Check returns nil if the agent, standing in cwd, may call tool. Otherwise it
// returns a fault.Forbidden that says why not and what to do instead.
func (p Policy) Check(tool runtime.Tool, cwd string) (err error) {
	defer func() {
		if failure := recover(); failure != nil {
			err = fault.New(fault.Forbidden, "the guard failed on this call (%v)", failure).Hint("write it more simply")
		}
	}()
	for _, dir := range []*string{&p.Worktree, &p.Root, &p.State, &p.Home} {
		if *dir != "" {
			*dir = safefile.Resolve(*dir)
		}
	}
	if cwd == "" {
		cwd = p.Worktree
	}
	if tool.BySubagent {
		return p.checkSubagentCall(tool, cwd)
	}
	s := newShell(&verdict{Policy: p}, cwd)
	s.tool(tool)
	for _, rel := range s.logs {
		if s.denial == nil && !p.HideLog(rel) {
			s.denyUnowned(rel)
		}
	}
	return s.denial
}

// verdict is the judging of one call. The first denial stands, so the code that
// follows a command need not stop for one.
type verdict struct {
	Policy
	denial error
	steps  int
	links  map[string]string // the links that the command has made so far
	logs   []string          // the new ones that it writes, for HideLog

	callsOverstory bool
	deleting       bool // the program only removes, and puts nothing in the place
}

// deny refuses the call. The reason is formatted as by fmt.Sprintf.
func (v *verdict) deny(instead, reason string, args ...any) {
	if v.denial == nil {
		text := strings.NewReplacer(unknown, "…", foundByName, "…").Replace(fmt.Sprintf(reason, args...))
		instead = strings.NewReplacer(ownTask, cmp.Or(v.Task, "ID"), ownParent, cmp.Or(v.Parent, "orchestrator")).Replace(instead)
		v.denial = fault.New(fault.Forbidden, "%s", text).Hint("%s", instead)
	}
}

// maxSteps bounds the statements, words and files that one call may cost.
const maxSteps = 50_000

// step counts one unit of work, and reports whether there is reason to do it.
func (v *verdict) step() bool {
	v.steps++
	if v.steps > maxSteps {
		v.deny("split it into smaller commands", "this command is too large for the guard to follow")
	}
	return v.denial == nil
}

// In what to do instead, these stand for the agent's task and its parent.
const ownTask, ownParent = "{task}", "{parent}"

// What to do instead, where several denials share it.
const (
	askInstead   = "ask with: overstory mail send --to " + ownParent + " --type question --subject SUBJECT --body BODY, and end your turn"
	slingInstead = "do the work yourself or, if your role has workers, start one with: overstory sling ID --name NAME"
	closeInstead = "commit to your own branch and finish with: overstory task close " + ownTask + " --reason TEXT; the merge queue lands it"
)

func (s *shell) tool(tool runtime.Tool) {
	if runtime.AsksPerson(tool.Name) {
		s.deny(askInstead, "%s waits for a person, and none is here", tool.Name)
	}
	switch tool.Name {
	case "EnterPlanMode", "ExitPlanMode":
		s.deny("go ahead with the task, which needs no approval", "%s waits for a person, and none is here", tool.Name)
	case "Agent":
		s.checkSubagentStart(tool)
	case "Task", "TeamCreate", "Workflow", "RemoteTrigger", "spawn_agent", "spawn_agents_on_csv", "task":
		s.deny(slingInstead, "%s starts an agent that overstory cannot see", tool.Name)
	case "SendMessage":
		s.deny("use: overstory mail send --to NAME --subject SUBJECT --body BODY", "%s goes round the team's mail", tool.Name)
	case "CronCreate", "ScheduleWakeup":
		s.deny("end your turn; mail wakes you when there is something to do", "%s starts turns that overstory has not asked for", tool.Name)
	case "EnterWorktree", "ExitWorktree":
		s.deny("stay in "+s.Worktree, "overstory makes and removes the worktrees")
	case "state_write", "state_clear", "mcp__overstory__state_write", "mcp__overstory__state_clear":
		s.checkSessionState(tool.Name)
	case "PowerShell":
		s.deny("use the Bash tool", "the guard cannot read PowerShell")
	}
	if isCodexTeamTool(tool.Name) {
		s.deny(slingInstead, "%s works with agents that overstory cannot see", tool.Name)
	}
	s.checkCommandRules(tool.Name, slices.Concat(tool.Reads, tool.Writes))
	for _, file := range tool.Writes {
		s.checkPath(s.absolute(s.expandTilde(file)), edit)
	}
	if tool.Command == "" {
		return
	}
	s.script(tool.Command)
	if name := s.changedIdentity(); name != "" {
		s.deny("set it for one command only, as in: NAME=value COMMAND", "this would leave %s changed, and overstory knows you by it", name)
	}
}

// checkSessionState checks a change to the modes or the plans that a checkout records for its
// sessions. A guest would end its caller's work with that, or keep it from ending.
func (s *shell) checkSessionState(what string) {
	if s.Guest {
		s.deny("say in your answer what should change", "%s would change the state of your caller's session", what)
	}
}
