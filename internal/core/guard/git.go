package guard

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// The git commands that need no closer look. One that is in no list may be an
// alias for anything, and is denied.
const (
	gitReads = `annotate blame cat-file check-attr check-ignore check-mailmap check-ref-format cherry count-objects
		describe diff difftool diff-files diff-index diff-tree for-each-ref fsck grep hash-object help interpret-trailers log
		ls-files ls-remote ls-tree merge-base merge-tree name-rev patch-id range-diff rev-list rev-parse shortlog show
		show-branch show-ref status stripspace var verify-commit verify-tag version whatchanged`
	// gitEdits change only the worktree that they run in, and its branch.
	gitEdits = `add am apply bisect checkout checkout-index cherry-pick clean commit commit-tree lfs merge merge-file mv
		pull read-tree rebase rerere reset restore revert rm sparse-checkout stage stash submodule subtree switch
		update-index write-tree`
	// gitShared change what all worktrees share, unless they only list it.
	gitShared = `branch config fast-import filter-branch filter-repo gc maintenance notes pack-refs prune reflog remote
		repack replace symbolic-ref tag update-ref worktree`
	gitPushes = "push send-pack http-push send-email"
)

// gitCall is a git command, past its global options.
type gitCall struct {
	*shell
	options
	verb   string
	byPath bool
	places []string // the folders that say which repository it works on
}

func (c invocation) git() string {
	global := parseLeading(c.args, "-C -c --git-dir --work-tree --namespace --config-env")
	g := gitCall{shell: c.fork(), verb: global.operand(0), byPath: c.byPath}
	for _, dir := range global.values("-C") {
		g.dir = g.absolute(dir)
	}
	g.places = []string{cmp.Or(global.value("--git-dir"), g.vars["GIT_DIR"], ".")}
	for _, place := range []string{global.value("--work-tree"), g.vars["GIT_WORK_TREE"], g.vars["GIT_INDEX_FILE"]} {
		if place != "" {
			g.places = append(g.places, place)
		}
	}
	// The n in -uno is part of a value, and not -n.
	args := slices.DeleteFunc(slices.Clone(from(global.operands, 1)), func(arg string) bool { return oneOf(arg, "-uno -unormal") })
	g.options = parse(args, gitValued(g.verb))
	if g.verb == "" || g.has("--help") || len(g.flags) == 1 && g.has("-h") && len(g.operands) == 0 {
		return unknown
	}
	g.checkNestedCommands(args)
	g.checkOutputFiles()
	switch {
	case oneOf(g.verb, gitPushes) || oneOf(g.verb, "lfs subtree svn p4") && oneOf(g.operand(0), "push dcommit submit"):
		g.deny(closeInstead, "agents do not push")
	case g.onlyReads():
	case !oneOf(g.verb, gitEdits+" "+gitShared+" fetch"):
		g.deny("use git's own commands by their full names", "the guard does not know what git %s does", g.verb)
	case g.verb == "config" && g.has("--global --system"):
		g.deny("pass the setting to one command: git -c NAME=VALUE ...", "that is the user's own git configuration")
	case !g.inScratchRepository():
		g.checkChange(global.values("-c --config-env"))
	}
	return g.output()
}

// gitValued returns the flags of a git command that take a value, as far as a
// value could be taken for an operand or a flag that matters.
func gitValued(verb string) string {
	switch verb {
	case "commit", "merge", "stash", "revert", "cherry-pick":
		return "-m -F -C -c -X --message --file --author --date --fixup --squash"
	case "checkout", "switch":
		return "-b -B -c -C --create --force-create --orphan"
	case "rebase", "difftool":
		return "-x -s -X --exec --extcmd --onto --strategy"
	case "branch", "tag":
		return "--contains --no-contains --merged --no-merged --points-at --sort --format"
	case "config":
		return "-f --file --type --default"
	case "restore", "clean":
		return "-s -e --source --exclude"
	case "clone", "init":
		return "-b -c -o --branch --depth --filter --initial-branch --reference"
	case "archive", "format-patch":
		return "-o --output --output-directory"
	}
	return "--output"
}

