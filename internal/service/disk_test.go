package service_test

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/service/disk"
	"github.com/overstory-go/overstory/internal/service/doctor"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/service/team"
	"github.com/overstory-go/overstory/internal/sys/du"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/sling"
)

const megabyte = 1 << 20

// noise returns a megabyte that cannot be compressed.
func noise() string {
	content := make([]byte, megabyte)
	_, _ = rand.Read(content) // it never fails
	return string(content)
}

// onDisk lists the items of some kinds, with their whole megabytes.
func onDisk(r *rig.Rig, kinds ...disk.Kind) string {
	var items []string
	for _, item := range rig.Must(r.Disk.Usage(r.Ctx)).Items {
		for _, kind := range kinds {
			if item.Kind == kind {
				items = append(items, fmt.Sprint(item.Name, " ", int(item.Size/megabyte), map[bool]string{true: " in use"}[item.InUse], map[bool]string{true: " landed"}[item.Landed]))
			}
		}
	}
	return strings.Join(items, ", ")
}

func clean(r *rig.Rig, parts ...string) doctor.Reset {
	return rig.Must(r.Doctor.Reset(r.Ctx, r.Caller, parts, nil))
}

func TestScratchIsShownAndFreedButNotUnderAGate(t *testing.T) {
	t.Parallel()
	outside := testkit.Repo{T: t, Dir: t.TempDir()}
	outside.Write("noise", noise()+noise())
	gate := fmt.Sprintf("cat %s/noise > built; echo early; touch %[1]s/begun; until test -e %[1]s/proceed; do sleep 0.02; done", proc.Quote(outside.Dir))
	r := rig.New(t, "project.qualityGates", gate)
	land := func(name string) {
		a := r.Sling(sling.Request{Name: name})
		a.Finish(name, name)
		rig.Must(r.Landing.Merge(r.Ctx, r.Caller, landing.Request{}))
	}
	landed := make(chan struct{})
	go func() { defer close(landed); land("ann") }()
	proceed := func() { outside.Write("proceed", ""); <-landed }
	defer proceed()
	testkit.Eventually(t, "the gate runs", func() bool { return safefile.Exists(filepath.Join(outside.Dir, "begun")) })
	equal(t, onDisk(r, disk.Scratch), "gate-1 2 in use")
	during := clean(r, "scratch", "logs")
	proceed()
	equal(t, fmt.Sprint(during.InUse, during.Freed), "[gate-1] 0 B")
	equal(t, r.OnMain("ann"), true)
	equal(t, onDisk(r, disk.Logs), "gates 0")

	trees := string(r.Layout.Trees())
	before := du.Of(trees, r.Layout.GateLogs())
	after := clean(r, "worktrees", "scratch", "logs")
	equal(t, after.Freed, before-du.Of(trees, r.Layout.GateLogs()))
	equal(t, after.Freed > 2*megabyte, true)
	equal(t, onDisk(r, disk.Worktree, disk.Scratch, disk.Logs), "")
	equal(t, strings.Count(r.Git("worktree", "list"), "\n"), 0)
	land("bob")
	equal(t, r.OnMain("bob"), true)
}

func TestWhatTheSandboxKeepsGoesOnlyWithoutAWorktree(t *testing.T) {
	t.Parallel()
	r := rig.New(t)
	trees := r.At(string(rig.Must(r.Layout.ClaimTrees(r.Ctx, r.Options("").Env))))
	for name, dir := range map[string]string{"shown": r.Sling(sling.Request{Name: "ann"}).Tree().Dir, "left": filepath.Join(trees.Dir, "gone")} {
		trees.Write("setups/"+name+"/1/tree/module", noise())
		state := sandbox.StateOf(r.Layout, dir)
		testkit.Must(t, state.SetLayers(sandbox.Layers{Dir: filepath.Join(trees.Dir, "setups", name, "1")}))
		r.At(state.Caches()).Write("read-only/download", noise())
		if name == "left" {
			testkit.Must(t, os.Chmod(filepath.Join(state.Caches(), "read-only"), 0o500))
		}
	}
	equal(t, clean(r, "scratch").Freed/megabyte, 2)
	equal(t, onDisk(r, disk.Dependencies), "shown 1 in use")
	contains(t, onDisk(r, disk.Sandbox), "ann-")
	equal(t, clean(r, "worktrees", "scratch").Freed/megabyte, 2)
	equal(t, onDisk(r, disk.Dependencies, disk.Sandbox), "")
}

func TestSavedWorkThatHasNotLandedGoesOnlyByName(t *testing.T) {
	t.Parallel()
	r := rig.New(t, "merge.auto", "true", "merge.strategy", "squash")
	task := r.Task("Work")
	r.Sling(sling.Request{Name: "ann", Task: task}).Tree().Write("half", "half")
	r.Sling(sling.Request{Name: "bob", Takeover: "ann"}).Finish("whole", "whole")
	r.Settle()
	r.Sling(sling.Request{Name: "cat"}).Tree().Write("draft", noise())
	removed := rig.Must(r.Team.Clean(r.Ctx, r.Caller, team.Cleaning{Agent: "cat", Force: true}))
	equal(t, team.FreedBy(removed)/megabyte, 0) // it has only moved
	r.Sling(sling.Request{Name: "cat-2"}).Tree().Write("draft", "small")
	rig.Must(r.Team.Trees.Save(r.Ctx, "cat-2"))
	equal(t, onDisk(r, disk.Saved), "saved/ann/1 0 landed, saved/cat-2/1 0 in use, saved/cat/1 1")

	contains(t, clean(r, "saved").Parts["saved"], "2 kept with work that has not landed")
	discard := func(names ...string) (doctor.Reset, error) { return r.Doctor.Reset(r.Ctx, r.Caller, nil, names) }
	for name, code := range map[string]fault.Code{"saved/ca": fault.NotFound, "": fault.NotFound, "refs/heads/main": fault.NotFound, "saved": fault.Unavailable} {
		_, err := discard("saved/cat/1", name)
		equal(t, fault.CodeOf(err), code)
	}
	equal(t, onDisk(r, disk.Saved), "saved/cat-2/1 0 in use, saved/cat/1 1")
	discarded := rig.Must(discard("refs/overstory/saved/cat"))
	equal(t, fmt.Sprint(discarded.Freed, " ", int(discarded.Unreferenced/megabyte)), "0 B 1")
	equal(t, onDisk(r, disk.Saved), "saved/cat-2/1 0 in use")
}
