package guard

import (
	"cmp"
	"slices"
	"strings"
)

// writer is a way in which a well-known program changes files.
type writer struct {
	names  string
	verbs  string // if any, one must be its first operand
	when   string // if any, one of these flags must be given
	unless string // none of these flags may be
	valued string // its flags that take a value, beside those below
	long   bool   // it takes -abc for --abc

	effect   effect
	operands bool   // it writes its operands
	skip     int    // but for this many, such as a mode
	here     bool   // it writes files of its own choosing in the current folder
	dir      string // its flags that name another current folder
	into     string // its flags that name what it writes
}

func writers() []writer {
	const installs = "install i ci add remove rm uninstall un update up upgrade link dedupe prune init create"
	return []writer{
		{names: "rm unlink rmdir trash", effect: remove, operands: true},
		{names: "mkdir", valued: "-m --mode", effect: makeFolder, operands: true},
		{names: "tee sponge ed mkfifo dos2unix unix2dos", operands: true},
		{names: "touch", valued: "-d -r -t --date --reference", operands: true},
		{names: "truncate shred", valued: "-s -n --size", operands: true},
		{names: "chown chgrp", effect: sweep, operands: true, skip: 1},
		{names: "gzip gunzip bzip2 bunzip2 xz unxz", unless: "-c --stdout -l -t", operands: true},
		{names: "awk gawk", when: "-i", valued: "-i -v -F", operands: true, skip: 1},
		{names: "yq", when: "-i --inplace", operands: true, skip: 1},
		{names: "sort", valued: "-k -t", into: "-o --output"},
		{names: "uniq", valued: "-f -s -w", operands: true, skip: 1},
		{names: "curl", valued: "-A -b -d -e -F -H -m -T -u -w -X", into: "-o --output -D --dump-header -c --cookie-jar"},
		{names: "curl", when: "-O --remote-name", valued: "-A -b -d -e -F -H -m -T -u -w -X -o", effect: sweep, here: true, dir: "--output-dir"},
		{names: "wget", into: "-O --output-document -o --output-file"},
		{names: "wget", unless: "-O --output-document --spider", valued: "-O", effect: sweep, here: true, dir: "-P --directory-prefix"},
		{names: "unzip", unless: "-l -p -t -v -Z", effect: sweep, here: true, dir: "-d"},
		{names: "patch", unless: "--dry-run", valued: "-p -i", effect: sweep, here: true, dir: "-d --directory"},
		{names: "cc gcc g++ clang clang++ rustc", long: true, into: "-o"},

		{names: "gofmt goimports gofumpt shfmt", when: "-w", valued: "-r --local -i", long: true, effect: sweep, operands: true},
		{names: "prettier eslint biome stylelint", when: "--write -w --fix", valued: "--ext -c --config", effect: sweep, here: true},
		{names: "prettier eslint stylelint", when: "--write -w --fix", valued: "--ext -c --config", effect: sweep, operands: true},
		{names: "black isort rustfmt", unless: "--check --check-only --diff --version", valued: "-l --line-length --edition --profile", effect: sweep, operands: true},
		{names: "clang-format", when: "-i", valued: "--style", long: true, effect: sweep, operands: true},
		{names: "ruff", verbs: "format", unless: "--check --diff", effect: sweep, here: true},
		{names: "ruff golangci-lint rubocop cargo", when: "--fix --autocorrect", effect: sweep, here: true},

		{names: "go", verbs: "build test", long: true, dir: "-C", into: "-o --coverprofile --cpuprofile --memprofile"},
		{names: "go", verbs: "get fmt fix generate", long: true, effect: sweep, here: true, dir: "-C"},
		{names: "cargo", verbs: "add remove rm update fix fmt new init", unless: "--check --dry-run", effect: sweep, here: true},
		{names: "npm pnpm yarn bun", verbs: installs, unless: "--dry-run", valued: "--filter -w --workspace", effect: sweep, here: true, dir: "-C --prefix --dir --cwd"},
		{names: "pip pip3 uv poetry bundle composer", verbs: "install uninstall add remove update sync lock require", unless: "--dry-run", effect: sweep, here: true},
	}
}

