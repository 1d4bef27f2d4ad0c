package guard

import (
	"cmp"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
)

// output returns what a program prints, which matters when it becomes a path or
// a script. For one that lists files, that is the folders that they lie in.
func (c invocation) output() string {
	switch o := parse(c.args, ""); c.name {
	case "echo":
		return strings.Join(c.globs(parseLeading(c.args, "").operands), " ") + "\n"
	case "printf":
		return printf(c.args)
	case "pwd":
		return c.dir + "\n"
	case "which":
		return "/usr/bin/" + o.operand(0) + "\n"
	case "dirname":
		if !strings.HasPrefix(o.operand(0), unknown) {
			return path.Dir(o.operand(0)) + "\n"
		}
	case "basename":
		return strings.TrimSuffix(path.Base(o.operand(0)), o.operand(1)) + "\n"
	case "realpath", "readlink":
		return c.absolute(last(o.operands)) + "\n"
	case "mktemp":
		return c.mktemp() + "\n"
	case "date", "seq", "nproc", "wc", "whoami", "uname", "hostname", "uuidgen":
		return "1\n" // any plain word will do
	case "true", "false", ":", "test", "[", "mkdir", "exit":
		return ""
	case "pyenv", "rbenv", "nodenv", "fnm", "direnv", "mise", "opam", "conda", "brew", "ssh-agent":
		if c.name == "ssh-agent" || oneOf(o.operand(0), "init env export hook activate shellenv shell.bash") {
			return ": " + unknown + "\n" // settings for the shell to evaluate
		}
	case "pgrep", "pidof", "ps", "lsof", "fuser":
		return foundByName + "\n"
	case "ls":
		return c.filesIn(o.operands)
	case "grep", "rg", "ag":
		o = parse(c.args, "-e -f -g -t -m -A -B -C --include --exclude --exclude-dir --glob --type")
		if o.has("-l -L --files --files-with-matches") {
			return c.filesIn(slices.DeleteFunc(o.operands, func(word string) bool {
				return word == o.operand(0) && !o.has("-e -f --files") && !exists(c.absolute(word))
			}))
		}
		return cmp.Or(c.in, unknown)
	case "cat", "sort", "uniq", "head", "tail", "tee":
		if c.in != "" && (c.name != "cat" || len(o.operands) == 0) {
			return c.in
		}
	}
	if strings.Contains(c.in, foundByName) {
		return foundByName + "\n"
	}
	return unknown + "\n"
}

func printf(args []string) (out string) {
	format, values := first(args), from(args, 1)
	// A width can ask for more text than there is memory.
	if strings.ContainsAny(strings.ReplaceAll(format, `\0`, ""), "0123456789*") {
		return unknown
	}
	for {
		text, used, err := expand.Format(nil, format, append([]string{}, values...))
		out = bounded(out + text)
		if err != nil || out == unknown {
			return unknown
		}
		values = from(values, used)
		if used == 0 || len(values) == 0 {
			return out
		}
	}
}

func (c invocation) mktemp() string {
	o := parse(c.args, "-p --suffix")
	file := cmp.Or(o.operand(0), "tmp.XXXXXXXXXX")
	if o.operand(0) == "" || o.has("-t -p --tmpdir") {
		file = cmp.Or(o.value("-p --tmpdir"), c.variable("TMPDIR")) + "/" + file
	}
	c.write(makeFolder, file)
	return file
}

// filesIn stands for a listing of files that lie among paths.
func (s *shell) filesIn(paths []string) (out string) {
	if len(paths) == 0 {
		paths = []string{"."}
	}
	for _, file := range s.globs(paths) {
		if isDir(s.absolute(file)) || filepath.Ext(file) == "" {
			file += "/" + unknown
		}
		out += file + "\n"
	}
	return out
}

// find follows what find does to the files that it may come upon.
func (c invocation) find() string {
	args := c.args
	for oneOf(first(args), "-H -L -P -E") {
		args = args[1:]
	}
	start := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-") || oneOf(arg, "( !") })
	if start < 0 {
		start = len(args)
	}
	roots, expression := args[:start], args[start:]
	for i, word := range expression {
		rest := expression[i+1:]
		switch word {
		case "-delete":
			c.write(remove, c.found(roots, expression[:i])...)
		case "-fprint", "-fprint0", "-fprintf", "-fls":
			c.write(edit, first(rest))
		case "-exec", "-execdir", "-ok", "-okdir":
			if end := slices.IndexFunc(rest, func(arg string) bool { return oneOf(arg, "; +") }); end >= 0 {
				rest = rest[:end]
			}
			c.runForEach(rest, "{}", c.found(roots, expression[:i]))
		}
	}
	return c.filesIn(roots)
}

// maxSearch is how many files the guard looks at on behalf of one find.
const maxSearch = 2000

// found returns the paths that find's tests may let through: all, if there is
// no test, and otherwise an unknown one. A search by name alone is also carried
// out, as far as that is quick.
func (c invocation) found(roots, tests []string) []string {
	if len(roots) == 0 {
		roots = []string{"."}
	}
	if i := slices.Index(tests, "-type"); i >= 0 {
		tests = slices.Concat(tests[:i], from(tests, i+2))
	}
	if len(tests) == 0 && !slices.Contains(c.args, "-exec") {
		return roots
	}
	files := lines(c.filesIn(roots))
	if len(tests) != 2 || tests[0] != "-name" {
		return files
	}
	seen := 0
	for _, root := range c.globs(roots) {
		_ = fs.WalkDir(os.DirFS(c.absolute(root)), ".", func(rel string, _ fs.DirEntry, err error) error {
			seen++
			if err != nil || seen > maxSearch || !c.step() {
				return fs.SkipAll
			}
			if matched, _ := path.Match(tests[1], path.Base(rel)); matched && rel != "." {
				files = append(files, root+"/"+rel)
			}
			return nil
		})
	}
	return files
}
