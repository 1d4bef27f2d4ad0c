package worktree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/deps"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/stray"
)

// Prepare makes the linked worktree at dir able to build: it fills in
// submodules and LFS files, copies Options.Copy and any ignored files of
// core.hooksPath, and runs Options.Setup. It is for a tree that holds no work,
// since it discards edits in submodules and replaces earlier copies.
func (m *Manager) Prepare(ctx context.Context, dir string) error {
	tree, err := checkoutAt(dir)
	if err != nil {
		return err
	}
	if err := tree.FillSubmodules(ctx, m.project.Root); err != nil {
		return fmt.Errorf("cannot check out the submodules: %w", err)
	}
	if err := tree.FillLFS(ctx); err != nil {
		return fmt.Errorf("cannot check out the LFS files: %w", err)
	}
	if err := deps.Forget(m.project, tree.Dir); err != nil {
		return err
	}
	copied, err := m.copyInto(ctx, tree)
	if err != nil {
		return err
	}
	if err := m.copyHooks(ctx, tree); err != nil {
		return fmt.Errorf("cannot copy the repository's hooks: %w", err)
	}
	if err := m.setUp(ctx, tree, copied); err != nil {
		return err
	}
	return treeenv.RedirectPackages(m.project, tree.Dir)
}

// copyHooks copies what git needs to run the repository's hooks, and does not track.
func (m *Manager) copyHooks(ctx context.Context, tree checkout) error {
	files, err := m.repo.IgnoredHooks(ctx)
	if err != nil {
		return err
	}
	var copied []string
	for _, rel := range files {
		made, err := m.copyMissing(tree, path.Clean(rel))
		if err != nil {
			return err
		}
		copied = append(copied, made...)
	}
	return tree.hide(ctx, copied)
}

// setUp gives the worktree what Options.Setup makes. copied is what Options.Copy has named.
func (m *Manager) setUp(ctx context.Context, tree checkout, copied []string) error {
	if strings.TrimSpace(m.options.Setup) == "" {
		return nil
	}
	scratch := !exists(filepath.Join(tree.GitDir, branchFile))
	overlays, err := deps.Tree{Project: m.project, Dir: tree.Dir, Command: m.options.Setup, Copied: copied, Scratch: scratch}.
		SetUp(ctx, func() error { return m.runSetup(ctx, tree) })
	if err != nil {
		return err
	}
	// What it left lying about is no more the agent's work than a copied file.
	left, err := tree.Untracked(ctx)
	if err == nil && len(overlays) > 0 { // which git does not list, since they look empty
		overlays, err = tree.NotIgnored(ctx, overlays)
	}
	if err != nil {
		return err
	}
	if err := tree.hide(ctx, append(left, overlays...)); err != nil {
		return err
	}
	// A scratch worktree holds no work to tell from this. And git would read every file
	// there, which the merge queue would take for something that set-up depends on.
	if scratch {
		return nil
	}
	return stray.NoteSetUp(ctx, tree.Dir)
}

func (m *Manager) runSetup(ctx context.Context, tree checkout) error {
	env := proc.Env(m.options.Env)
	if env == nil {
		env = os.Environ()
	}
	env, err := treeenv.For(m.project, tree.Dir, env)
	if err != nil {
		return err
	}
	output := proc.NewTail(16 << 10)
	cmd := proc.Shell(tree.Dir, m.options.Setup)
	cmd.Env = env.With("OVERSTORY_PROJECT_ROOT="+m.project.Root, "OVERSTORY_WORKTREE_PATH="+tree.Dir)
	cmd.Via = sandbox.Via(sandbox.SetUp, tree.Dir)
	switch err := cmd.Log(ctx, output); {
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New(text.Paragraphs(fmt.Sprintf("the set-up command `%s` did not finish", m.options.Setup), proc.LastLines(output.String(), 30)))
	case proc.ExitCode(err) > 0:
		return fault.New(fault.Failed, "the set-up command `%s` exited with %d: %s",
			m.options.Setup, proc.ExitCode(err), proc.LastLines(output.String(), 30)).
			Hint("fix it, or change it with: overstory config set worktrees.setup COMMAND")
	case err != nil:
		return fmt.Errorf("run the set-up command: %w", err)
	}
	return nil
}

// copyInto copies what Options.Copy names, and returns those paths.
func (m *Manager) copyInto(ctx context.Context, tree checkout) (named []string, err error) {
	var copied []string
	for _, pattern := range m.options.Copy {
		matches, err := m.matching(pattern)
		if err != nil {
			return nil, err
		}
		for _, rel := range matches {
			if m.isOurs(filepath.Join(m.project.Root, rel)) {
				continue
			}
			if err := tree.removeGenerated(ctx, rel); err != nil {
				return nil, err
			}
			made, err := m.copyMissing(tree, rel)
			if err != nil {
				return nil, fmt.Errorf("cannot copy %s into the worktree: %w", rel, err)
			}
			named, copied = append(named, rel), append(copied, made...)
		}
	}
	if err := tree.hide(ctx, copied); err != nil {
		return nil, err
	}
	return named, treeenv.RedirectLinks(m.project, tree.Dir, copied)
}

// matching returns the paths in the project that an entry of Options.Copy names.
func (m *Manager) matching(pattern string) ([]string, error) {
	clean := path.Clean(pattern)
	if filepath.IsLocal(clean) && clean != "." {
		if exists(filepath.Join(m.project.Root, clean)) {
			return []string{clean}, nil
		}
		if matches, err := doublestar.Glob(os.DirFS(m.project.Root), clean, doublestar.WithNoFollow()); err == nil {
			return matches, nil
		}
	}
	return nil, fault.New(fault.Invalid, "worktrees.copy has %q, which is no path or glob inside the project", pattern).
		Hint("name files from the project's root, such as .env")
}

// copyMissing copies what the worktree lacks of the file or folder at rel, and
// returns the topmost paths that it made. What the worktree has is tracked, and
// stays as it was committed.
func (m *Manager) copyMissing(tree checkout, rel string) (made []string, err error) {
	top := ""
	err = fs.WalkDir(os.DirFS(m.project.Root), rel, func(rel string, entry fs.DirEntry, err error) error {
		from := filepath.Join(m.project.Root, rel)
		switch {
		case err != nil:
			return err
		case m.isOurs(from) && entry.IsDir():
			return fs.SkipDir
		case m.isOurs(from) || !tree.isVacant(rel):
			return nil
		case top == "" || !strings.HasPrefix(rel, top+"/"):
			top = rel
			made = append(made, rel)
		}
		return copyEntry(from, tree.path(rel), entry)
	})
	return made, err
}

// isOurs reports whether file is state that a wide glob must not pick up.
func (m *Manager) isOurs(file string) bool {
	for _, dir := range []string{m.base, m.project.Path(), m.project.Abs(".git")} {
		if strings.HasPrefix(file+"/", dir+"/") && !strings.HasPrefix(m.project.Root, dir) {
			return true
		}
	}
	return false
}

func copyEntry(from, to string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	switch {
	case info.IsDir():
		return os.Mkdir(to, info.Mode().Perm()|0o700)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	case !info.Mode().IsRegular():
		return nil // a socket or a pipe belongs to whoever made it
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}
