package guard

import (
	"maps"
	"os"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// Two characters that no real word has stand in for text that only running the
// command would give.
const (
	unknown     = "\x01" // any text
	foundByName = "\x02" // the ids of processes that were searched for
)

// maxDepth bounds functions, wrappers and scripts within one another.
const maxDepth = 40

// shell follows a script without running it. Its methods take what a command
// would read and return what it would print, as far as that can be known.
type shell struct {
	*verdict
	dir   string
	dirs  []string // the stack of pushd
	vars  map[string]string
	args  []string // $1 and on
	funcs map[string]*syntax.Stmt
	depth int
}

func newShell(v *verdict, dir string) *shell {
	v.links = map[string]string{}
	return &shell{verdict: v, dir: dir, vars: v.environment(), funcs: map[string]*syntax.Stmt{}}
}

// fork returns a subshell, whose changes do not come back.
func (s *shell) fork() *shell {
	sub := *s
	sub.vars, sub.funcs, sub.dirs = maps.Clone(s.vars), maps.Clone(s.funcs), slices.Clone(s.dirs)
	return &sub
}

// followConditional follows statements that may or may not run. Whatever they change is
// unknown afterwards, unless they end the script.
func (s *shell) followConditional(in string, stmts ...*syntax.Stmt) string {
	sub := s.fork()
	out := sub.list(stmts, in)
	if len(stmts) > 0 && exits(stmts[len(stmts)-1]) {
		return out
	}
	if sub.dir != s.dir {
		s.dir = unknown
	}
	for name, value := range sub.vars {
		if was, ok := s.vars[name]; !ok {
			s.vars[name] = value
		} else if was != value {
			s.vars[name] = unknown
		}
	}
	maps.Copy(s.funcs, sub.funcs)
	return out
}

func exits(stmt *syntax.Stmt) bool {
	call, ok := stmt.Cmd.(*syntax.CallExpr)
	return ok && len(call.Args) > 0 && call.Args[0].Lit() == "exit"
}

// script follows shell source in this shell.
func (s *shell) script(source string) string {
	file, err := syntax.NewParser().Parse(strings.NewReader(source), "")
	if err != nil {
		s.deny("correct it, or write it more simply", "the guard cannot parse this command (%v)", err)
		return ""
	}
	return s.list(file.Stmts, "")
}

func (s *shell) list(stmts []*syntax.Stmt, in string) (out string) {
	for _, stmt := range stmts {
		out = bounded(out + s.statement(stmt, in))
	}
	return out
}

func (s *shell) statement(stmt *syntax.Stmt, in string) string {
	if !s.step() {
		return ""
	}
	if stmt.Background {
		s = s.fork()
	}
	for _, redirect := range stmt.Redirs {
		in = s.redirect(redirect, in)
	}
	return s.command(stmt.Cmd, in)
}

// redirect checks a redirection, and returns what the command reads after it.
func (s *shell) redirect(r *syntax.Redirect, in string) string {
	switch r.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		return s.hereDocument(r)
	case syntax.WordHdoc:
		return s.text(r.Word) + "\n"
	case syntax.RdrIn, syntax.DplIn:
		if len(r.Word.Parts) == 1 {
			if sub, ok := r.Word.Parts[0].(*syntax.ProcSubst); ok {
				return s.fork().list(sub.Stmts, "")
			}
		}
		if s.text(r.Word) == os.DevNull {
			return ""
		}
		return unknown
	}
	for _, target := range s.fields(r.Word) {
		if isDescriptor := strings.Trim(target, "0123456789-") == ""; r.Op != syntax.DplOut || !isDescriptor {
			s.write(edit, target)
		}
	}
	return in
}

func (s *shell) command(command syntax.Command, in string) string {
	switch c := command.(type) {
	case nil:
	case *syntax.CallExpr:
		return s.call(c, in)
	case *syntax.BinaryCmd:
		return s.binary(c, in)
	case *syntax.Block:
		return s.list(c.Stmts, in)
	case *syntax.Subshell:
		return s.fork().list(c.Stmts, in)
	case *syntax.IfClause:
		var out string
		for ; c != nil; c = c.Else {
			out += s.list(c.Cond, in) + s.followConditional(in, c.Then...)
		}
		return out
	case *syntax.WhileClause:
		return s.whileLoop(c, in)
	case *syntax.ForClause:
		return s.forLoop(c, in)
	case *syntax.CaseClause:
		s.substitutions(c.Word)
		for _, item := range c.Items {
			s.fields(item.Patterns...)
			s.followConditional(in, item.Stmts...)
		}
		return unknown
	case *syntax.FuncDecl:
		if c.Name == nil {
			return s.statement(c.Body, in) // zsh runs one without a name at once
		}
		s.funcs[c.Name.Value] = c.Body
	case *syntax.DeclClause:
		s.declare(c)
	default:
		s.substitutions(c)
	}
	return ""
}

func (s *shell) binary(c *syntax.BinaryCmd, in string) string {
	switch c.Op {
	case syntax.AndStmt:
		return bounded(s.statement(c.X, in) + s.statement(c.Y, in))
	case syntax.OrStmt:
		return bounded(s.statement(c.X, in) + s.followConditional(in, c.Y))
	}
	return s.fork().statement(c.Y, s.fork().statement(c.X, in))
}

// whileLoop follows the body once for each line that it may read.
func (s *shell) whileLoop(c *syntax.WhileClause, in string) (out string) {
	for line := range strings.SplitSeq(strings.TrimSuffix(in, "\n"), "\n") {
		out = bounded(out + s.list(c.Cond, line) + s.list(c.Do, line))
	}
	return out
}

func (s *shell) forLoop(c *syntax.ForClause, in string) (out string) {
	loop, ok := c.Loop.(*syntax.WordIter)
	if !ok {
		s.substitutions(c.Loop)
		return s.list(c.Do, in)
	}
	items := s.args
	if loop.InPos.IsValid() {
		items = s.globs(s.fields(loop.Items...))
	}
	for _, item := range items {
		s.vars[loop.Name.Value] = item
		out = bounded(out + s.list(c.Do, in))
	}
	return out
}

// substitutions follows the commands anywhere inside node, whose own value
// does not matter or cannot be known.
func (s *shell) substitutions(node syntax.Node) {
	syntax.Walk(node, func(node syntax.Node) bool {
		stmt, ok := node.(*syntax.Stmt)
		if ok {
			s.fork().statement(stmt, "")
		}
		return !ok
	})
}

func (s *shell) call(c *syntax.CallExpr, in string) string {
	words := s.fields(c.Args...)
	for _, assign := range c.Assigns {
		if len(words) > 0 {
			defer s.restorer(assign.Name.Value)()
		}
		s.assign(assign)
	}
	return s.run(words, in)
}
