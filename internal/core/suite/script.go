package suite

import (
	"bytes"
	"encoding/json"
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// runsScript reports whether a file of the target is a script that judges the code.
//
// A command may as well run the code that it judges, and to put that back would
// hide the very fault that we look for. So a script counts only if the gate itself
// starts it in a shell, or if it is named like a check and a command leads to it.
func (c comparison) runsScript(file string) bool {
	if slices.ContainsFunc(c.Gate, func(command string) bool { return names(programsOf(command), file) }) && c.isShellScript(file) {
		return true
	}
	return isNamedLikeCheck(file) && names(c.reachableWords(), file)
}

func (c comparison) isShellScript(file string) bool {
	switch path.Ext(file) {
	case ".sh", ".bash":
		return true
	case "":
		first, _, _ := bytes.Cut(c.target.Read(file), []byte("\n"))
		return bytes.HasPrefix(first, []byte("#!")) && bytes.HasSuffix(bytes.TrimSpace(first), []byte("sh"))
	}
	return false
}

func isNamedLikeCheck(file string) bool {
	top, _, _ := strings.Cut(file, "/")
	isScript := slices.Contains(strings.Fields(".sh .bash .py .js .cjs .mjs .ts .rb .pl"), path.Ext(file)) || path.Ext(file) == ""
	if !isScript || top == "src" || top == "lib" {
		return false
	}
	parts := strings.FieldsFunc(strings.ToLower(file), func(r rune) bool { return !unicode.IsLetter(r) })
	return slices.ContainsFunc(parts, func(part string) bool {
		return slices.Contains(strings.Fields("test check verify lint spec accept gate ci script"), strings.TrimSuffix(strings.TrimPrefix(part, "run"), "s"))
	})
}

// programsOf returns what a command starts: its programs, or the scripts that it
// gives to a shell.
func programsOf(command string) (programs []string) {
	parsed, err := syntax.NewParser().Parse(strings.NewReader(command), "")
	if err != nil {
		return nil
	}
	syntax.Walk(parsed, func(node syntax.Node) bool {
		call, isCall := node.(*syntax.CallExpr)
		if !isCall {
			return true
		}
		for _, arg := range call.Args {
			word := command[arg.Pos().Offset():arg.End().Offset()]
			if !slices.Contains(strings.Fields("sh bash dash zsh . source exec env -e -u -x -eu -ex -eux"), path.Base(word)) {
				programs = append(programs, wordsOf(word)...)
				break
			}
		}
		return true
	})
	return programs
}

// reachableWords returns the words of the commands, of the target's makefiles and
// package scripts, and of the scripts that any of those name.
func (c comparison) reachableWords() []string {
	words := c.commandWords()
	var scripts []string
	for _, file := range c.target.Paths {
		switch name := strings.ToLower(path.Base(file)); {
		case name == "package.json":
			var manifest struct{ Scripts map[string]string }
			_ = json.Unmarshal(c.target.Read(file), &manifest) // npm would run nothing of one that is broken
			for _, script := range manifest.Scripts {
				words = append(words, wordsOf(script)...)
			}
		case strings.HasSuffix(name, "makefile"), strings.HasSuffix(name, "justfile"), path.Ext(name) == ".mk":
			words = append(words, wordsOf(string(c.target.Read(file)))...)
		case path.Ext(name) == ".sh", path.Ext(name) == ".bash", path.Ext(name) == "":
			scripts = append(scripts, file)
		}
	}
	for {
		i := slices.IndexFunc(scripts, func(script string) bool { return names(words, script) })
		if i < 0 {
			return words
		}
		words, scripts = append(words, wordsOf(string(c.target.Read(scripts[i])))...), slices.Delete(scripts, i, i+1)
	}
}

func (s Suite) commandWords() []string {
	return wordsOf(strings.Join(slices.Concat(s.Gate, s.Accept), "\n"))
}

func (s Suite) namedByCommand(file string) bool { return names(s.commandWords(), file) }

// wordsOf returns the words of a script that could be paths, each without the
// variables and the dots that it begins with.
func wordsOf(script string) []string {
	words := strings.FieldsFunc(script, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("\"'`;&|<>(){}=:,@", r) })
	for i, word := range words {
		if strings.HasPrefix(word, "$") {
			_, word, _ = strings.Cut(word, "/")
		}
		words[i] = path.Clean("/" + word)
	}
	return words
}

// names reports whether one of words is the end of a file's path. The command may
// run in any folder above that.
func names(words []string, file string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.HasSuffix("/"+file, word) })
}
