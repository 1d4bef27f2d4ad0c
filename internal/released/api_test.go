package released

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

const module = "github.com/overstory-go/overstory"

var publicPackages = []string{"agents", "group", "mail", "merge", "sling", "templates", "worktree"}

func TestThePublicPackagesKeepTheirAPI(t *testing.T) {
	t.Parallel()
	const record = "testdata/api.txt"
	today := describeAPI(loadPublicPackages(t, cmp.Or(*checkout, "../..")))
	if *update {
		testkit.Must(t, os.WriteFile(record, []byte(strings.Join(today, "\n")+"\n"), 0o644))
	}
	released, err := os.ReadFile(record)
	testkit.Must(t, err)
	for _, line := range missing(strings.Split(strings.TrimSpace(string(released)), "\n"), today) {
		name, _, _ := strings.Cut(line, " ")
		namesakes := slices.DeleteFunc(slices.Clone(today), func(line string) bool { return !strings.HasPrefix(line, name+" ") })
		t.Errorf("\nreleased: %s\ntoday:    %s", line, cmp.Or(strings.Join(namesakes, "\n          "), "nothing of that name"))
	}
}

// loadPublicPackages returns the public packages of a checkout, as compiled.
func loadPublicPackages(t *testing.T, dir string) []*types.Package {
	list := exec.CommandContext(t.Context(), "go", "list", "-export", "-f", "{{.Export}}")
	list.Dir, list.Stderr = dir, t.Output()
	build, _ := debug.ReadBuildInfo() // a test binary always has it
	if slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		list.Args = append(list.Args, "-race") // that is the build which is in the cache
	}
	for _, name := range publicPackages {
		list.Args = append(list.Args, "./"+name)
		// The test cache sees only what this process reads.
		_, err := os.ReadDir(filepath.Join(dir, name))
		testkit.Must(t, err)
	}
	out, err := list.Output()
	testkit.Must(t, err)
	compiled := strings.Split(string(out), "\n")

	from := importer.ForCompiler(token.NewFileSet(), "gc", func(importPath string) (io.ReadCloser, error) {
		return os.Open(compiled[slices.Index(publicPackages, path.Base(importPath))])
	})
	var packages []*types.Package
	for _, name := range publicPackages {
		pkg, err := from.Import(module + "/" + name)
		testkit.Must(t, err)
		packages = append(packages, pkg)
	}
	return packages
}

// describeAPI returns a line for each thing that another module can rely on. A
// compatible change only adds lines.
func describeAPI(packages []*types.Package) []string {
	var exported []types.Object
	for _, pkg := range packages {
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				exported = append(exported, pkg.Scope().Lookup(name))
			}
		}
	}

	a := api{aliases: map[*types.TypeName]string{}}
	for _, object := range exported {
		named, isNamed := types.Unalias(object.Type()).(*types.Named)
		_, isType := object.(*types.TypeName)
		if isType && isNamed && isInternal(named.Obj().Pkg()) {
			a.aliases[named.Obj()] = publicName(object)
		}
	}
	for _, object := range exported {
		name := publicName(object)
		switch object := object.(type) {
		case *types.Const:
			a.add("%s const %s = %s", name, a.spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			a.add("%s var %s", name, a.spell(object.Type()))
		case *types.Func:
			a.add("%s %s", name, a.spell(object.Type()))
		case *types.TypeName:
			a.addType(name, object.Type())
		}
	}
	return a.lines
}

// api collects the lines of describeAPI.
type api struct {
	lines   []string
	aliases map[*types.TypeName]string // the public names of internal types
}

func (a *api) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *api) addType(name string, t types.Type) {
	switch underlying := t.Underlying().(type) {
	case *types.Interface:
		// All methods share one line, since a new one breaks whoever implements it.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(a.spell(method.Type()), "func"))
		}
		a.add("%s type interface { %s }", name, strings.Join(methods, "; "))
		return
	case *types.Struct:
		a.add("%s type struct", name)
		a.addFields(name, underlying)
	default:
		a.add("%s type %s", name, a.spell(underlying))
	}
	a.addMethods(name, "value", t)
	a.addMethods(name, "pointer", types.NewPointer(t))
}