// checkWrites checks the files that the program would change.
func (c invocation) checkWrites() {
	for _, w := range writers() {
		if oneOf(c.name, w.names) {
			c.checkWriter(w)
		}
	}
	switch o := parse(c.args, ""); c.name {
	case "cp", "mv", "ln", "install", "rsync", "scp":
		c.transfer()
	case "sed", "gsed", "perl", "ruby":
		c.editInPlace()
	case "tar":
		c.tar()
	case "split", "gsplit":
		prefix := parse(c.args, "-a -b -C -l -n -t --bytes --lines --number --suffix-length --additional-suffix").operand(1)
		if !o.has("--help --version") {
			c.write(edit, cmp.Or(prefix, "x")+"aa")
		}
	case "csplit":
		c.write(edit, cmp.Or(parse(c.args, "-f --prefix -b -n").value("-f --prefix"), "xx")+"00")
	case "zip":
		c.write(edit, o.operand(0))
	case "chmod":
		c.write(sweep, from(slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return oneOf(arg, "-R -f -v -c --recursive --") }), 1)...)
	case "dd":
		for _, arg := range c.args {
			if file, ok := strings.CutPrefix(arg, "of="); ok {
				c.write(edit, file)
			}
		}
	case "sqlite3":
		c.sqlite()
	case "go":
		if oneOf(o.operand(0), "mod work") && oneOf(o.operand(1), "tidy edit init vendor use sync") && !slices.Contains(c.args, "-diff") {
			c.write(sweep, ".")
		}
	case "yarn":
		if len(o.operands) == 0 && !o.has("--version -v --help -h") {
			c.write(sweep, ".") // by itself, it installs
		}
	case "npm", "pnpm", "bun":
		if o.has("-g --global") && oneOf(o.operand(0), "install i add update uninstall remove rm") {
			c.deny("install it in the project, or run it with npx", "a global install writes outside your worktree")
		}
	}
}

func (c invocation) checkWriter(w writer) {
	if w.long {
		c.args = doubleDashes(c.args)
	}
	o := parse(c.args, w.valued+" "+w.dir+" "+w.into)
	if w.verbs != "" && !oneOf(o.operand(0), w.verbs) || w.when != "" && !o.has(w.when) || o.has(w.unless) {
		return
	}
	c.shell = c.fork()
	c.chdir(cmp.Or(o.value(w.dir), "."))
	// For most programs, a dash is the standard output.
	c.write(w.effect, slices.DeleteFunc(o.values(w.into), func(file string) bool { return file == "-" })...)
	if w.operands {
		c.deleting = w.effect == remove
		defer func() { c.deleting = false }()
		c.write(w.effect, from(o.operands, w.skip)...)
	}
	if w.here {
		c.write(w.effect, "./"+unknown)
	}
}

func (c invocation) editInPlace() {
	// What follows -i in its word is a suffix for backups, not more flags, and
	// the sed of macOS takes an empty one as the next word.
	args := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return arg == "" })
	for i, arg := range args {
		if flags, _, ok := strings.Cut(arg, "i"); ok && strings.HasPrefix(arg, "-") && strings.Trim(flags[1:], "0123456789Eaelnprswz") == "" && !strings.Contains(flags, "e") {
			args[i] = flags + "i"
		}
	}
	scripts := "-e -f --expression --file"
	o := parse(args, scripts)
	if oneOf(c.name, "perl ruby") {
		scripts = "-e -E"
		o = parseLeading(args, scripts+" -I -M -r")
	}
	switch {
	case !o.has("-i --in-place"):
	case o.has(scripts):
		c.write(edit, o.operands...)
	default:
		c.write(edit, from(o.operands, 1)...)
	}
}

func (c invocation) tar() {
	args := slices.Clone(c.args)
	if len(args) > 0 && !strings.HasPrefix(args[0], "-") {
		args[0] = "-" + args[0]
	}
	switch o := parse(args, "-f -C --file --directory --exclude"); {
	case o.has("-x --extract") && !o.has("-O --to-stdout"):
		c.write(sweep, c.absolute(cmp.Or(o.value("-C --directory"), "."))+"/"+unknown)
	case o.has("-c -r -u --create") && o.value("-f --file") != "-":
		c.write(edit, o.value("-f --file"))
	}
}

// sqlite checks a database as a file that is written, unless it is only asked.
func (c invocation) sqlite() {
	operands := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool { return strings.HasPrefix(arg, "-") })
	if slices.Contains(c.args, "-readonly") || slices.Contains(c.args, "--readonly") || first(operands) == ":memory:" {
		return
	}
	for statement := range strings.SplitSeq(strings.Join(append(from(operands, 1), c.in), ";"), ";") {
		if verb := first(strings.Fields(strings.ToLower(statement))); verb != "" && !oneOf(verb, "select explain .tables .schema .dump .headers .mode") {
			c.write(edit, strings.TrimPrefix(first(operands), "file:"))
		}
	}
}
