package landing

import (
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/merge"
)

func resolveBrief(c merge.Conflict) string {
	return text.Paragraphs(
		fmt.Sprintf("The task has been done, on %s, but conflicts with what has landed on %s since. That merge is under way in your worktree. "+
			"Resolve the conflicts in %s so that both sides' intentions survive, and change no other file.", c.Branch, c.Target, strings.Join(c.Files, ", ")),
		fmt.Sprintf("- The base, %.12s: `git show :1:FILE`\n- %s, %.12s: `git show :2:FILE`\n- The task, %.12s: `git show :3:FILE`", c.Base, c.Target, c.Tip, c.Head),
		commonBrief(c))
}

func redoBrief(c merge.Conflict) string {
	return text.Paragraphs(
		fmt.Sprintf("The task was done once, on %s, but that cannot be merged with what has landed on %s since: they conflict in %s. "+
			"Your worktree has %[2]s as it is now. Do the task again there, and keep what has landed: work that drops a line of it is rejected.", c.Branch, c.Target, strings.Join(c.Files, ", ")),
		commonBrief(c))
}

// commonBrief is what both tiers are told: how to finish, and both sides' work.
func commonBrief(c merge.Conflict) string {
	brief := fmt.Sprintf("You have one turn, and nobody can answer questions in it. The files are taken as you leave them, committed or not. "+
		"If it cannot be done, say why with: `overstory task close %s --fail REASON`", c.Task)
	for _, landed := range c.Landed {
		description := text.ClipTo(landed.Description, text.ClipLimit, "Read them with: `overstory task show "+landed.Task+"`")
		brief = text.Paragraphs(brief, "### Landed meanwhile: "+text.Summary(landed.Title), description)
	}
	change := text.Fenced("diff", c.Diff)
	if text.Clip(c.Diff) != c.Diff {
		change = fmt.Sprintf("It is long. Read it with: `git diff %.12s %.12s`", c.Base, c.Head)
	}
	return text.Paragraphs(brief, "### The task's own change", change)
}
