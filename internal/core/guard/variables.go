package guard

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// environment returns the variables that an agent is known to start with.
func (v *verdict) environment() map[string]string {
	vars := map[string]string{
		"HOME":                    v.Home,
		"TMPDIR":                  os.TempDir(),
		"PPID":                    foundByName,
		"OVERSTORY_AGENT_NAME":    filepath.Base(v.Worktree),
		"OVERSTORY_WORKTREE_PATH": v.Worktree,
		"OVERSTORY_PROJECT_ROOT":  v.Root,
	}
	maps.DeleteFunc(vars, func(_, value string) bool { return value == "" })
	return vars
}

// changedIdentity names a variable of overstory's that is no longer as it was.
func (s *shell) changedIdentity() string {
	start := s.environment()
	for _, name := range slices.Sorted(maps.Keys(s.vars)) {
		if was, ok := start[name]; strings.HasPrefix(name, "OVERSTORY_") && (!ok || s.vars[name] != was) {
			return name
		}
	}
	return ""
}

func (s *shell) variable(name string) string {
	if value, ok := s.vars[name]; ok {
		return value
	}
	switch name {
	case "PWD":
		return s.dir
	case "@", "*":
		return strings.Join(s.args, itemSeparator)
	case "$", "!", "?", "#", "RANDOM":
		return "12345" // any number will do
	}
	if n, err := strconv.Atoi(name); err == nil && n > len(s.args) {
		return ""
	} else if err == nil && n > 0 {
		return s.args[n-1]
	}
	return unknown
}

func (s *shell) declare(c *syntax.DeclClause) {
	unexport := slices.ContainsFunc(c.Args, func(a *syntax.Assign) bool {
		return a.Name == nil && a.Value != nil && (a.Value.Lit() == "-n" || a.Value.Lit() == "+x")
	})
	for _, assign := range c.Args {
		switch {
		case assign.Name == nil:
			s.setFromWord(s.text(assign.Value))
		case unexport:
			s.vars[assign.Name.Value] = unknown
		case !assign.Naked:
			s.assign(assign)
		}
	}
}

func (s *shell) assign(a *syntax.Assign) {
	name := a.Name.Value
	switch {
	case a.Array != nil && !a.Append:
		var items []string
		for _, element := range a.Array.Elems {
			items = append(items, s.fields(element.Value)...)
		}
		s.vars[name] = bounded(strings.Join(items, itemSeparator))
	case a.Array != nil || a.Index != nil:
		s.substitutions(a)
		s.vars[name] = unknown
	case a.Append:
		s.vars[name] = bounded(s.variable(name) + s.text(a.Value))
	default:
		s.vars[name] = s.text(a.Value)
	}
}

// restorer returns a function that puts a variable back as it is now.
func (s *shell) restorer(name string) func() {
	if was, ok := s.vars[name]; ok {
		return func() { s.vars[name] = was }
	}
	return func() { delete(s.vars, name) }
}

// setFromWord carries out NAME=value, and reports whether word is that.
func (s *shell) setFromWord(word string) bool {
	name, value, ok := strings.Cut(word, "=")
	ok = ok && syntax.ValidName(name)
	if ok {
		s.vars[name] = value
	}
	return ok
}
