package guard

import (
	"cmp"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Rule is something more that a project forbids. With Command alone it forbids
// that command, with Path alone any change to that path, and with both the
// command on that path.
type Rule struct {
	// Command is a program or tool, and words that must follow it in that order
	// among its arguments. Each may be a glob.
	Command string
	// Path is a file, folder or glob: from the repository's root, from / or
	// from ~.
	Path   string
	Roles  []string // none means all
	Reason string   // what the agent is told
}

func (r Rule) appliesTo(role string) bool { return len(r.Roles) == 0 || slices.Contains(r.Roles, role) }

// DeniedPaths returns the paths in the repository that the rules forbid the role to change.
func (p Policy) DeniedPaths() (paths scope.Scope) {
	for _, rule := range p.Rules {
		if rule.Command != "" || !rule.appliesTo(p.Role) {
			continue
		}
		pattern := path.Clean(rule.Path)
		if rest, inHome := strings.CutPrefix(pattern, "~/"); inHome {
			pattern = path.Join(p.Home, rest)
		}
		if !filepath.IsAbs(pattern) {
			paths = append(paths, pattern)
		} else if rel, inside := under(p.Root, safefile.Resolve(pattern)); inside {
			paths = append(paths, rel)
		}
	}
	return paths
}

func (r Rule) matches(name string, args []string) bool {
	words := strings.Fields(r.Command)
	if len(words) == 0 || !wordMatches(path.Base(words[0]), name) {
		return false
	}
	words = words[1:]
	for _, arg := range args {
		if len(words) > 0 && wordMatches(words[0], arg) {
			words = words[1:]
		}
	}
	return len(words) == 0
}

// wordMatches is path.Match, except that a star crosses slashes, as in a URL.
func wordMatches(pattern, word string) bool {
	flatten := strings.NewReplacer("/", "\x00").Replace
	matched, _ := path.Match(flatten(pattern), flatten(word)) // a malformed pattern is only a word
	return matched || pattern == word
}

func (s *shell) checkCommandRules(name string, args []string) {
	for _, rule := range s.Rules {
		if !rule.appliesTo(s.Role) || !rule.matches(name, args) {
			continue
		}
		if rule.Path == "" {
			s.deny(cmp.Or(rule.Reason, askInstead), "this project forbids %s", rule.Command)
		} else if slices.ContainsFunc(s.globs(args), func(arg string) bool { return s.ruleCovers(rule, safefile.Resolve(s.absolute(arg))) }) {
			s.deny(cmp.Or(rule.Reason, askInstead), "this project forbids %s on %s", rule.Command, rule.Path)
		}
	}
}

func (s *shell) checkPathRules(file string) {
	for _, rule := range s.Rules {
		if rule.Command == "" && rule.appliesTo(s.Role) && s.ruleCovers(rule, file) {
			s.deny(cmp.Or(rule.Reason, askInstead), "this project forbids changes to %s", rule.Path)
		}
	}
}

func (s *shell) ruleCovers(rule Rule, file string) bool {
	pattern := path.Clean(s.expandTilde(rule.Path))
	if filepath.IsAbs(pattern) {
		return scope.Scope{safefile.Resolve(pattern)}.Covers(file)
	}
	rel, ok := under(s.Worktree, file)
	if !ok {
		rel, ok = under(s.Root, file)
	}
	return ok && scope.Scope{pattern}.Covers(rel)
}
