package worker

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/wire"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/worktree"
)

// This file keeps the node's clone, and the agent's worktree in it.

func (w *Worker) repo() git.Repo { return git.Repo{Dir: w.clone.Root} }

func (w *Worker) tree() git.Repo { return git.Repo{Dir: w.post.Agent.Worktree} }

// trees keeps the worktrees in the clone, which has no files of its own for them to meet.
func (w *Worker) trees() *worktree.Manager {
	trees, _ := worktree.Open(w.clone.Root, worktree.Options{BaseDir: w.clone.Abs(layout.Links), Env: w.env}) // the clone is there by now
	return trees
}

// claimLock is held by the worker that has the named agent's place in the clone.
func (w *Worker) claimLock(name string) string { return w.clone.Lock("worker-" + name) }

// withCloneKept runs fn while nobody else makes or removes a clone in the cache folder.
func (w *Worker) withCloneKept(ctx context.Context, fn func() error) error {
	cache := filepath.Dir(w.clone.Root)
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return err
	}
	lock, err := safefile.AcquireFolder(ctx, cache)
	if err != nil {
		return err
	}
	defer lock.Release()
	return fn()
}

// claimClone makes the clone if need be, and takes the agent's place in it. An
// earlier attempt that is still there is over, whether it knows that or not.
func (w *Worker) claimClone(ctx context.Context, as wire.Assignment) (turn *safefile.Lock, err error) {
	if err := w.withCloneKept(ctx, func() error {
		if err := os.MkdirAll(w.clone.State, 0o700); err != nil {
			return err
		}
		if err := w.repo().InitLike(ctx, as.Likeness); err != nil {
			return err
		}
		if err := w.followSandbox(ctx, as.Config.Sandbox); err != nil {
			return err
		}
		if err := w.siteOf(w.name).End(ctx, agents.Agent(as.Agent)); err != nil {
			return err
		}
		turn, err = safefile.Acquire(ctx, w.claimLock(w.name))
		return err
	}); err != nil {
		return nil, err
	}
	if _, err := w.removeAttempt(ctx, w.name, false); err != nil {
		turn.Release()
		return nil, err
	}
	_ = w.removeAbandoned(ctx) // what is left is no obstacle
	return turn, nil
}

// removeAbandoned removes the attempts of workers that were killed, and saves their work.
func (w *Worker) removeAbandoned(ctx context.Context) error {
	left, err := w.trees().List(ctx)
	for _, tree := range left {
		if abandoned, _ := safefile.TryAcquire(w.claimLock(tree.Name)); abandoned != nil {
			_, failure := w.removeAttempt(ctx, tree.Name, false)
			err = errors.Join(err, failure)
			abandoned.Release()
		}
	}
	return err
}

// RemoveClone removes the node's clone, unless a worker is using it. It refuses if
// the clone has saved work, which the hub may lack.
func (w *Worker) RemoveClone(ctx context.Context) error {
	return w.withCloneKept(ctx, func() error {
		locks, _ := os.ReadDir(filepath.Dir(w.claimLock(""))) // a clone that was never used has none
		for _, lock := range locks {
			if path := w.clone.Lock(lock.Name()); strings.HasPrefix(path, w.claimLock("")) && safefile.Held(path) {
				return nil
			}
		}
		if !safefile.Exists(w.clone.State) {
			_ = os.Remove(w.clone.Root) // doctor's check leaves an empty folder
			return nil
		}
		if err := w.removeAbandoned(ctx); err != nil {
			return err
		}
		saves, err := w.repo().Saves(ctx)
		if err != nil {
			return err
		}
		if len(saves) > 0 {
			return fault.New(fault.Unavailable, "%s has work under refs/overstory/saved/ that the hub may lack", w.clone.Root).
				Hint("take what you need from it, then delete the folder")
		}
		return safefile.RemoveAll(w.clone.Root)
	})
}

// followSandbox has the clone's sandbox on while the hub's is.
func (w *Worker) followSandbox(ctx context.Context, settings config.Sandbox) error {
	box := sandbox.Sandbox{Project: w.clone, Exe: w.exe, Settings: settings}
	if !settings.Enabled {
		return box.TurnOff()
	}
	// What the sandbox keeps is to go with the clone.
	if _, err := w.clone.ClaimTrees(ctx, proc.Env{"XDG_STATE_HOME=" + w.clone.Path("state")}); err != nil {
		return err
	}
	if err := box.Check(ctx, w.env); err != nil {
		return err
	}
	return box.TurnOn()
}

// removeAttempt removes all that an attempt has on this node. Unless the hub has its
// work, that is saved to a ref of the clone.
func (w *Worker) removeAttempt(ctx context.Context, name string, pushed bool) (saved string, err error) {
	removeRelayOf(filepath.Join(w.clone.Private(name), ticketFile))
	here := w.siteOf(name)
	err = here.End(ctx, agents.Agent{Name: name})
	here.Tmux.Kill(ctx)
	if err != nil {
		return "", err
	}
	if _, missing := os.Stat(w.trees().Path(name)); missing == nil {
		removed, err := w.trees().Remove(ctx, worktree.Removal{Name: name, Force: true})
		saved = removed.Saved
		if err == nil && pushed && saved != "" {
			saved, err = "", w.repo().Point(ctx, saved, "")
		}
		if err != nil {
			return saved, err
		}
	}
	return saved, errors.Join(os.RemoveAll(w.clone.Private(name)), os.RemoveAll(w.clone.Agent(name)))
}

