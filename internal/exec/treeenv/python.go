package treeenv

import (
	_ "embed"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

//go:embed sitecustomize.py
var siteCustomize string

// pythonVariable names the folder with sitecustomize.py.
const pythonVariable = "OVERSTORY_PYTHON"

// forPython has every Python load sitecustomize.py as it starts. Only an interpreter
// itself can tell what is installed in it, and a command may start any.
func forPython(project layout.Layout, env proc.Env) (proc.Env, error) {
	dir := filepath.Join(project.State, "python")
	if err := install(filepath.Join(dir, "sitecustomize.py"), siteCustomize, 0o644); err != nil {
		return nil, err
	}
	return prepend(env, "PYTHONPATH", dir).With(pythonVariable + "=" + dir), nil
}

// keepPythonPath returns a shell command that keeps what For has put on PYTHONPATH, wherever
// the command sets that anew.
func keepPythonPath(command string) string {
	if !strings.Contains(command, "PYTHONPATH=") {
		return command
	}
	parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return command // the shell says what is wrong with it
	}
	var ends []uint
	syntax.Walk(parsed, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name != nil && node.Name.Value == "PYTHONPATH" && node.Value != nil {
				ends = append(ends, node.End().Offset())
			}
		case *syntax.CallExpr:
			for _, word := range node.Args {
				if node.Args[0].Lit() == "env" && strings.HasPrefix(command[word.Pos().Offset():], "PYTHONPATH=") {
					ends = append(ends, word.End().Offset())
				}
			}
		}
		return true
	})
	slices.Sort(ends)
	for _, end := range slices.Backward(ends) {
		command = command[:end] + `:"$` + pythonVariable + `"` + command[end:]
	}
	return command
}
