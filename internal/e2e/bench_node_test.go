package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// BenchmarkWarmLanding lands changes in Zod, whose package has its sources and tests,
// against running those tests in the checkout.
func BenchmarkWarmLanding(b *testing.B) {
	for _, c := range []struct{ name, tests string }{{"one test file", "src/v3/tests/string.test.ts"}, {"several test files", "src/v3/tests/p"}} {
		b.Run(c.name, func(b *testing.B) {
			useBuilt(b)
			w := newNodeWorld(b)
			zod := filepath.Join(testkit.NPM(b, "zod@4.1.13"), "..", "zod")
			install := "cp -RP " + proc.Quote(filepath.Dir(nodeTools(b))) + " node_modules"
			w.shell("cp -R " + proc.Quote(zod+"/src") + " src && " + install)
			w.Write(".gitignore", "node_modules\n")
			w.Write("package.json", `{"type": "module", "scripts": {"test": "vitest run `+c.tests+`"}}`)
			w.Write("vitest.config.js", `export default { resolve: { alias: { zod: import.meta.dirname + "/src" } } };`)
			w.Commit("Zod")
			w.Run("init")
			w.Run("config", "set", "worktrees.setup", install)
			w.landsHarmlessChange()

			const rounds = 5
			for i := range rounds {
				w.Git("switch", "-qc", fmt.Sprint("change-", i), "main")
				w.Write(fmt.Sprintf("src/added%d.ts", i), "export {};\n")
				w.Git("add", "src")
				w.Git("commit", "-qm", "Add a module")
			}
			w.Git("switch", "-q", "main")
			landed := 0
			compare(b, rounds, func() {
				w.Run("merge", "--branch", fmt.Sprint("change-", landed))
				landed++
			}, func() { w.shell("npm test") })
		})
	}
}
