package git

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// longCommands read where the branch is, take their time with no lock held, and then
// count on its not having moved.
var longCommands = []string{"pull", "rebase", "merge", "commit", "cherry-pick", "revert", "am", "stash", "checkout", "switch", "reset", "svn", "filter-branch"}

// Command is a git command that somebody is running.
type Command struct {
	PID  int
	Name string // such as "pull"
}

// Busy returns a command under way in the checkout that a move of its branch would
// upset, if there is one. One whose hook has started us does not count, since it
// waits for us.
func (r Repo) Busy() (Command, bool) {
	here, err := Find(r.Dir)
	if err != nil {
		return Command{}, false
	}
	for _, p := range proc.Running("git") {
		name := subcommand(p.Args)
		if !slices.Contains(longCommands, name) || slices.Contains(proc.Ancestors(), p.PID) {
			continue
		}
		if proc.WorkingDir(p.PID) == here.Top { // git goes there before it begins
			return Command{p.PID, name}, true
		}
	}
	return Command{}, false
}

// subcommand returns what a git command line does, or "" if it only shows something.
func subcommand(args []string) string {
	for i := 1; i < len(args); i++ {
		switch arg := args[i]; {
		case slices.Contains([]string{"-c", "-C", "--git-dir", "--work-tree", "--namespace", "--config-env"}, arg):
			i++
		case strings.HasPrefix(arg, "-"):
		case slices.Contains(args, "--help"), arg == "stash" && (slices.Contains(args, "list") || slices.Contains(args, "show")):
			return "" // these may sit in a pager for hours
		default:
			return arg
		}
	}
	return ""
}
