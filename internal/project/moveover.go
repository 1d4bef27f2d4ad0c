package project

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// moveOver takes over what the TypeScript overstory left in the project's
// folder: it notes the name of a backup, makes that, imports it in one
// transaction, and removes the old databases. Whoever finds the note carries on
// from there, so it happens once whoever is killed.
//
// The link to our mail is made last, in the place of that tool's file. So it is
// all that a later command has to look at.
func (p *Project) moveOver(ctx context.Context) error {
	if info, err := os.Lstat(p.Layout.Path("mail.db")); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil
	}
	lock, err := safefile.Acquire(ctx, p.Layout.Lock("import"))
	if errors.Is(err, fs.ErrPermission) && !legacy.HasStores(p.Layout.Path()) {
		return nil // a project that cannot be written can still be looked at
	} else if err != nil {
		return err
	}
	defer lock.Release()

	note := filepath.Join(p.Layout.State, "importing")
	name, err := os.ReadFile(note)
	if err != nil {
		if wanted, err := p.hasLegacy(ctx); !wanted {
			return err
		}
		name = []byte(p.Now().UTC().Format("backup-20060102-150405.000"))
		if err := safefile.Write(note, name, 0o600); err != nil {
			return err
		}
	}
	backup := p.Layout.Path(filepath.Base(string(name)))
	if err := p.importOnce(ctx, backup); err != nil {
		if done, failure := p.hasImported(ctx, backup); !done && failure == nil { // the next try sees what was mended
			err = errors.Join(err, os.Remove(note), os.RemoveAll(backup))
		}
		return err
	}
	if err := legacy.RemoveStores(p.Layout.Path()); err != nil {
		return err
	}
	return os.Remove(note)
}

func (p *Project) hasLegacy(ctx context.Context) (bool, error) {
	if dir := p.Layout.Path(); legacy.HasStores(dir) || !legacy.HasGroups(dir) {
		return legacy.HasStores(dir), nil
	}
	return sqlite.One(ctx, p.db, sqlite.Value[bool], `SELECT count(*) = 0 FROM imports`)
}

func (p *Project) hasImported(ctx context.Context, backup string) (bool, error) {
	return sqlite.One(ctx, p.db, sqlite.Value[bool], `SELECT count(*) FROM imports WHERE backup = ?`, filepath.Base(backup))
}

func (p *Project) importOnce(ctx context.Context, backup string) error {
	if done, err := p.hasImported(ctx, backup); done || err != nil {
		return err
	}
	if err := legacy.Backup(p.Layout.Path(), backup); err != nil {
		return err
	}
	old, err := legacy.Read(ctx, backup)
	if err != nil {
		file := p.Layout.Path(fault.RefsOf(err)...)
		return fault.New(fault.Invalid, "cannot import %s: %w", file, err).
			Hint("nothing was changed: repair it, or move it aside to go on without it").About(file)
	}
	in := intake{Project: p, State: old}
	if err := in.prepare(ctx); err != nil {
		return err
	}
	if err := p.Mail.Import(ctx, old.Messages); err != nil {
		return err
	}
	if err := p.db.Write(ctx, func(ctx context.Context) error {
		_, err := p.db.Exec(ctx, `INSERT INTO imports VALUES (?)`, filepath.Base(backup))
		return errors.Join(err, in.store(ctx))
	}); err != nil {
		return err
	}
	p.note("Imported the state of the TypeScript overstory (messages: %d, agents: %d, groups: %d, merges: %d). Its files are kept in %s.",
		len(old.Messages), len(old.Sessions), len(old.Groups), len(old.Queue), backup)
	return nil
}
