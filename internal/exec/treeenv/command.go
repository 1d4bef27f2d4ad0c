package treeenv

import (
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// fetchers are programs that are given a checkout's path to get something from there.
var fetchers = []string{"cp", "ln", "rsync", "git", "overstory"}

// Command returns a shell command that keeps to the worktree which env, from For, was made
// for. A word that is a path in another checkout becomes the worktree's own, if it has that.
func Command(command string, env proc.Env) string {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return command // the shell says what is wrong with it
	}
	var words []*syntax.Word
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.CallExpr:
			return len(node.Args) == 0 || !slices.Contains(fetchers, node.Args[0].Lit())
		case *syntax.Redirect:
			return false
		case *syntax.Word:
			words = append(words, node)
			return false
		}
		return true
	})
	r := redirect{to: env.Get(toVariable), from: filepath.SplitList(env.Get(fromVariable)), layer: env.Get(layerVariable)}
	for _, word := range slices.Backward(words) {
		value, err := expand.Fields(&expand.Config{Env: expand.ListEnviron(env...), NoUnset: true}, word)
		if err != nil || len(value) != 1 {
			continue
		}
		option, path := "", value[0]
		if name, rest, found := strings.Cut(path, "="); found && !filepath.IsAbs(path) {
			option, path = name+"=", rest
		}
		if moved := r.moveIfThere(path); !safefile.IsUnder(r.to, path) && moved != path {
			command = command[:word.Pos().Offset()] + proc.Quote(option+moved) + command[word.End().Offset():]
		}
	}
	return keepPythonPath(command)
}
