package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/browser"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// awaitPull waits until the first pull request is as wanted.
func awaitPull(t *testing.T, project forgekit.Project, what string, wanted func(forge.Pull) bool) (p forge.Pull) {
	t.Helper()
	client := project.Client()
	testkit.Eventually(t, "the pull request "+what, func() bool {
		p, _ = forge.PullOf(t.Context(), client, 1) // it may not be open yet
		return p.Number != 0 && wanted(p)
	})
	return p
}

// The manual's way to a merged pull request, with real Claude Code and a real Gitea. It takes
// the page's picture if TEST_PICTURES names a folder.
func TestClaudeAnswersACheckAndAReviewInItsOwnConversation(t *testing.T) {
	t.Parallel()
	w, server := newModelWorld(t, model.Steps(
		model.Write("limit.sh", "limit=100\n"), model.Bash(`echo "token:$GITEA_TOKEN:"`), finish("Allow 100 requests a minute"),
	).On("SC2148", model.Bash(`printf '#!/bin/sh\nlimit=100\n' > limit.sh`), finish("Name the shell")).
		On("from the environment", model.Bash(`printf '#!/bin/sh\nlimit=${LIMIT:-100}\n' > limit.sh`), finish("LIMIT sets it now, and 100 is the default")),
		"sh check.sh", "claude")
	w.Write("check.sh", "test ! -e limit.sh || sh -n limit.sh\n")
	w.Commit("Begin")
	gitea := forgekit.Gitea(t, w.Repo)
	gitea.Protect(forge.Protection{Approvals: 1, Checks: []string{"lint"}, UpToDate: true})
	w.Env = w.Env.With(gitea.Env()...)
	w.Run("config", "set", "forge.poll", "1s")
	w.Write("plan.md", "- [ ] Limit the requests\n  A client may make 100 in a minute.\n")

	run := w.openWindow(118, 30, `echo '$ overstory run plan.md --via prs'; overstory run plan.md --via prs`)
	first := awaitPull(t, gitea, "is open", func(forge.Pull) bool { return true })
	testkit.Eventually(t, "its agent has ended", func() bool { return w.Agent("builder-2").Phase == "finished" })
	gitea.Report(first.Head, "lint", forge.Failed, "limit.sh:1: SC2148: no shebang")
	second := awaitPull(t, gitea, "has the fix", func(p forge.Pull) bool { return p.Head != first.Head })
	gitea.Report(second.Head, "lint", forge.Passed, "")
	run.shows("waits for approval")
	contains(t, w.Run("status"), "#1 waits for approval", first.URL)
	gitea.Review(forgekit.Reviewer, 1, forge.ChangesRequested, "One thing.", forgekit.Line{File: "limit.sh", Line: 2, Body: "Please take this from the environment."})
	third := awaitPull(t, gitea, "has the change", func(p forge.Pull) bool { return p.Head != second.Head })
	gitea.Report(third.Head, "lint", forge.Passed, "")
	run.shows("waits for another review")
	gitea.Review(forgekit.Reviewer, 1, forge.Approved, "Thanks")
	testkit.Eventually(t, "it is merged", func() bool { return gitea.Merge(1, "squash") == nil })
	run.shows("1 of 1 task landed on remotes/origin/main", "exit 0")

	equal(t, w.Git("show", "origin/main:limit.sh"), "#!/bin/sh\nlimit=${LIMIT:-100}")
	requests := server.Requests("builder-2")
	last := requests[len(requests)-1]
	equal(t, last.Heard("token::") && last.Heard("limit.sh, line 2") && last.Count("SC2148") == 1, true)
	comments, err := gitea.Client().Comments(t.Context(), 1)
	testkit.Must(t, err)
	var answers []string
	for _, c := range comments {
		if c.Key != "" && c.File != "" {
			answers = append(answers, c.File+": "+c.Body)
		}
	}
	equal(t, len(answers), 1)
	contains(t, answers[0], "limit.sh: ", third.Head, "LIMIT sets it now")

	if dir := os.Getenv("TEST_PICTURES"); dir != "" {
		tab := browser.Open(t)
		run.drawIn(tab, "run")
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "pull-requests.png"), tab.Picture(), 0o644))
		tab.Resize(1100, 1250, 1)
		tab.Visit(first.URL)
		tab.Await(".comment-body", "LIMIT sets it now")
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "pull-request.png"), tab.Picture(), 0o644))
	}
}

func TestClaudeResolvesWhatTheBaseDoesToASharedBranch(t *testing.T) {
	t.Parallel()
	w, _ := newModelWorld(t, model.Team(map[string]model.Script{
		"builder": model.Steps(model.Bash("echo 'Tuesday fish' > menu"), finish("Serve fish")),
		"merger":  model.Steps(model.Bash("echo 'Tuesday fish and chips' > menu"), model.Say("It has both.")),
	}), "grep -q Tuesday menu", "claude")
	w.Write("menu", "Tuesday rice\n")
	w.Commit("Begin")
	hub := forgekit.GitHub(t, w.Repo)
	w.Env = w.Env.With(hub.Env()...)
	for key, value := range map[string]string{"forge.type": hub.Config().Type, "forge.url": hub.Config().URL, "forge.poll": "1s"} {
		w.Run("config", "set", key, value)
	}
	w.Write("plan.md", "- [ ] Serve fish\n")
	out := w.Run("run", "plan.md", "--via", "pr")
	first := awaitPull(t, hub, "is ready", func(p forge.Pull) bool { return !p.Draft })
	contains(t, out, "1 of 1 task landed on remotes/origin/"+first.Branch, first.URL)

	theirs := hub.Clone()
	theirs.Write("menu", "Tuesday chips\n")
	theirs.Commit("Serve chips")
	theirs.Git("push", "-q")
	awaitPull(t, hub, "is resolved", func(p forge.Pull) bool { return p.Head != first.Head })
	testkit.Must(t, hub.Merge(1, "merge"))
	theirs.Git("pull", "-q")
	equal(t, strings.TrimSpace(theirs.Read("menu")), "Tuesday fish and chips")
	testkit.Eventually(t, "no process is left", func() bool { return len(w.Processes()) == 0 })
}
