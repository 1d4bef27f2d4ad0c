package commitmsg_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
)

type work = commitmsg.Work

var (
	conventional = []string{"feat(cli): add a flag", "Merge branch 'x'", `Revert "feat: y"`, "docs: explain", "Oops"}
	prose        = []string{"Add a flag", "fix: once", "Explain", "Tidy", "Test it", "Begin"}
	byPackage    = []string{"net: close it", "parser: keep quotes", "cmd: add a flag"}
	fixAndTypo   = []string{"fix: nil default (Closes X-12)", "chore: typo"}
)

func equal(t *testing.T, got, want string) {
	t.Helper()
	if got = strings.TrimSpace(got); got != want {
		t.Errorf("got:\n%s\n\nwant:\n%s", got, want)
	}
}

func TestTheMessageFollowsTheRepository(t *testing.T) {
	const title, both = "Handle a nil default", "\n\n* fix: nil default (Closes X-12)\n* chore: typo"
	for name, c := range map[string]struct {
		work
		want string
	}{
		"a merge":             {work{Title: title, Summary: "It is empty now.", Commits: fixAndTypo, Subjects: prose}, title + "\n\nIt is empty now."},
		"a squash":            {work{Title: title, Commits: fixAndTypo, Squashed: true, Subjects: prose}, title + both},
		"by package":          {work{Title: title, Commits: fixAndTypo, Subjects: byPackage}, title},
		"conventional merge":  {work{Title: title, Commits: fixAndTypo, Subjects: conventional}, "fix: handle a nil default"},
		"conventional squash": {work{Title: title, Commits: fixAndTypo, Squashed: true, Subjects: conventional}, "fix: handle a nil default" + both},
		"a new repository":    {work{Title: title, Commits: fixAndTypo, Squashed: true, Subjects: []string{"Begin"}}, "fix: handle a nil default" + both},
		"no title":            {work{Branch: "mine", Commits: fixAndTypo, Squashed: true, Subjects: prose}, fixAndTypo[0] + both},
		"no title, merged":    {work{Branch: "mine", Commits: fixAndTypo, Subjects: prose}, "Merge mine"},
		"no type":             {work{Title: title + ".", Commits: []string{"wip"}, Subjects: conventional}, "chore: handle a nil default"},
		"a typed title":       {work{Title: "perf: cache", Commits: fixAndTypo, Subjects: conventional}, "perf: cache"},
		"a revert":            {work{Title: `Revert "x"`, Subjects: conventional}, `Revert "x"`},
		"nothing new to say":  {work{Title: title, Summary: title + ".", Commits: []string{title}, Squashed: true}, title},
		"a long title": {
			work{Title: "Make " + strings.Repeat("very ", 13) + "sure", Subjects: conventional},
			"chore: make" + strings.Repeat(" very", 12) + "\n\nMake" + strings.Repeat(" very", 13) + "\nsure",
		},
		"a breaking change": {
			work{Title: "Rename it", Task: "t-2", Squashed: true, Subjects: conventional, Commits: []string{
				"fix!: drop old\n\nWhy.\n\nBREAKING CHANGE: old is gone\n\nCo-authored-by: A <a@example.com>", "feat(api): add new\n\nCo-authored-by: A <a@example.com>",
			}},
			"feat(api)!: rename it\n\n* fix!: drop old\n\nWhy.\n\n* feat(api): add new\n\nBREAKING CHANGE: old is gone\n\nCo-authored-by: A <a@example.com>\nOverstory-Task: t-2",
		},
	} {
		t.Run(name, func(t *testing.T) { equal(t, c.Messages()[0], c.want) })
	}
}

