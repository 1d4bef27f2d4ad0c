// Package treeenv keeps the programs that run in a worktree to that worktree. A
// person's environment and installs point at their own checkout, where a test would
// find the code as it was before the change.
package treeenv

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

const listSeparator = string(os.PathListSeparator)

// Variables that hold paths.
const (
	// Those of sources always lead into the worktree.
	sourceVariables = "PYTHONPATH MYPYPATH NODE_PATH RUBYLIB BUNDLE_GEMFILE PERL5LIB CLASSPATH"
	// Those of tools do only where the worktree has its own.
	toolVariables = "PATH VIRTUAL_ENV UV_PROJECT_ENVIRONMENT LD_LIBRARY_PATH DYLD_LIBRARY_PATH"
)

// The variables that tell Command and sitecustomize.py of the redirect.
const (
	toVariable    = "OVERSTORY_REDIRECT_TO"
	fromVariable  = "OVERSTORY_REDIRECT_FROM"
	layerVariable = "OVERSTORY_REDIRECT_LAYER"
)

// For returns env for a program that runs in the project's worktree at dir.
func For(project layout.Layout, dir string, env proc.Env) (proc.Env, error) {
	r := newRedirect(project, dir)
	env = r.moveVariables(git.Repo{Dir: project.Root}.Untrusted(git.Env(env)))
	// Any workspace but the worktree's own uses the modules of some other checkout.
	env = mapList(env, "GOWORK", r.move)
	if work := env.Get("GOWORK"); filepath.IsAbs(work) && (!safefile.IsUnder(r.to, work) || !safefile.Exists(work)) {
		env = env.Without("GOWORK")
	}
	if r.to != project.Root {
		env = withOwnCargoOutput(env)
	}
	// Git would walk up from a worktree that has been deleted, or from a folder that it
	// links to, and find the person's repository.
	for _, ceiling := range []string{filepath.Dir(r.to), project.Path()} {
		env = prepend(env, "GIT_CEILING_DIRECTORIES", ceiling)
	}
	env, err := withOwnStash(project, env)
	if err != nil {
		return nil, err
	}
	return forPython(project, env.With(toVariable+"="+r.to, fromVariable+"="+strings.Join(r.from, listSeparator), layerVariable+"="+r.layer))
}

// Into is the part of For that has the paths in env lead into the worktree at dir.
func Into(project layout.Layout, dir string, env proc.Env) proc.Env {
	return newRedirect(project, dir).moveVariables(env)
}

// OutOf undoes Into, for a program that must run nothing of the worktree's.
func OutOf(project layout.Layout, dir string, env proc.Env) proc.Env {
	back := redirect{to: project.Root, from: []string{safefile.Resolve(dir)}}
	for name := range strings.FieldsSeq(sourceVariables + " " + toolVariables) {
		env = mapList(env, name, back.move)
	}
	return env
}

// redirect maps the paths in a repository's other checkouts to those in one.
type redirect struct {
	to   string
	from []string // the innermost first; one that ends in /* stands for each folder there
	// layer, if not "", holds what set-up has made of to, and shows there only in the sandbox.
	layer string
}

func newRedirect(project layout.Layout, dir string) redirect {
	trees := project.Trees()
	r := redirect{
		to: safefile.Resolve(dir), from: []string{project.Root, trees.Worktrees() + "/*", trees.Scratch() + "/*"},
		layer: sandbox.StateOf(project, dir).Layers().Tree(),
	}
	if home, err := git.Find(project.Root); err == nil {
		for checkout := range home.Records() {
			if !safefile.IsUnder(string(trees), checkout) {
				r.from = append(r.from, checkout)
			}
		}
	}
	slices.Sort(r.from)
	slices.Reverse(r.from)
	return r
}

// move returns the counterpart of a path in another checkout, and any other as it is.
func (r redirect) move(path string) string {
	if !filepath.IsAbs(path) {
		return path
	}
	resolved := safefile.Resolve(path)
	for _, checkout := range r.from {
		folder, each := strings.CutSuffix(checkout, "/*")
		rest, found := strings.CutPrefix(resolved+"/", folder+"/")
		if each {
			_, rest, _ = strings.Cut(rest, "/")
		}
		if found && !strings.HasPrefix(rest, ".git/") {
			return filepath.Join(r.to, rest)
		}
	}
	return path
}

func (r redirect) moveIfThere(path string) string {
	moved := r.move(path)
	rel, inTree := strings.CutPrefix(moved, r.to+"/")
	if safefile.Exists(moved) || inTree && r.layer != "" && safefile.Exists(filepath.Join(r.layer, rel)) {
		return moved
	}
	return path
}

func (r redirect) moveVariables(env proc.Env) proc.Env {
	for name := range strings.FieldsSeq(sourceVariables) {
		env = mapList(env, name, r.move)
	}
	for name := range strings.FieldsSeq(toolVariables) {
		env = mapList(env, name, r.moveIfThere)
	}
	return env
}

// mapList changes each path in a variable, if that is set.
func mapList(env proc.Env, name string, change func(string) string) proc.Env {
	paths := filepath.SplitList(env.Get(name))
	if len(paths) == 0 {
		return env
	}
	for i, path := range paths {
		paths[i] = change(path)
	}
	return env.With(name + "=" + strings.Join(paths, listSeparator))
}

// prepend puts a path first in a variable.
func prepend(env proc.Env, name, path string) proc.Env {
	others := slices.DeleteFunc(filepath.SplitList(env.Get(name)), func(other string) bool { return other == path })
	return env.With(name + "=" + strings.Join(append([]string{path}, others...), listSeparator))
}

// install writes one of this package's programs, unless it is there as it should be.
func install(path, content string, perm os.FileMode) error {
	if have, _ := os.ReadFile(path); string(have) == content {
		return nil
	}
	return safefile.Write(path, []byte(content), perm)
}
