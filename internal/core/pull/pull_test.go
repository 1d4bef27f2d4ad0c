package pull

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/forge"
)

func TestNextMovesOnePullAtATime(t *testing.T) {
	now := time.Now()
	green := Pull{Head: "head", Tested: "head", TestedOn: "tip", CI: forge.Passed, HadCI: true, HeadAt: now.Add(-5 * time.Minute)}
	behind := func(p *Pull) { p.TestedOn = "old" }
	for name, c := range map[string]struct {
		first, second func(*Pull)
		want          string
	}{
		"the oldest is merged":               {nil, nil, "merge 1"},
		"one that is current goes first":     {behind, nil, "merge 2"},
		"only one is brought up to date":     {behind, behind, "update 1"},
		"a person's head is gated":           {func(p *Pull) { p.Head = "theirs" }, behind, "update 1"},
		"an update is waited for":            {func(p *Pull) { p.Updating = "head" }, behind, "wait 0"},
		"and so are its checks":              {func(p *Pull) { p.CI = forge.Pending }, behind, "wait 0"},
		"even before they report":            {func(p *Pull) { p.CI = "" }, behind, "wait 0"},
		"but not for ever":                   {func(p *Pull) { p.CI, p.HeadAt = forge.Pending, now.Add(-2*time.Hour) }, behind, "update 2"},
		"a repository may have none":         {func(p *Pull) { p.CI, p.HadCI = "", false }, behind, "merge 1"},
		"which takes a moment to know":       {func(p *Pull) { p.CI, p.HadCI, p.HeadAt = "", false, now }, behind, "wait 0"},
		"a red one holds nobody up":          {func(p *Pull) { p.CI = forge.Failed }, behind, "update 2"},
		"nor one that wants approval":        {func(p *Pull) { p.Review = forge.ReviewRequired }, behind, "update 2"},
		"nor one with a comment to answer":   {func(p *Pull) { p.Notes = []Note{{}} }, behind, "update 2"},
		"nor one that was refused":           {func(p *Pull) { p.Refused("no", time.Minute, now) }, nil, "merge 2"},
		"a merge in doubt holds all of them": {func(p *Pull) { p.MergeAsked = now; p.PutOff("lost", time.Minute, now) }, nil, "wait 0"},
		"and so does the merge queue":        {func(p *Pull) { p.MergeAsked, p.Queued = now.Add(-20*time.Minute), true }, nil, "wait 0"},
	} {
		pulls := []Pull{green, green}
		for i, change := range []func(*Pull){c.first, c.second} {
			if pulls[i].ID = int64(i + 1); change != nil {
				change(&pulls[i])
			}
		}
		p, step := Next(pulls, "tip", time.Minute, now)
		if got := fmt.Sprint([]string{"wait", "update", "merge"}[step], " ", p.ID); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestACheckThatStillFailsAfterAnotherWasRunAgainGoesBack(t *testing.T) {
	var p Pull
	failed := OfCheck(forge.Check{ID: "1", Name: "unit"}, "FAIL")
	p.Hear(failed)
	p.See(forge.Pull{CI: forge.Pending})
	if p.Hear(failed); len(p.Unsent()) != 1 {
		t.Fatalf("the notes are %v", p.Notes)
	}
	p.Give(p.Unsent(), "ann")
	p.See(forge.Pull{CI: forge.Pending})
	if p.Hear(failed); len(p.Unsent()) != 0 {
		t.Error("it goes back twice")
	}
}

func TestQuotedWordsTriggerNothing(t *testing.T) {
	for words, harmless := range map[string]bool{
		"cc @team": false, "Fixes #12": false, "closed: other/repo#3": false, "resolves https://github.com/a/b/issues/4": false,
		"fine\r/lgtm": false, "a\n  /approve": false, "<!-- to here -->": false,
		"see #12": true, "me@example.com": true, "fixes the parser in a/b": true,
	} {
		quoted := quote(words, 100)
		if strings.Contains(quoted, "\u200b") == harmless || strings.Contains(quoted, "\r") {
			t.Errorf("%q is quoted as %q", words, quoted)
		}
	}
}

func TestATemplateStaysWhole(t *testing.T) {
	for template, want := range map[string]string{
		"":                           "ours",
		"- [ ] Tested\n":             "ours\n\n- [ ] Tested",
		"\ufeff## What\r\nSay.\r\n":  "## What\n\nours\n\nSay.",
		"---\nname: x\n---\nText\n":  "ours\n\nText",
		"<!--\n# Summary\n-->\nText": "ours\n\n<!--\n# Summary\n-->\nText",
	} {
		if got := intoTemplate(template, "ours"); got != want {
			t.Errorf("%q gives %q, want %q", template, got, want)
		}
	}
}

func TestLongCommentsGoBackInSeveralLettersAndNoneIsLost(t *testing.T) {
	var p Pull
	for range 2 {
		for i := range 3 {
			n, _ := OfComment(forge.Comment{ID: fmt.Sprint(i), Body: strings.Repeat("long ", 13000)})
			p.Hear(n)
		}
	}
	for range 3 {
		notes := p.Unsent()
		if len(notes) != 1 || len(Letter(notes)) > longestLetter {
			t.Fatalf("a letter has %d notes and %d bytes", len(notes), len(Letter(notes)))
		}
		p.Give(notes, "ann")
	}
	if len(p.Unsent()) != 0 {
		t.Error("a comment was heard twice")
	}
}

func TestAnyTitleMakesABranchName(t *testing.T) {
	for _, title := range []string{"", "日本語", "../a..b.lock @{x}", strings.Repeat("word ", 50)} {
		if name := BranchName(title); !regexp.MustCompile(`^overstory/([a-z0-9]+-){0,9}[a-z0-9]{5}$`).MatchString(name) {
			t.Errorf("%q gives %q", title, name)
		}
	}
}
