package forge_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/connect"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/forgekit"
)

func TestGitea(t *testing.T) {
	needsInstall(t)
	p := forgekit.Gitea(t, testkit.NewRepo(t), "[api]", "MAX_RESPONSE_ITEMS = 8")
	w := newWorld(t, p, 8)
	contract(w)

	w.run("the log of a job of Actions is read", func(w world) {
		t, ctx := w.t, w.t.Context()
		w.clone.Git("checkout", "-q", "-b", "workflow")
		w.clone.Write(".gitea/workflows/test.yml", "on: push\njobs:\n  unit:\n    runs-on: test\n    steps:\n      - run: make test\n")
		head := w.clone.Commit("Add a workflow")
		w.clone.Git("push", "-q", "origin", "workflow")
		p.FailJob("\x1b[31mFAIL\x1b[0m: TestParse\nexit status 1")
		var found []forge.Check
		testkit.Eventually(t, "the check has failed", func() bool {
			found = must(w.f.Checks(ctx, head))(t)
			return forge.Overall(found) == forge.Failed
		})
		const log = "FAIL: TestParse\nexit status 1"
		same(t, "the log", must(w.f.Log(ctx, found[0]))(t), log)
		p.Call(forgekit.SiteAdmin, "PATCH /repos/team/app", map[string]bool{"private": true}, nil)
		owner := must(connect.Open(ctx, p.URL()+"/team/app", p.Config(), []string{"GITEA_TOKEN=" + p.NewToken(forgekit.SiteAdmin, "read:repository")}))(t)
		same(t, "that of a private repository, to its owner", must(owner.Log(ctx, found[0]))(t), log)
		same(t, "and to a writer", must(w.f.Log(ctx, found[0]))(t), found[0].Summary)
		p.Call(forgekit.SiteAdmin, "PATCH /repos/team/app", map[string]bool{"private": false}, nil)
	})

	w.run("a token that cannot comment is refused before any work", func(w world) {
		token := p.NewToken(forgekit.User, "write:repository")
		f := must(connect.Open(w.t.Context(), p.URL()+"/team/app", p.Config(), []string{"GITEA_TOKEN=" + token}))(w.t)
		_, err := forge.Preflight(w.t.Context(), f, "main")
		if wantCode(w.t, "without the scope", err, forge.Denied); !strings.Contains(fmt.Sprint(err), "issue") {
			w.t.Errorf("%v does not name the scope", err)
		}
	})

	w.run("a team that only reads is not trusted", func(w world) {
		t, ctx := w.t, w.t.Context()
		for mode, members := range map[string][]string{"read": {forgekit.Stranger}, "write": {forgekit.User, forgekit.Reviewer}} {
			var team struct{ ID int }
			p.Call(forgekit.SiteAdmin, "POST /orgs/team/teams", map[string]any{
				"name": mode, "includes_all_repositories": true, "permission": mode,
				"units_map": map[string]string{"repo.code": mode, "repo.issues": mode, "repo.pulls": mode},
			}, &team)
			for _, who := range members {
				p.Call(forgekit.SiteAdmin, fmt.Sprintf("PUT /teams/%d/members/%s", team.ID, who), nil, nil)
			}
		}
		number := w.OpenIssue(forgekit.Reviewer, "Who writes?", "")
		w.Comment(forgekit.Stranger, number, "I read")
		w.Comment(forgekit.Reviewer, number, "I write")
		for _, who := range []string{forgekit.User, forgekit.Colleague} {
			said := must(w.ClientOf(who).IssueComments(ctx, number))(t)
			same(t, "what "+who+" is told", []string{said[0].Body, said[1].Body}, []string{"", "I write"})
			same(t, "whether "+who+" is warned", must(w.ClientOf(who).Repository(ctx))(t).HiddenRights, who == forgekit.User)
		}
	})

	w.run("a write to a repository that has moved does not seem to work", func(w world) {
		number := w.Numbers()[0]
		p.Call(forgekit.Colleague, "PATCH /repos/team/app", map[string]string{"name": "renamed"}, nil)
		if err := w.f.EditPull(w.t.Context(), number, forge.Text{Title: "Moved"}); err == nil {
			same(w.t, "the title", w.pull(number).Title, "Moved")
		} else if !strings.Contains(err.Error(), "git remote set-url") {
			w.t.Error(err)
		}
	})
}
