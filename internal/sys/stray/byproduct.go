package stray

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// This file tells what tools leave behind from what someone wrote. It is asked only
// about paths that git ignores.

var (
	// toolFolders are never source, wherever they are.
	toolFolders = strings.Fields(`.overstory node_modules bower_components jspm_packages .pnpm-store .yarn .npm dist .next .nuxt .output
		.svelte-kit .astro .angular .turbo .vite .vercel .expo .docusaurus .parcel-cache .nyc_output .cache storybook-static
		playwright-report test-results __pycache__ .venv .tox .nox .eggs *.egg-info .pytest_cache .mypy_cache .ruff_cache
		.hypothesis htmlcov .ipynb_checkpoints .gradle .dart_tool .build DerivedData Pods _build .stack-work dist-newstyle
		zig-out .zig-cache .bundle .terraform .direnv .idea CMakeFiles cmake-build-* bazel-* __generated__`)
	// outputFolders are output at the top of a project, and may be source further down.
	outputFolders = strings.Fields(`build out target bin obj coverage vendor deps venv tmp temp log logs gen generated site _site`)
	// manifests mark the top of a project.
	manifests = strings.Fields(`package.json Cargo.toml go.mod pyproject.toml setup.py Gemfile composer.json mix.exs pom.xml
		build.gradle build.gradle.kts build.sbt CMakeLists.txt Makefile pubspec.yaml *.csproj *.fsproj`)
	// cacheMarks are files by which a folder says that it can be made again.
	cacheMarks = []string{"CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt"}
	toolFiles  = strings.Fields(`*.o *.obj *.a *.lib *.so *.dylib *.dll *.exe *.class *.jar *.pyc *.pyo *.beam *.wasm *.test *.d *.map
		*.tsbuildinfo *.log *.out *.prof *.cov *.lcov *.gcda *.gcno *.swp *.pid *~ .coverage .coverage.* coverage.* lcov.info
		junit.xml settings.local.json .eslintcache .DS_Store Thumbs.db .pnp.* package-lock.json yarn.lock pnpm-lock.yaml Cargo.lock Gemfile.lock uv.lock`)
	// programMarks begin an ELF or a Mach-O file.
	programMarks = []string{"\x7fELF", "\xcf\xfa\xed\xfe", "\xca\xfe\xba\xbe"}

	sourceExtensions = strings.Fields(`.go .js .jsx .mjs .cjs .ts .tsx .vue .svelte .py .rb .rs .java .kt .scala .swift .c .h .cc .cpp
		.hpp .cs .php .ex .exs .erl .hs .ml .lua .dart .sh .sql .proto .scss .tf`)
)

// isByproduct reports whether a file or folder is a dependency, a cache or build output.
func isByproduct(dir, rel string, d fs.DirEntry) bool {
	name, full := d.Name(), filepath.Join(dir, rel)
	switch {
	case matchesAny(toolFolders, name): // it may be a link to one
		return true
	case d.IsDir() && slices.Contains(outputFolders, name) && isProjectTop(dir, path.Dir(rel)):
		return true
	case d.IsDir():
		return slices.ContainsFunc(cacheMarks, func(mark string) bool { return exists(filepath.Join(full, mark)) })
	case slices.Contains(sourceExtensions, path.Ext(name)):
		return false
	case matchesAny(toolFiles, name) || !d.Type().IsRegular():
		return d.Type()&fs.ModeSymlink == 0
	}
	first, _ := start(full)
	return slices.ContainsFunc(programMarks, func(mark string) bool { return bytes.HasPrefix(first, []byte(mark)) })
}

func isProjectTop(dir, folder string) bool {
	if folder == "." {
		return true
	}
	entries, _ := os.ReadDir(filepath.Join(dir, folder)) // one that cannot be read has no manifest
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool { return matchesAny(manifests, entry.Name()) })
}

// IsCode reports whether a file is source code, by its name.
func (f File) IsCode() bool { return slices.Contains(sourceExtensions, path.Ext(f.Path)) }

// LooksWritten reports whether an ignored file looks like one that no build
// has made. checkout is the person's, in which builds have left the same as here.
func (w Work) LooksWritten(f File, checkout string) bool {
	if f.InOutput || exists(filepath.Join(checkout, f.entry)) {
		return false
	}
	beside, _ := path.Split(f.entry)
	compiledFrom := func(source string) bool { return strings.HasPrefix(source, beside) && stem(source) == stem(f.Path) }
	if slices.ContainsFunc(w.tracked, compiledFrom) || matchesAny([]string{"*.d.ts", "*.min.js", "*bundle*", "*.gen.*"}, path.Base(f.Path)) {
		return false
	}
	first, _ := start(filepath.Join(w.dir, f.Path))
	first = bytes.ToLower(first)
	return !bytes.Contains(first, []byte("generated")) && !bytes.Contains(first, []byte("do not edit"))
}

func stem(file string) string {
	name, _, _ := strings.Cut(path.Base(file), ".")
	return name
}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // the patterns are valid
		return matches
	})
}

// start returns the first lines of a regular file.
func start(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	first, err := io.ReadAll(io.LimitReader(file, 512))
	return first, errors.Join(err, file.Close())
}
