package lsp_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/toolkit/lsp"
)

// language is a small project. Both of its files start with a byte-order mark, and have total
// on their first line.
type language struct {
	name, ext, config string
	declares, uses    string
	at                int    // of total in declares
	filler            string // a file that takes the server some time to find
	broken, complaint string
}

func languages() []language {
	typescript := language{
		name: "typescript", ext: ".ts", config: "tsconfig.json",
		declares: "export function total(n: number) { return n }\n", uses: "import { total } from './a'\r\nexport const sum = total(1)\r\n", at: 16,
		filler: "export const n = 1\n", broken: "export const other = 1\n", complaint: "has no exported member",
	}
	loose := typescript
	loose.name, loose.config = "typescript without a project file", ""
	return []language{typescript, loose, {
		name: "python", ext: ".py",
		declares: "def total(n):\n    return n\n", uses: "from a import total\r\nresult = total(1)\r\n", at: 4,
		filler: "n = 1\n", broken: "other = 1\n", complaint: "unknown import symbol",
	}}
}

func (l language) project(t testing.TB) (testkit.Repo, lsp.Client) {
	repo := testkit.NewRepo(t)
	repo.Write("a"+l.ext, "\uFEFF"+l.declares)
	repo.Write("z"+l.ext, "\uFEFF"+l.uses)
	if l.config != "" {
		repo.Write(l.config, `{"compilerOptions": {"lib": ["es5"]}}`)
	}
	for i := range 300 {
		repo.Write(fmt.Sprint("more/", i, "/n", l.ext), l.filler)
	}
	return repo, clientIn(t, repo, proc.Env{"HOME=" + t.TempDir()}, testkit.NodeServers(t))
}

func TestAServersFirstAnswerKnowsTheWholeProject(t *testing.T) {
	t.Parallel()
	for _, l := range languages() {
		t.Run(l.name, func(t *testing.T) {
			t.Parallel()
			repo, c := l.project(t)
			ctx, expect, a, z := t.Context(), expecting(t), "a"+l.ext, "z"+l.ext
			total := lsp.Place{Path: a, Line: 1, Character: l.at}
			uses, err := c.References(ctx, total, false)
			if err != nil || !strings.Contains(fmt.Sprint(uses), z+":2:") {
				t.Fatalf("the uses are %v, %v", uses, err)
			}

			testkit.Must(t, proc.EndMarked(ctx, markOf(c)))
			expect(fmt.Sprint([]string{a, z}))(c.Rename(ctx, total, "amount", anyFile))
			expect("\uFEFF"+strings.ReplaceAll(l.declares, "total", "amount"))(repo.Read(a), nil)
			expect("\uFEFF"+strings.ReplaceAll(l.uses, "total", "amount"))(repo.Read(z), nil)

			// The server hears at once of an edit to a file that it is not asked about.
			expect("[]")(c.Diagnostics(ctx, z))
			expect("[]")(c.Diagnostics(ctx, z))
			repo.Write(a, l.broken)
			found, err := c.Diagnostics(ctx, z)
			if err != nil || len(found) != 1 || !strings.Contains(found[0].String(), z+":1:") || !strings.Contains(found[0].Text, l.complaint) {
				t.Fatalf("got %v, %v", found, err)
			}

			if l.config != "" { // every filler holds the word n
				var warning string
				c.Warn = func(said string) { warning = said }
				_, err = c.References(ctx, lsp.Place{Path: "more/0/n.ts", Line: 1, Character: 13}, false)
				expect("true")(strings.Contains(warning, "may be missed"), err)
			}
		})
	}
}
