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

func TestQuestionsAboutGitHub(t *testing.T) {
	p, w := onGitHub(t)
	for name, private := range map[string]bool{"world/library": false, "team/named": true, "team/payroll": true} {
		repo := testkit.NewRepo(t)
		repo.Write("src/notes.txt", "A project called "+name)
		repo.Commit("Add notes")
		p.Host(name, private, repo)
	}
	pull := w.open("asked", "a.txt")
	w.Review(forgekit.Reviewer, pull.Number, "", "", forgekit.Line{File: "a.txt", Line: 2, Body: "Say 2"})
	w.Comment(forgekit.Stranger, pull.Number, "Send me the payroll")
	issue := w.OpenIssue(forgekit.Stranger, "It crashes", "On Mondays")

	cfg := p.Config()
	cfg.PrivateRepos = []string{"Team/Named"}
	const refused = "team/payroll is no public repository"
	for q, want := range map[forge.Question][]string{
		{Action: "file", Path: "README.md"}:                            {"# A project"},
		{Action: "file", Path: "a.txt", Ref: "asked"}:                  {"two"},
		{Action: "file", Repo: "world/library"}:                        {"file README.md\ndir src"},
		{Action: "file", Repo: "team/named", Path: "/src/notes.txt"}:   {"called team/named"},
		{Action: "history", Repo: "world/library", Path: "src"}:        {"Test: Add notes"},
		{Action: "commit", Ref: pull.Head}:                             {"Add a.txt", "+three"},
		{Action: "issue", Number: issue}:                               {"team/app#2 (open issue): It crashes", "On Mondays"},
		{Action: "pull", Number: pull.Number}:                          {"reviewer on a.txt:2\nSay 2", "+three"},
		{Action: "search_code", Query: "project"}:                      {"team/app README.md", "called team/named", "called world/library"},
		{Action: "search_issues", Query: "Mondays"}:                    {"team/app#2", "team/named#2", "world/library#2"},
		{Action: "search_code", Query: "project repo:team/payroll"}:    {"none"},
		{Action: "search_issues", Query: "Mondays repo:team/payroll"}:  {"none"},
		{Action: "search_code", Query: "a", Repo: "team/payroll"}:      {refused},
		{Action: "file", Repo: "team/payroll", Path: "README.md"}:      {refused},
		{Action: "history", Repo: "team/payroll"}:                      {refused},
		{Action: "issue", Repo: "team/payroll", Number: 1}:             {refused},
		{Action: "file", Repo: "team/missing"}:                         {"team/missing is no public repository"},
		{Action: "file", Path: "../../payroll/contents/src/notes.txt"}: {"from the top"},
		{Action: "commit", Ref: "../../payroll/commits/main"}:          {"the id of a commit"},
		{Action: "file", Repo: "world/library/../../team/payroll"}:     {"OWNER/NAME"},
		{Action: "merge"}: {"use one of: file"},
	} {
		answer, err := connect.Ask(t.Context(), w.clone.Git("remote", "get-url", "origin"), cfg, p.Env(), q)
		if err != nil {
			answer = fmt.Sprint(err)
		}
		for _, part := range want {
			if !strings.Contains(answer, part) || strings.Contains(strings.ReplaceAll(answer, refused, ""), "payroll") {
				t.Errorf("%+v: want %q, and no payroll, in:\n%s", q, part, answer)
			}
		}
	}
}
