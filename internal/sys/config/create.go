package config

import (
	"context"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

const template = `# overstory's settings for this project. Commit this file, and keep what is
# yours alone in config.local.yaml beside it. To see every key and its value:
#   overstory config get

project:
  name:
  canonicalBranch:
  # Work lands only when each of these commands passes on the merged result.
  qualityGates:

run:
  parallel: 4 # tasks at a time

worktrees:
  # Untracked files, such as .env, that a new worktree needs.
  copy: []
  # A command that makes a new worktree able to build.
  setup:
`

// Create writes a short, commented file at path, unless there is one. It looks
// for a setup command in the checkout above path's folder.
func Create(ctx context.Context, path, name, branch string, gate []string) error {
	values := []struct {
		section, key string
		value        any
	}{
		{"project", "name", name},
		{"project", "canonicalBranch", branch},
		{"project", "qualityGates", gate},
		{"worktrees", "setup", DetectSetup(filepath.Dir(filepath.Dir(path)))},
	}
	return safefile.Update(ctx, path, 0o644, func(old []byte) ([]byte, error) {
		if old != nil {
			return old, nil
		}
		text := template
		for _, v := range values {
			var node yaml.Node
			err := node.Encode(v.value)
			if err == nil {
				text, err = withValue(path, text, []string{v.section, v.key}, &node)
			}
			if err != nil {
				return nil, err
			}
		}
		return []byte(text), nil
	})
}
