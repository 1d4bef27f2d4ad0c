package merge_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/merge"
)

func TestBothSidesAreKeptWithinOneBatch(t *testing.T) {
	p := newProject(t, merge.Options{AutoResolve: true}, files{"my list": "top\r\n"})
	p.sh(`chmod +x "my list"; git commit -qam Executable`)
	for _, name := range []string{"a", "b", "c"} {
		p.enqueue(p.branch(name, files{"my list": "top\r\n" + name + "\r\n"}))
	}
	p.land(merge.Landed, merge.Landed, merge.Landed)
	equal(t, "list", p.Read("my list"), "top\r\na\r\nb\r\nc\r\n")
	mentions(t, p.Git("ls-tree", "main", "my list"), "100755")
	mentions(t, p.Git("log", "-1"), "Overstory-Tier: auto-resolve")
	equal(t, "gate runs", p.gateRuns(), 1)
}

func TestConflictsThatNoTierMayTouch(t *testing.T) {
	for name, c := range map[string]struct{ ours, theirs files }{
		"binary":          {files{"f": "top\n\x00a\n"}, files{"f": "top\n\x00b\n"}},
		"file and folder": {files{"g": "file"}, files{"g/h": "folder"}},
		"folder and file": {files{"g/h": "folder"}, files{"g": "file"}},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{AutoResolve: true, Resolver: resolver{resolve: runs("git add -A")}}, files{"f": "top\n"})
			p.enqueue(p.branch("a", c.ours), p.branch("b", c.theirs))
			results := p.land(merge.Landed, merge.Conflicted)
			equal(t, "tip", p.tip(), results[0].Commit)
			equal(t, "conflicts", len(results[1].Conflicts), 1)
		})
	}
}

func TestTierTwoCanBeOff(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"list": "top\n"})
	p.enqueue(p.branch("a", files{"list": "top\na\n"}), p.branch("b", files{"list": "top\nb\n"}))
	equal(t, "status", p.land(merge.Landed, merge.Conflicted)[1].Status, merge.StatusConflict)
}

func TestKeepingBothSidesIsAGuessUntilGated(t *testing.T) {
	const gate = `test $(cat list | wc -l) -le 2 || { echo too long; exit 1; }`
	for want, resolve := range map[merge.Outcome]tierFunc{merge.Conflicted: nil, merge.Landed: writes(files{"list": "top\na b\n"})} {
		t.Run(string(want), func(t *testing.T) {
			p := newProject(t, merge.Options{AutoResolve: true, Resolver: resolver{resolve: resolve}}, files{"list": "top\n"})
			p.gate = []string{gate}
			p.enqueue(p.branch("a", files{"list": "top\na\n"}), p.branch("b", files{"list": "top\nb\n"}))
			if result := p.land(merge.Landed, want)[1]; want == merge.Conflicted {
				equal(t, "output", result.Output, "too long")
			} else {
				equal(t, "tier", result.Tier, merge.TierAI)
			}
			p.neverFailed(gate)
		})
	}
}

func TestLockFilesAreRegenerated(t *testing.T) {
	for want, command := range map[merge.Outcome]string{
		merge.Landed:     "echo $(cat deps) > deps.lock; echo litter | tee litter README.md",
		merge.Conflicted: "echo offline; exit 1",
	} {
		t.Run(string(want), func(t *testing.T) {
			p := newProject(t, merge.Options{AutoResolve: true, Regenerate: map[string]string{"*.lock": command}}, files{"deps": "x\n", "deps.lock": "x\n"})
			p.enqueue(p.branch("a", files{"deps": "x\na\n", "deps.lock": "x a\n"}), p.branch("b", files{"deps": "x\nb\n", "deps.lock": "x b\n"}))
			if result := p.land(merge.Landed, want)[1]; want == merge.Conflicted {
				equal(t, "output", result.Output, "offline")
				return
			}
			equal(t, "lock file", p.Read("deps.lock"), "x a b\n")
			equal(t, "what landed", strings.Join(strings.Fields(p.Git("diff", "--name-only", "main^", "main")), " "), "deps deps.lock")
		})
	}
}