func (a *api) addFields(name string, s *types.Struct) {
	fields := slices.Collect(s.Fields())
	if slices.ContainsFunc(fields, (*types.Var).Exported) && types.Comparable(s) {
		a.add("%s is comparable", name)
	}
	for i, field := range fields {
		if !field.Exported() {
			continue
		}
		a.add("%s.%s field %s", name, field.Name(), a.spell(field.Type()))
		if field.Embedded() {
			a.add("%s.%s is embedded", name, field.Name())
		}
		if s.Tag(i) != "" {
			a.add("%s.%s tag %s", name, field.Name(), s.Tag(i))
		}
	}
}

func (a *api) addMethods(name, receiver string, t types.Type) {
	for method := range types.NewMethodSet(t).Methods() {
		if method.Obj().Exported() {
			a.add("%s.%s method of a %s %s", name, method.Obj().Name(), receiver, a.spell(method.Type()))
		}
	}
}

// spell writes a type without what its users cannot tell: the names of
// parameters, and the folder of an internal package. An internal type that has a
// public alias goes by that.
func (a *api) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Signature:
		params, results := a.spellEach(t.Params()), a.spellEach(t.Results())
		if t.Variadic() {
			last := len(params) - 1
			params[last] = "..." + strings.TrimPrefix(params[last], "[]")
		}
		return fmt.Sprintf("func(%s) (%s)", strings.Join(params, ", "), strings.Join(results, ", "))
	case *types.Named:
		return cmp.Or(a.aliases[t.Obj()], types.TypeString(t, qualifier))
	default:
		return types.TypeString(t, qualifier)
	}
}

func (a *api) spellEach(tuple *types.Tuple) []string {
	var spelled []string
	for v := range tuple.Variables() {
		spelled = append(spelled, a.spell(v.Type()))
	}
	return spelled
}

func qualifier(pkg *types.Package) string {
	if isInternal(pkg) {
		return "internal/" + pkg.Name()
	}
	return strings.TrimPrefix(pkg.Path(), module+"/")
}

func isInternal(pkg *types.Package) bool {
	return pkg != nil && strings.HasPrefix(pkg.Path(), module+"/internal/")
}

func publicName(object types.Object) string { return object.Pkg().Name() + "." + object.Name() }

func TestWhichChangesBreakAnAPI(t *testing.T) {
	const released = `package p
		import "` + module + `/internal/dep"
		const Limit = 1
		var Default Options
		func Open(dir string, more ...string) (dep.Handle, error)
		func Check() Result
		type Ledger interface{ Settled() error }
		type Options struct { Name string "json"; Result }
		func (Options) Valid() bool
		type Result struct{ Passed bool }`
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{"const Limit", "const Other = 2; const Limit", false},
		{"Name string", "Size int; Name string", false},
		{"dir string", "folder string", false},
		{"/internal/dep", "/internal/sys/dep", false},
		{"Result struct{ Passed bool }", "Result = dep.Verdict", false},

		{"Limit = 1", "Limit = 2", true},
		{"Limit = 1", "Limit int = 1", true},
		{"var Default", "var standard", true},
		{"more ...string", "more []string", true},
		{"dep.Handle", "dep.Verdict", true},
		{"Settled() error", "Settled() error; Landed()", true},
		{"Name string", "Name int", true},
		{`"json"`, `"yaml"`, true},
		{"Name string", "Env []string; Name string", true},
		{"; Result }", "; Result Result }", true},
		{"func (Options)", "func (*Options)", true},
	} {
		lost := missing(describeSource(t, released), describeSource(t, strings.Replace(released, c.from, c.to, 1)))
		if (len(lost) > 0) != c.breaks {
			t.Errorf("from %q to %q: breaks is to be %v, and it loses %q", c.from, c.to, c.breaks, lost)
		}
	}
}

func describeSource(t *testing.T, source string) []string {
	pkg, err := sourceImporter{}.check(module+"/p", source)
	testkit.Must(t, err)
	return describeAPI([]*types.Package{pkg})
}

// sourceImporter finds the same small package at any path.
type sourceImporter struct{}

func (s sourceImporter) Import(importPath string) (*types.Package, error) {
	return s.check(importPath, "package dep; type Handle int; type Verdict struct{ Passed bool }")
}

func (s sourceImporter) check(importPath, source string) (*types.Package, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "", source, 0)
	if err != nil {
		return nil, err
	}
	config := types.Config{Importer: s, IgnoreFuncBodies: true}
	return config.Check(importPath, files, []*ast.File{file}, nil)
}