// removeRelayOf removes the socket that a ticket file names, which a killed job leaves.
func removeRelayOf(ticketPath string) {
	var ticket wire.Ticket
	if data, _ := os.ReadFile(ticketPath); json.Unmarshal(data, &ticket) != nil {
		return
	}
	if ours, _ := filepath.Match(filepath.Join(relayHome, relayFolder, relaySocket), ticket.Relay); ours {
		_ = errors.Join(os.Remove(ticket.Relay), os.Remove(filepath.Dir(ticket.Relay))) // a reboot may have done it
	}
}

// createWorktree makes the agent's worktree, as its mirror on the hub is.
func (w *Worker) createWorktree(ctx context.Context, as wire.Assignment) error {
	a, trees := as.Agent, w.trees()
	a.Worktree = trees.Path(a.Name)
	w.post = post{a, as.Title, as.Config, []string{as.Agent.Worktree, a.Worktree}}
	if a.Spec != "" {
		spec := w.clone.Path("specs", a.Name+"-"+filepath.Base(a.Spec))
		w.post.Paths = append(w.post.Paths, a.Spec, spec)
		if err := safefile.Write(spec, as.Spec, 0o644); err != nil {
			return err
		}
	}
	if err := w.writeState(ticketFile, w.ticket); err != nil {
		return err
	}
	if err := w.writeState(postFile, w.post); err != nil {
		return err
	}
	if err := w.fetch(ctx, as.Work.Files); err != nil {
		return err
	}
	if stale, err := w.repo().Resolve(ctx, git.Branch(a.Branch)); err == nil { // a worker was killed as it made or removed it
		if _, err := trees.Remove(ctx, worktree.Removal{Name: a.Name, Branch: a.Branch, Landed: stale}); err != nil {
			return err
		}
	}
	if _, err := trees.Create(ctx, worktree.Spec{Name: a.Name, Branch: a.Branch, From: as.Work.Head}); err != nil {
		return err
	}
	for _, file := range as.Files {
		placed, err := trees.Place(ctx, a.Worktree, file.Path, file.Content)
		if placed && file.Executable {
			err = os.Chmod(filepath.Join(a.Worktree, file.Path), 0o755)
		}
		if err != nil {
			return err
		}
	}
	if err := trees.WithSetup(as.Config.Worktrees.Setup).Prepare(ctx, a.Worktree); err != nil {
		return err
	}
	if as.Work.Files != as.Work.Head { // only now, or set-up would take these files for its own
		if err := w.tree().Become(ctx, a.Branch, as.Work); err != nil {
			return err
		}
	}
	if err := w.writeState(pushedFile, pushed{Head: as.Work.Head, Fingerprint: as.Work.Files}); err != nil {
		return err
	}
	_, err := w.refreshRules(ctx)
	return err
}

// checkRuntime refuses an agent CLI that could not start unattended on this node.
// It is made to trust the clone only if the owner has said so.
func (w *Worker) checkRuntime(ctx context.Context) error {
	here, a := w.Site()
	err := here.Check(ctx, a.Runtime)
	if fault.CodeOf(err) != runtime.CodeUntrusted {
		return err
	}
	if !here.Config.Cluster.Trust {
		return fault.New(runtime.CodeUntrusted, "%s does not trust the clone in %s", a.Runtime, w.clone.Root).
			Hint("if you trust this repository, run: overstory config set cluster.trust true")
	}
	rt, err := runtime.Configured(here.Config, a.Runtime)
	if truster, ok := rt.(runtime.Truster); ok {
		err = truster.Trust(ctx, w.clone.Root, w.env)
	}
	return err
}

// refreshRules asks the hub for the rules, and brings the overlay and the target up to
// date with them.
func (w *Worker) refreshRules(ctx context.Context) (wire.Rules, error) {
	rules, err := wire.Ask.Call(ctx, w.hub, wire.None{})
	if err != nil {
		return rules, err
	}
	var last wire.Rules
	_ = w.readState(rulesFile, &last) // a damaged file is replaced
	if rules.Overlay != last.Overlay && rules.Overlay != "" {
		if _, err := w.trees().Place(ctx, w.post.Agent.Worktree, layout.OverlayPath, []byte(w.localize(rules.Overlay))); err != nil {
			return rules, err
		}
	}
	if err := w.writeState(rulesFile, rules); err != nil {
		return rules, err
	}
	_ = w.updateTarget(ctx, rules.Tip) // the agent can work on an older target, and the next call tries again
	return rules, nil
}

// updateTarget moves the clone's copy of the target to tip.
func (w *Worker) updateTarget(ctx context.Context, tip string) error {
	target := git.Branch(w.post.Agent.Target)
	old, _ := w.repo().Resolve(ctx, target) // a new clone has none
	if old == tip || tip == "" {
		return nil
	}
	if err := w.fetch(ctx, tip); err != nil {
		return err
	}
	return w.repo().SetRef(ctx, target, tip, old, "overstory: as on the hub")
}

// fetch gets a commit from the hub, unless the clone has it.
func (w *Worker) fetch(ctx context.Context, commit string) error {
	return w.withLock(ctx, "clone", func() error {
		if _, err := w.repo().Resolve(ctx, commit); fault.CodeOf(err) != fault.NotFound {
			return err
		}
		heads, err := w.repo().Heads(ctx)
		if err != nil {
			return err
		}
		pack, err := wire.Fetch.Call(ctx, w.hub, wire.Wants{Want: []string{commit}, Have: slices.Collect(maps.Values(heads))})
		if err != nil {
			return err
		}
		defer pack.Close()
		return w.repo().AddPack(ctx, pack.Reader())
	})
}
