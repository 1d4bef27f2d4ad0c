package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// rerunUnprivileged runs the test again as an ordinary user if we are root, whom
// no permission binds, and reports whether it did.
func rerunUnprivileged(t *testing.T) bool {
	if os.Geteuid() != 0 {
		return false
	}
	const nobody = 65534
	dir := socketDir(t) // unlike t.TempDir, it lies where anyone can reach it
	program, err := os.ReadFile(programPath(t))
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "e2e.test"), program, 0o755))
	testkit.Must(t, os.Chown(dir, nobody, nobody))
	cmd := exec.CommandContext(t.Context(), "./e2e.test", "-test.run", "^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "TMPDIR=" + dir, "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("as an ordinary user: %v\n%s", err, out)
	}
	return true
}

// It runs alone: another test's fork could hold the copy of this program open for
// writing, and then that could not be run.
func TestAReadOnlyFolderIsNamedAndCostsNothing(t *testing.T) {
	if rerunUnprivileged(t) {
		return
	}
	for folder, cause := range map[string]string{
		".":            "board.db: attempt to write a readonly database; make the file and its folder writable",
		".git/objects": "insufficient permission",
		".git/refs":    "unable to create directory",
		".overstory":   "permission denied",
		"plans":        "permission denied",
		"src":          "'src/log': Permission denied",
	} {
		t.Run(folder, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Write("src/log", "0\n")
			w.Write("plans/plan.md", "- [ ] Add\n  - run: echo 1 | tee -a added src/log\n")
			w.Commit("Plan")
			w.Run("init", "--gate", "true")
			w.shell("chmod -R a-w " + folder)
			t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+w", w.Dir).Run() })

			// A run may end, or wait for the folder. Either way it says why.
			run := w.Start("run", "plans/plan.md")
			ended := make(chan outcome, 1)
			go func() { ended <- run.Finish() }()
			testkit.Eventually(t, "the run names the cause", func() bool { return len(ended) > 0 || strings.Contains(run.Output(), cause) })
			contains(t, run.Output(), cause)
			w.shell("chmod -R u+w .")
			<-ended

			w.Run("run", "plans/plan.md")
			equal(t, w.Read("added")+w.Read("src/log"), "1\n0\n1\n")
			equal(t, w.Git("status", "--porcelain", "--untracked-files=no"), "M plans/plan.md")
		})
	}
}
