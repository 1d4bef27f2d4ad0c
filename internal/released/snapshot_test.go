package released

import (
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	_ "github.com/mattn/go-sqlite3" // the driver
	"go.yaml.in/yaml/v3"

	"github.com/overstory-go/overstory/internal/testkit"
)

// snapshot is a project's whole folder as text, with placeholders for its paths.
type snapshot struct {
	History string // as git fast-export writes it
	Files   []file
}

// file is a link, a database, a text or, with a path that ends in /, a folder.
type file struct {
	Path string
	Mode string `yaml:",omitempty"` // in octal
	Link string `yaml:",omitempty"`
	SQL  string `yaml:",omitempty"`
	Text string `yaml:",omitempty"`
}

// gitsOwn matches the files that git can make again, or do without.
var gitsOwn = regexp.MustCompile(`^\.git/(worktrees/[^/]+/)?(objects|logs|index|ORIG_HEAD|AUTO_MERGE|COMMIT_EDITMSG)$`)

// storedAt is when a snapshot says that its project was begun. It is so long ago
// that no answer changes as the snapshot ages.
var storedAt = time.Date(2020, time.January, 1, 12, 0, 0, 0, time.UTC)

// timestamp matches a time up to its seconds.
var timestamp = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d`)

// save returns the snapshot of a project that was begun at began, and in which
// nothing runs.
func (w *world) save(began time.Time) []byte {
	const layout = "2006-01-02T15:04:05"
	age := began.Truncate(time.Second).Sub(storedAt)
	portable := func(text string) string {
		return timestamp.ReplaceAllStringFunc(w.hidePaths(text), func(stamp string) string {
			at, err := time.Parse(layout, stamp)
			testkit.Must(w.T, err)
			return at.Add(-age).Format(layout)
		})
	}

	var s snapshot
	testkit.Must(w.T, fs.WalkDir(os.DirFS(w.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case gitsOwn.MatchString(name) && entry.IsDir():
			return fs.SkipDir
		case gitsOwn.MatchString(name):
			return nil
		}
		f, needed := w.saveFile(name)
		if needed {
			s.Files = append(s.Files, file{f.Path, f.Mode, portable(f.Link), portable(f.SQL), portable(f.Text)})
		}
		return nil
	}))

	// fast-export takes only what a ref holds, which a scratch tree's HEAD need not be.
	for i, dir := range w.checkouts() {
		w.Git("update-ref", "refs/checkouts/"+strconv.Itoa(i), w.At(dir).Git("rev-parse", "HEAD"))
	}
	s.History = w.Git("fast-export", "--all", "--show-original-ids") + "\n"
	testkit.Must(w.T, os.RemoveAll(filepath.Join(w.Dir, ".git/refs/checkouts")))

	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	testkit.Must(w.T, encoder.Encode(s))
	return []byte(text.String())
}

// saveFile reads one file. An ordinary folder is not needed, as its files imply it.
func (w *world) saveFile(name string) (f file, needed bool) {
	path := filepath.Join(w.Dir, name)
	info, err := os.Lstat(path)
	testkit.Must(w.T, err)
	mode := fmt.Sprintf("%o", info.Mode().Perm())
	switch {
	case info.Mode().Type() == fs.ModeSymlink:
		target, err := os.Readlink(path)
		testkit.Must(w.T, err)
		return file{Path: name, Link: target}, true
	case info.IsDir():
		entries, err := os.ReadDir(path)
		testkit.Must(w.T, err)
		return file{Path: name + "/", Mode: mode}, len(entries) == 0 || mode != "755"
	case strings.HasSuffix(name, ".db"):
		return file{Path: name, Mode: mode, SQL: dump(w.T, path)}, true
	}
	text := w.Read(name)
	if !utf8.ValidString(text) {
		w.T.Fatalf("%s is not text", name)
	}
	return file{Path: name, Mode: mode, Text: text}, true
}

// restore makes the world's repository the project of a snapshot.
func (w *world) restore(data []byte) {
	w.stored = string(data)
	var s snapshot
	testkit.Must(w.T, yaml.Unmarshal(data, &s))
	importing := w.command(w.T.Context(), "git fast-import --quiet")
	importing.Stdin, importing.Stderr = strings.NewReader(s.History), w.T.Output()
	testkit.Must(w.T, importing.Run())
	testkit.Must(w.T, os.RemoveAll(filepath.Join(w.Dir, ".git/refs"))) // the real ones are among the files

	for _, f := range s.Files {
		w.restoreFile(f)
	}
	for _, dir := range w.checkouts() {
		w.At(dir).Git("reset", "-q") // makes its index
	}
}

func (w *world) restoreFile(f file) {
	path := filepath.Join(w.Dir, f.Path)
	testkit.Must(w.T, os.MkdirAll(filepath.Dir(path), 0o755))
	switch {
	case f.Link != "":
		testkit.Must(w.T, os.Symlink(w.fillPaths(f.Link), path))
		return
	case strings.HasSuffix(f.Path, "/"):
		testkit.Must(w.T, os.MkdirAll(path, 0o755))
	case f.SQL != "":
		db := openDatabase(w.T, path+"?_synchronous=OFF")
		_, err := db.Exec(w.fillPaths(f.SQL))
		testkit.Must(w.T, err)
		testkit.Must(w.T, db.Close())
	default:
		w.Write(f.Path, w.fillPaths(f.Text))
	}
	mode, err := strconv.ParseUint(f.Mode, 8, 32)
	testkit.Must(w.T, err)
	testkit.Must(w.T, os.Chmod(path, fs.FileMode(mode)))
}

// checkouts returns the folders of the repository and of its worktrees.
func (w *world) checkouts() []string {
	var dirs []string
	for _, line := range lines(w.Git("worktree", "list", "--porcelain")) {
		if strings.HasPrefix(line, "worktree ") {
			dirs = append(dirs, strings.TrimPrefix(line, "worktree "))
		}
	}
	slices.Sort(dirs)
	return dirs
}

func openDatabase(t testing.TB, path string) *sql.DB {
	db, err := sql.Open("sqlite3", path)
	testkit.Must(t, err)
	return db
}

// column returns the one column of a query's rows.
func column(t testing.TB, db *sql.DB, query string, args ...any) []string {
	rows, err := db.Query(query, args...)
	testkit.Must(t, err)
	var values []string
	for rows.Next() {
		var value string
		testkit.Must(t, rows.Scan(&value))
		values = append(values, value)
	}
	testkit.Must(t, rows.Err())
	return values
}

// dump returns the SQL that makes a database again. Its blobs hold JSON, and are
// written as text.
func dump(t testing.TB, path string) string {
	db := openDatabase(t, path)
	defer func() { testkit.Must(t, db.Close()) }()

	statements := column(t, db, `SELECT 'PRAGMA user_version = ' || user_version FROM pragma_user_version`)
	statements = append(statements, "BEGIN")
	statements = append(statements, column(t, db, `SELECT sql FROM sqlite_schema WHERE type = 'table' AND name != 'sqlite_sequence'`)...)
	for _, table := range column(t, db, `SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name = 'sqlite_sequence', rowid`) {
		var literals []string
		for _, name := range column(t, db, `SELECT name FROM pragma_table_info(?)`, table) {
			literals = append(literals, fmt.Sprintf(
				`iif(typeof(%[1]q) = 'blob', 'CAST(' || quote(CAST(%[1]q AS TEXT)) || ' AS BLOB)', quote(%[1]q))`, name))
		}
		if table == "sqlite_sequence" {
			statements = append(statements, "DELETE FROM sqlite_sequence") // the rows above have filled it
		}
		for _, row := range column(t, db, fmt.Sprintf(`SELECT %s FROM %q`, strings.Join(literals, ` || ', ' || `), table)) {
			statements = append(statements, fmt.Sprintf("INSERT INTO %q VALUES (%s)", table, row))
		}
	}
	// Triggers come last, or they would count each row a second time.
	statements = append(statements, column(t, db, `SELECT sql FROM sqlite_schema WHERE type != 'table' AND sql IS NOT NULL`)...)
	statements = append(statements, "COMMIT")
	statements = append(statements, column(t, db, `SELECT 'PRAGMA journal_mode = ' || journal_mode FROM pragma_journal_mode`)...)
	return strings.Join(statements, ";\n") + ";\n"
}