// onlyReads reports whether the command changes no repository that exists.
func (g gitCall) onlyReads() bool {
	sub := g.operand(0)
	switch g.verb {
	case "archive", "bundle", "clone", "format-patch", "init":
		return true // they write files, which were checked as such
	case "branch", "tag":
		return !g.has("-d -D -m -M -c -C -f -u --delete --move --copy --force --set-upstream-to --unset-upstream") &&
			(sub == "" || g.has("-l -n --list --contains --merged --no-merged --points-at"))
	case "config":
		return oneOf(sub, "get list") || g.has("-l --list --get --get-all --get-regexp -f --file") ||
			len(g.operands) == 1 && !g.has("--unset --unset-all --remove-section") && sub != "edit"
	case "fetch":
		return !g.fetchesIntoBranch()
	case "remote":
		return sub == "" || oneOf(sub, "show get-url update")
	case "reflog":
		return !oneOf(sub, "expire delete drop")
	case "symbolic-ref":
		return len(g.operands) < 2 && !g.has("-d --delete")
	case "notes", "submodule", "replace":
		return sub == "" || oneOf(sub, "list show status summary")
	case "stash", "worktree", "lfs", "bisect", "rerere", "sparse-checkout":
		return oneOf(sub, "list show log status ls-files env version")
	case "apply":
		return g.has("--check --stat --numstat --summary") && !g.has("--apply")
	case "clean", "add", "rm", "mv":
		return g.has("-n --dry-run")
	}
	return oneOf(g.verb, gitReads)
}

func (g gitCall) fetchesIntoBranch() bool {
	return slices.ContainsFunc(from(g.operands, 1), func(refspec string) bool {
		_, to, _ := strings.Cut(refspec, ":")
		return to != "" && !strings.HasPrefix(to, "refs/remotes/")
	})
}

// checkOutputFiles checks the files that git writes outside any index.
func (g gitCall) checkOutputFiles() {
	g.write(edit, g.values("--output")...)
	switch {
	case g.verb == "archive":
		g.write(edit, g.value("-o"))
	case g.verb == "bundle" && g.operand(0) == "create":
		g.write(edit, g.operand(1))
	case g.verb == "format-patch" && !g.has("--stdout"):
		g.write(sweep, cmp.Or(g.value("-o --output-directory"), ".")+"/"+unknown)
	case g.verb == "clone":
		g.write(edit, cmp.Or(g.operand(1), strings.TrimSuffix(path.Base(g.operand(0)), ".git")))
	case g.verb == "init":
		g.write(sweep, cmp.Or(g.operand(0), "."))
	case g.verb == "config" && len(g.operands) > 1 && !g.has("--get --get-all --get-regexp"):
		g.write(edit, g.value("-f --file"))
	}
}

// checkNestedCommands follows the commands that git is asked to run.
func (g gitCall) checkNestedCommands(args []string) {
	switch {
	case oneOf(g.verb, "rebase difftool"):
		for _, script := range g.values("-x --exec --extcmd") {
			g.fork().code(script)
		}
	case g.verb == "bisect" && first(args) == "run":
		g.fork().run(args[1:], "")
	case g.verb == "submodule" && g.operand(0) == "foreach":
		command := parseLeading(args[slices.Index(args, "foreach")+1:], "").operands
		g.fork().code(strings.Join(command, " "))
	}
}

// inScratchRepository reports whether the command works on a repository that
// the agent made for an experiment.
func (g gitCall) inScratchRepository() bool {
	return !slices.ContainsFunc(g.places, func(place string) bool {
		known, _, _ := strings.Cut(g.absolute(place), unknown)
		return known == "" || !g.isScratch(g.resolve(known, edit))
	})
}

func (g gitCall) output() string {
	switch {
	case g.verb == "rev-parse" && g.has("--show-toplevel --git-dir --absolute-git-dir --git-common-dir"):
		tree, err := checkoutAround(g.resolve(g.dir, edit))
		switch {
		case err != nil || strings.Contains(g.dir, unknown):
		case g.has("--show-toplevel"):
			return tree.Top + "\n"
		case g.has("--git-common-dir"):
			return tree.CommonDir + "\n"
		default:
			return tree.GitDir + "\n"
		}
	case g.has("--show-current") || g.has("--abbrev-ref") && g.operand(0) == "HEAD":
		return g.Branch + "\n"
	case oneOf(g.verb, "rev-parse merge-base"):
		return "0123abc\n" // any commit will do
	case g.verb == "ls-files" || g.has("--name-only") || g.verb == "grep" && g.has("-l"):
		return g.filesIn(nil)
	}
	return unknown + "\n"
}
