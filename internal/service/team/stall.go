package team

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/mail"
)

// This file is about an agent that has stopped short of finishing its task.

// WorkMark names what an agent's worktree holds, committed or not. A new mark is
// progress. It is "" if the agent can make none that shows, or the tree cannot be read.
func WorkMark(ctx context.Context, a agents.Agent) string {
	if a.ReadOnly || a.Command != "" { // a command starts afresh each time
		return ""
	}
	tree := git.Repo{Dir: a.Worktree}
	work, err := tree.Snapshot(ctx, "Work so far")
	if err != nil {
		return ""
	}
	mark, _ := tree.TreeID(ctx, work)
	return mark
}

// reminderFor names every way on, so that an agent which is stuck does not pretend.
func reminderFor(a agents.Agent) mail.Draft {
	opening := fmt.Sprintf("You ended your turn, and %s is still open.", a.Task)
	if a.Ending == agents.EndedForCommand {
		opening += " What you left running has not ended. If it is a server, do not wait for it."
	}
	ways := fmt.Sprintf("- Go on, and when it is done: overstory task close %s --reason TEXT\n", a.Task) +
		"- To ask something, end your turn with the question. It is passed on, and the answer wakes you.\n"
	if !a.ReadOnly {
		ways += "- For a file that is not yours: overstory scope request FILE --why TEXT\n"
	}
	ways += "- To wait for a command, wait for it inside your turn.\n" +
		fmt.Sprintf("- If it cannot be done: overstory task close %s --fail REASON", a.Task)
	return mail.Draft{To: a.Name, Subject: "Your task is not finished", Body: opening + "\n" + ways}
}

// whyGivenUp says why the loop gives an agent's task up.
func whyGivenUp(a agents.Agent) string {
	switch {
	case a.TurnFailed():
		return "its model's provider keeps turning its requests down: " + a.Detail
	case !a.Running():
		return "its program ended again before it had got any further: " + a.Detail
	case a.Ending == agents.EndedForCommand:
		return "it has got no further since a reminder, and still " + a.Detail
	}
	return "it ended its turn again without finishing"
}

func withLastWords(why string, a agents.Agent) string {
	if a.LastWords == "" {
		return why
	}
	return text.Paragraphs(why, "Its last words: "+a.LastWords)
}
