package worktree

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

const (
	ignoreFile = ".gitignore"
	// generatedFile, in a worktree's git folder, lists what we put into it.
	generatedFile = "overstory-generated"
	// excludeMark precedes each of our lines in the repository's info/exclude.
	excludeMark = "# generated in overstory's worktrees"
)

// Place writes a generated file at rel in the linked worktree at dir, out of
// git's sight. It reports false, and writes nothing, if the repository tracks
// that path or somebody else's file is there.
func (m *Manager) Place(ctx context.Context, dir, rel string, content []byte) (placed bool, err error) {
	tree, err := checkoutAt(dir)
	if err != nil {
		return false, err
	}
	if !filepath.IsLocal(rel) {
		return false, fault.New(fault.Invalid, "%q is outside the worktree", rel)
	}
	rel = path.Clean(rel)
	if ok, err := tree.mayGenerate(ctx, rel); !ok {
		return false, err
	}
	if err := os.MkdirAll(tree.path(path.Dir(rel)), 0o755); err != nil {
		return false, err
	}
	if err := tree.hideIn(ctx, path.Dir(rel), []string{rel}); err != nil {
		return false, err
	}
	err = os.WriteFile(tree.path(rel), content, 0o644)
	return err == nil, err
}

// Generated returns, sorted, the files and folders that were placed, linked or
// copied into the worktree at dir, or left there by the set-up command. Only
// git add --force gets one into a commit, and such a commit should not land.
func (m *Manager) Generated(_ context.Context, dir string) []string {
	tree, err := checkoutAt(dir)
	if err != nil {
		return nil
	}
	return tree.generated()
}

func (c checkout) generated() []string {
	data, _ := os.ReadFile(filepath.Join(c.GitDir, generatedFile)) // absent until there is one
	paths := strings.FieldsFunc(string(data), func(r rune) bool { return r == 0 })
	slices.Sort(paths)
	return slices.Compact(paths)
}

func (c checkout) path(rel string) string { return filepath.Join(c.Top, rel) }

// isDirect reports whether rel is reached without passing a link, which might
// lead out of the worktree.
func (c checkout) isDirect(rel string) bool { return safefile.Resolve(c.path(rel)) == c.path(rel) }

func (c checkout) isVacant(rel string) bool { return !exists(c.path(rel)) && c.isDirect(rel) }

// mayGenerate reports whether the file at rel is ours to write.
func (c checkout) mayGenerate(ctx context.Context, rel string) (bool, error) {
	if !c.isDirect(rel) || exists(c.path(rel)) && !slices.Contains(c.generated(), rel) {
		return false, nil
	}
	tracked, err := c.Tracks(ctx, rel)
	return err == nil && !tracked, err
}

// removeGenerated removes what is at rel, if it was we who put it there.
func (c checkout) removeGenerated(ctx context.Context, rel string) error {
	if !exists(c.path(rel)) {
		return nil
	}
	if ours, err := c.mayGenerate(ctx, rel); !ours {
		return err
	}
	return os.RemoveAll(c.path(rel))
}

// hideIn records files of a folder that is ours to keep tidy, and hides them
// with a .gitignore there that hides itself. That starts no process and leaves
// the user's checkout alone. It names only those files, so that an agent can
// still add others beside them.
func (c checkout) hideIn(ctx context.Context, folder string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	ignore := path.Join(folder, ignoreFile)
	ok, err := c.mayGenerate(ctx, ignore)
	if err != nil {
		return err
	}
	// At the root, a .gitignore may well be what the agent is asked to write.
	if !ok || folder == "." {
		return c.hide(ctx, paths)
	}
	paths = append(slices.Clip(paths), ignore)
	var rules string
	for _, rel := range paths {
		rules += ignoreRule(path.Base(rel))
	}
	if err := c.record(paths); err != nil {
		return err
	}
	return appendMissing(c.path(ignore), rules)
}

// hide records paths, and hides those that git does not ignore already. A
// folder gets a .gitignore of its own. For a file there is only info/exclude,
// which the user's checkout shares.
func (c checkout) hide(ctx context.Context, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	for i, rel := range paths {
		paths[i] = path.Clean(rel)
	}
	if err := c.record(paths); err != nil {
		return err
	}
	visible, err := c.NotIgnored(ctx, paths)
	visible = slices.DeleteFunc(visible, func(rel string) bool {
		ignore := path.Join(rel, ignoreFile)
		return c.isVacant(ignore) && os.WriteFile(c.path(ignore), []byte("*\n"), 0o644) == nil
	})
	if err != nil || len(visible) == 0 {
		return err
	}
	return safefile.Update(ctx, excludeFile(c.CommonDir), 0o644, func(old []byte) ([]byte, error) {
		rules := string(old)
		if rules != "" && !strings.HasSuffix(rules, "\n") {
			rules += "\n"
		}
		for _, rel := range visible {
			if entry := excludeMark + "\n" + ignoreRule(rel); !strings.Contains(rules, entry) {
				rules += entry
			}
		}
		return []byte(rules), nil
	})
}

// unhide takes our lines out of info/exclude once no worktree can need them.
func unhide(ctx context.Context, commonDir string) error {
	if rules, _ := os.ReadFile(excludeFile(commonDir)); !strings.Contains(string(rules), excludeMark) {
		return nil
	}
	return safefile.Update(ctx, excludeFile(commonDir), 0o644, func(old []byte) ([]byte, error) {
		left, _ := os.ReadDir(filepath.Join(commonDir, "worktrees")) // git removes it with the last one
		for _, tree := range left {
			if exists(filepath.Join(commonDir, "worktrees", tree.Name(), generatedFile)) {
				return old, nil
			}
		}
		parts := strings.Split(string(old), excludeMark+"\n")
		for i := 1; i < len(parts); i++ {
			_, parts[i], _ = strings.Cut(parts[i], "\n")
		}
		return []byte(strings.Join(parts, "")), nil
	})
}

func excludeFile(commonDir string) string { return filepath.Join(commonDir, "info", "exclude") }

// ignoreRule returns the line that matches rel and nothing else.
func ignoreRule(rel string) string {
	return "/" + strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, ` `, `\ `, "\n", "?").Replace(rel) + "\n"
}

func (c checkout) record(paths []string) error {
	return appendMissing(filepath.Join(c.GitDir, generatedFile), "\x00"+strings.Join(paths, "\x00")+"\x00")
}

// appendMissing adds text to a file that does not have it yet.
func appendMissing(name, text string) error {
	if old, _ := os.ReadFile(name); strings.Contains(string(old), text) {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
