package guard

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/git"
)

// checkChange checks a git command that changes the project's repository. Only
// an agent that writes files may, and only its own worktree and branch.
func (g gitCall) checkChange(settings []string) {
	if g.Writes != WritesFiles {
		g.deny(g.whereToWrite()+"; git log, diff, show and status are yours to use", "a %s does not change the repository, and git %s does", g.Role, g.verb)
	}
	for _, place := range g.places {
		known, _, _ := strings.Cut(g.absolute(place), unknown)
		if known == "" {
			g.deny("spell the folder out", "the guard cannot tell in which repository git %s would run", g.verb)
		} else if dir := g.resolve(known, edit); !holds(g.Worktree, dir) {
			g.deny(g.whereToWrite(), "git %s would change %s, which is outside your worktree", g.verb, dir)
		}
	}
	if g.has("--no-verify") || g.verb == "commit" && g.has("-n") ||
		slices.ContainsFunc(settings, func(setting string) bool { return strings.HasPrefix(strings.ToLower(setting), "core.hookspath") }) {
		g.deny("fix what they report", "the repository's git hooks run on agents' commits too")
	}
	if oneOf(g.verb, gitShared) {
		g.checkShared()
	} else {
		g.checkEdit()
	}
}

func (g gitCall) checkShared() {
	switch g.verb {
	case "branch":
		// A new branch, such as a backup before a rebase, takes nothing from anyone.
		if len(g.flags) > 0 || g.operand(0) == g.Target {
			g.deny(closeInstead, "agents do not move, rename or delete branches")
		}
	case "update-ref", "symbolic-ref":
		g.deny(closeInstead, "agents do not move refs by hand")
	case "worktree":
		g.deny("to try something elsewhere, make a copy: git clone . $(mktemp -d)", "overstory makes and removes the worktrees")
	case "config":
		g.deny("pass the setting to one command: git -c NAME=VALUE ...", "git's configuration is shared with the user and every agent")
	default:
		g.deny("do without it, or "+askInstead, "git %s changes what the user and every agent share", g.verb)
	}
}

func (g gitCall) checkEdit() {
	switch g.verb {
	case "checkout", "switch":
		g.checkCheckout()
	case "restore":
		g.write(revert, g.operands...)
	case "fetch", "pull":
		if g.fetchesIntoBranch() {
			g.deny(closeInstead, "this would move a local branch")
		}
	case "rebase":
		branch := g.operand(1)
		if g.has("--root") {
			branch = g.operand(0)
		}
		if g.has("--update-refs") || !g.isOwnOrDetached(branch) {
			g.deny("rebase only your own: git rebase "+g.Target, "this would rewrite a branch that is not yours")
		}
	case "stash":
		g.checkStash()
	case "clean":
		g.denyRemovingIgnored(g.has("-x -X") && (len(g.operands) == 0 || slices.Contains(g.operands, ".")))
	case "rm":
		if !g.has("--cached") {
			g.write(remove, g.operands...)
		}
	case "mv":
		invocation{shell: g.shell, name: "mv", args: g.operands}.transfer()
	case "lfs":
		if oneOf(g.operand(0), "migrate prune uninstall") {
			g.checkShared()
		}
	}
}

func (g gitCall) denyRemovingIgnored(removes bool) {
	if removes {
		g.deny("leave ignored files out, or name the folder to clean", "this would also remove the ignored files that were put there for you")
	}
}

// checkCheckout keeps an agent on its branch: on any other, its next commit
// would move somebody else's, or never land.
func (g gitCall) checkCheckout() {
	branch, paths := g.operand(0), from(g.operands, 1)
	created := g.value("-b -B -c -C --create --force-create --orphan")
	switch {
	case created != "":
		if created != g.Branch {
			g.denyLeaving(created)
		}
	case g.has("-t --track"):
		g.denyLeaving(branch)
	case g.dashes >= 0 && g.dashes < len(g.operands):
		g.write(revert, g.operands[g.dashes:]...)
	case g.verb == "checkout" && (g.has("--ours --theirs -p --patch") || branch != g.Target && g.namesFiles(branch)):
		g.write(revert, g.operands...)
	case len(paths) > 0:
		g.write(revert, paths...)
	case !g.has("-d --detach") && !g.isOwnOrDetached(branch) && !g.inNestedRepository():
		g.denyLeaving(branch)
	}
}

func (g gitCall) denyLeaving(branch string) {
	g.deny("stay on "+cmp.Or(g.Branch, "yours")+"; read another branch with git show BRANCH:FILE, bring one in as with git merge "+cmp.Or(g.Target, "BRANCH")+", and restore a file with git restore FILE",
		"%s is not your branch", branch)
}

func (g gitCall) namesFiles(word string) bool {
	if word == "" {
		return false
	}
	if strings.Contains(word, "*") || strings.HasPrefix(word, "./") || exists(g.absolute(word)) {
		return true
	}
	rel, inside := under(g.Worktree, g.resolve(g.absolute(word), remove))
	deleted, _ := git.Repo{Dir: g.Worktree}.Tracks(context.Background(), rel) // in doubt, it is a branch
	return inside && deleted
}

// checkStash keeps an agent to the stash that the git on its PATH gives it. Entries
// there are the proof that its shell finds that git, and so the right to drop any.
func (g gitCall) checkStash() {
	switch verb := g.operand(0); {
	case g.byPath:
		g.deny("call git by its name alone, which gives you a stash of your own", "this git would use the user's stash")
	case verb == "branch", oneOf(verb, "clear drop") && !g.hasOwnStash():
		g.deny("leave the entry there, and commit to your own branch to set work aside", "the stash is shared with the user, and none of it is yours")
	}
	g.denyRemovingIgnored(g.has("-a --all"))
}

func (g gitCall) hasOwnStash() bool {
	_, err := git.Repo{Dir: g.Worktree}.Resolve(context.Background(), git.StashRef(g.Branch))
	return err == nil
}

// isOwnOrDetached reports whether checking out rev leaves every other branch
// where it is.
func (g gitCall) isOwnOrDetached(rev string) bool {
	isCommit := len(rev) >= 7 && strings.Trim(rev, "0123456789abcdef") == ""
	return rev == g.Branch || rev == "" || rev != g.Target &&
		(isCommit || oneOf(rev, "- HEAD FETCH_HEAD ORIG_HEAD") || strings.ContainsAny(rev, "~^") || strings.HasPrefix(rev, "origin/"))
}

// inNestedRepository reports whether git runs in a submodule, whose branches
// are this worktree's alone.
func (g gitCall) inNestedRepository() bool {
	tree, err := checkoutAround(g.resolve(g.dir, edit))
	return err == nil && tree.Top != g.Worktree && holds(g.Worktree, tree.Top)
}