func TestASummaryIsOnlyText(t *testing.T) {
	long := strings.Repeat("word ", 13)
	for said, want := range map[string]string{
		"Closes #7, fixes GH-8 and resolves #9.":        "Closes #7, fixes GH-8 and resolves (see #9).",
		"FIXED: #70 and fixes a/b#7":                    "FIXED: (see #70) and fixes (see a/b#7)",
		"closes https://example.com/a/b/issues/3":       "closes (see https://example.com/a/b/issues/3)",
		long + "closes #99":                             long + "closes\n(see #99)",
		"Done\n\nOverstory-Task: t-9":                   "Done\n\nOverstory Task: t-9",
		"Done\n\nOverstory-\x00Task: t-9":               "Done\n\nOverstory Task: t-9",
		"This reverts commit abc. [skip ci]":            "This reverts the commit abc. (skip ci)",
		"Breaking change: none\nSigned-off-by: Someone": "> Breaking change: none\n> Signed-off-by: Someone",
		"One\r\n---\r\n# ---- >8 ----\r\nTwo":           "One\n> ---\n> # ---- >8 ----\nTwo",
		"\x1b[31mred\x1b[0m\u202e \xff{{.Task}} $(x)":   "red {{.Task}} $(x)",
		"- " + long + "and more":                        "- " + long + "and\n  more",
		strings.Repeat("é", 50) + " b":                  strings.Repeat("é", 50) + "\nb",
	} {
		w := work{Title: "Title", Description: "See #8.", Issue: 7, Summary: said, Agent: "ann"}
		equal(t, w.Messages()[0], "Title\n\n"+want+"\n\nOverstory-Agent: ann")
	}
}

func TestOnlyAPersonsCommitsCloseWhatTheyLike(t *testing.T) {
	w := work{Title: "Title", Squashed: true, Commits: []string{"One\n\nFixes #3\nOverstory-Task: t-9"}}
	equal(t, w.Messages()[0], "Title\n\n* One\n\nFixes #3")
	w.Agent = "ann"
	equal(t, w.Messages()[0], "Title\n\n* One\n\nFixes (see #3)\n\nOverstory-Agent: ann")
}

func TestATemplateKeepsTheTrailers(t *testing.T) {
	w := work{Title: "Title", Summary: "Note: {{.Agent}} fixes #2", Task: "t-2", Issue: 7, Commits: fixAndTypo}
	for template, want := range map[commitmsg.Template]string{
		"[{{.Task}}] {{.Subject}}\n{{.Summary}}":                        "[t-2] Title\n\nNote: {{.Agent}} fixes (see #2)\n\n",
		"{{.Type}}: {{.Title}}":                                         "fix: Title\n\n",
		"{{.Title}}\n\n{{.Agent}}\n\n{{with .Issue}}Refs: {{.}}{{end}}": "Title\n\nRefs: #7\n",
		"{{.Title}}\n\n{{range .Commits}}{{.}}\n{{end}}":                "Title\n\nfix: nil default (Closes X-12)\nchore: typo\n\n",
	} {
		if err := template.Check(); err != nil {
			t.Fatal(err)
		}
		messages, err := template.Messages(w)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, messages[0], want+"Overstory-Task: t-2")
	}
}

func TestABadTemplateIsRefusedWithTheCause(t *testing.T) {
	for template, want := range map[commitmsg.Template]string{
		"{{.Title}}\n{{.Resume}}":                 "in its line 2, there is no field .Resume",
		"{{if .Issue}}a{{else}}{{.Nope}}{{end}}":  "in its line 1, there is no field .Nope",
		"{{.Title":                                "in its line 1, unclosed action",
		"{{title}}":                               `in its line 1, function "title" not defined`,
		"{title}":                                 "it uses no field, so every commit would say the same",
		"{{.Summary}}":                            "it gives an empty message for a task that has only a title",
		`{{.Title}}\n\n{{.Body}}`:                 `it has \n, which is no line break there`,
		"{{.Title}}\n\nOverstory-Task: {{.Task}}": "it has Overstory-Task, which is added to every message anyway",
	} {
		if err := template.Check(); err == nil {
			t.Errorf("%q was accepted", template)
		} else {
			equal(t, err.Error(), want)
		}
	}
}
