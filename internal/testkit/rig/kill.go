package rig

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/testkit"
)

// KillAfter runs do as a process that is killed right after its nth commit, to either
// database, and then restarts. It reports whether do got that far.
func (r *Rig) KillAfter(n int, do func()) (killed bool) {
	r.Ctx = sqlite.ObserveCommits(r.T.Context(), func() {
		if n--; n == 0 {
			killed = true
			runtime.Goexit() // its locks are released, as the kernel would
		}
	})
	var process sync.WaitGroup
	process.Go(do)
	process.Wait()
	r.Ctx = r.T.Context()
	if killed {
		r.Restart()
	}
	return killed
}

// Save returns a function that puts the project's files, and who is alive, back as
// they are now.
func (r *Rig) Save() (restore func()) {
	r.T.Helper()
	r.Shut()
	kept, alive := r.T.TempDir(), maps.Clone(r.Site.alive)
	folders := map[string]string{r.Dir: filepath.Join(kept, "checkout"), string(r.Layout.Trees()): filepath.Join(kept, "trees")}
	copyTree := func(from, to string) {
		Must(proc.Cmd{Args: []string{"cp", "-RPp", from, to}}.Output(r.T.Context()))
	}
	for folder, copied := range folders {
		copyTree(folder, copied)
	}
	r.Restart()
	return func() {
		r.Shut()
		for folder, copied := range folders {
			testkit.Must(r.T, os.RemoveAll(folder))
			copyTree(copied, folder)
		}
		r.Site.alive = maps.Clone(alive)
		r.Restart()
	}
}

// AtEachCommit runs do from the state as it is now, killed after its first commit,
// then after its second, and so on, and at last to its end. After each it recovers,
// and calls check. It returns how many commits do makes.
func (r *Rig) AtEachCommit(do, check func()) (commits int) {
	r.T.Helper()
	restore := r.Save()
	for {
		killed := r.KillAfter(commits+1, do)
		testkit.Must(r.T, r.Status.Lifecycle.Recover(r.Ctx))
		check()
		if !killed || r.T.Failed() {
			return commits
		}
		commits++
		restore()
	}
}
