package git

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// cryptFolder is where git-crypt looks for its keys: in a checkout's own git folder,
// and not in the one that worktrees share.
const cryptFolder = "git-crypt"

// UsesCrypt reports whether the checkout keeps files encrypted with git-crypt.
func (r Repo) UsesCrypt() bool {
	here, err := Find(r.Dir)
	return err == nil && here.cryptKeys() != "" || r.usesFilter("git-crypt")
}

// cryptKeys returns git-crypt's folder, or "" if that holds no key.
func (c Checkout) cryptKeys() string {
	for _, gitDir := range []string{c.GitDir, c.CommonDir} {
		if keys, _ := os.ReadDir(filepath.Join(gitDir, cryptFolder, "keys")); len(keys) > 0 {
			return filepath.Join(gitDir, cryptFolder)
		}
	}
	return ""
}

// checkCryptKeys fails if git-crypt has been locked or unlocked since this linked worktree
// was made, so that its files are in the other form.
func (r Repo) checkCryptKeys() error {
	c, err := Find(r.Dir)
	if err != nil {
		return err
	}
	_, unlent := os.Lstat(filepath.Join(c.GitDir, cryptFolder))
	if wasUnlocked, isUnlocked := unlent == nil, c.cryptKeys() != ""; wasUnlocked != isUnlocked {
		return fmt.Errorf("git-crypt has been locked or unlocked since %s was made", c.Top)
	}
	return nil
}

// lendCryptKeys lets a new worktree use this checkout's keys. It gets a link, so that
// git-crypt lock leaves no copy behind.
func (c Checkout) lendCryptKeys(to Checkout) error {
	keys := c.cryptKeys()
	if keys == "" {
		return nil
	}
	link, err := filepath.Rel(filepath.Join(c.CommonDir, "worktrees", filepath.Base(to.GitDir)), keys)
	if err != nil {
		return err
	}
	return os.Symlink(link, filepath.Join(to.GitDir, cryptFolder))
}

// Unencrypted returns the files that this checkout's attributes give to git-crypt, and
// that one of edits writes in the clear.
func (r Repo) Unencrypted(ctx context.Context, edits []Edit) (files []string, err error) {
	if len(edits) == 0 {
		return nil, nil
	}
	versions := map[string][]Blob{}
	for _, edit := range edits {
		versions[edit.Path] = append(versions[edit.Path], edit.New)
	}
	names := strings.Join(slices.Sorted(maps.Keys(versions)), "\x00")
	out, err := r.output(ctx, call{args: []string{"check-attr", "-z", "--stdin", "filter"}, stdin: strings.NewReader(names)})
	if err != nil {
		return nil, err
	}
	for answer := range slices.Chunk(strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"), 3) {
		name, filter := answer[0], answer[2]
		if !strings.HasPrefix(filter, "git-crypt") {
			continue
		}
		for _, blob := range versions[name] {
			content, err := r.ReadBlob(ctx, blob)
			if err != nil {
				return nil, err
			}
			if len(content) > 0 && !bytes.HasPrefix(content, []byte("\x00GITCRYPT\x00")) {
				files = append(files, name)
				break
			}
		}
	}
	return files, nil
}
