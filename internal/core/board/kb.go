package board

import (
	"bytes"
	"database/sql"
	"errors"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

const (
	kbFile    = "kb.db"
	kbVersion = "11"
	kbRetries = 3
)

// kbBoard is the default user's board in the kb app.
type kbBoard struct {
	tasks    []kbTask
	comments map[string][]kbComment // by task
	links    [][2]string            // blocker, blocked
}

type kbTask struct {
	id, emoji, title, desc, status, due, effort string
	tags, checks, created, moved, reason        string
	blocked                                     bool
	prio                                        int
}

type kbComment struct {
	id                    int64
	author, body, created string
}

// readKB reads the board in dir from a private copy, since even a reader of a
// SQLite file may write beside it.
func readKB(dir string) (kbBoard, error) {
	files, err := steadyKB(func() (map[string][]byte, error) { return kbFiles(dir) })
	if err != nil {
		return kbBoard{}, err
	}
	tmp, err := os.MkdirTemp("", "overstory-kb-")
	if err != nil {
		return kbBoard{}, err
	}
	defer func() { _ = os.RemoveAll(tmp) }() // only a copy
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(tmp, name), data, 0o600); err != nil {
			return kbBoard{}, err
		}
	}
	db, err := sql.Open("sqlite3", (&url.URL{Scheme: "file", Path: filepath.Join(tmp, kbFile), RawQuery: "mode=ro"}).String())
	if err != nil {
		return kbBoard{}, err
	}
	defer func() { _ = db.Close() }() // nothing was written

	var version string
	if err := db.QueryRow(`SELECT v FROM meta WHERE k = 'schema_version'`).Scan(&version); err != nil {
		return kbBoard{}, fault.New(CodeImportSchema, "%s is not a kb board: %w", filepath.Join(dir, kbFile), err)
	}
	if version != kbVersion {
		return kbBoard{}, fault.New(CodeImportSchema, "the kb board has schema version %s, and only %s can be imported", version, kbVersion)
	}
	return queryKB(db)
}

// steadyKB reads until it gets the same bytes twice, so that no write is caught halfway.
func steadyKB(read func() (map[string][]byte, error)) (map[string][]byte, error) {
	var last map[string][]byte
	for range 2 + kbRetries {
		files, err := read()
		if err != nil || maps.EqualFunc(files, last, bytes.Equal) {
			return files, err
		}
		last = files
	}
	return nil, fault.New(CodeImportBusy, "the kb board keeps changing").Hint("close kb, then try again")
}

// kbFiles reads the database and its log. SQLite rebuilds the log's index.
func kbFiles(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, name := range []string{kbFile, kbFile + "-wal"} {
		path := filepath.Join(dir, name)
		info, err := os.Lstat(path)
		switch {
		case err != nil && name == kbFile:
			return nil, fault.New(fault.NotFound, "cannot read a kb board: %w", err).Hint("name the folder that holds %s", kbFile)
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err == nil && !info.Mode().IsRegular():
			return nil, fault.New(fault.Invalid, "%s is a link, or not a file", path).Hint("name the folder that holds the file itself")
		}
		if files[name], err = os.ReadFile(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return files, nil
}

func queryKB(db *sql.DB) (kbBoard, error) {
	var (
		b    = kbBoard{comments: map[string][]kbComment{}}
		k    kbTask
		m    kbComment
		task string
		link [2]string
	)
	err := errors.Join(
		eachRow(db, `SELECT id, emoji, title, "desc", status, blocked, prio, due, effort, tags, checks, created_at, moved_at,
				coalesce((SELECT reason FROM tombstones WHERE scope = 'default' AND task_id = id), '')
			FROM tasks WHERE user = 'default' ORDER BY seq, id`,
			func() { b.tasks = append(b.tasks, k) },
			&k.id, &k.emoji, &k.title, &k.desc, &k.status, &k.blocked, &k.prio, &k.due, &k.effort, &k.tags, &k.checks, &k.created, &k.moved, &k.reason),
		eachRow(db, `SELECT task_id, id, author, body, created_at FROM comments WHERE scope = 'default' ORDER BY id`,
			func() { b.comments[task] = append(b.comments[task], m) }, &task, &m.id, &m.author, &m.body, &m.created),
		eachRow(db, `SELECT blocker_id, blocked_id FROM task_links WHERE scope = 'default' ORDER BY 1, 2`,
			func() { b.links = append(b.links, link) }, &link[0], &link[1]),
	)
	return b, err
}

func eachRow(db *sql.DB, query string, then func(), dest ...any) error {
	rows, err := db.Query(query)
	if err != nil {
		return fault.New(CodeImportSchema, "cannot read the kb board: %w", err)
	}
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return errors.Join(fault.New(CodeImportSchema, "cannot read the kb board: %w", err), rows.Close())
		}
		then()
	}
	return rows.Err()
}

func (t *tx) kbTime(text string) time.Time {
	if at, err := time.Parse(time.RFC3339, text); err == nil {
		return at
	}
	return t.now
}
