// Package moveover takes over a project from the TypeScript overstory: the state in
// its folder, and the calls of the hooks that it left installed.
package moveover

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/compat/legacy"
	"github.com/overstory-go/overstory/internal/core/agentstate"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/event"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/issues"
	"github.com/overstory-go/overstory/internal/service/landing"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/mail"
	"github.com/overstory-go/overstory/merge"
	"github.com/overstory-go/overstory/sling"
)

// Service is the move of one project.
type Service struct {
	Layout layout.Layout
	Config config.Config
	Repo   git.Repo
	Now    func() time.Time

	DB      *sqlite.DB
	Agents  *agents.Registry
	State   agentstate.Recorder
	Board   *board.Store
	Events  *event.Log
	Groups  *group.Store
	History legacy.History
	Mail    *mail.Store
	Queue   *merge.Queue
	Spend   *spend.Store
	Slinger *sling.Slinger
	Landing *landing.Service
	Issues  *issues.Service

	// Note is told what the person should know and did not ask for.
	Note func(format string, args ...any)
}

// MoveOver takes over what the TypeScript overstory left in the project's
// folder: it notes the name of a backup, makes that, imports it in one
// transaction, and removes the old databases. Whoever finds the note carries on
// from there, so it happens once whoever is killed.
//
// The link to our mail is made last, in the place of that tool's file. So it is
// all that a later command has to look at.
func (s *Service) MoveOver(ctx context.Context) error {
	if info, err := os.Lstat(s.Layout.Path("mail.db")); err == nil && info.Mode()&fs.ModeSymlink != 0 {
		return nil
	}
	lock, err := safefile.Acquire(ctx, s.Layout.Lock("import"))
	if errors.Is(err, fs.ErrPermission) && !legacy.HasStores(s.Layout.Path()) {
		return nil // a project that cannot be written can still be looked at
	} else if err != nil {
		return err
	}
	defer lock.Release()

	note := filepath.Join(s.Layout.State, "importing")
	name, err := os.ReadFile(note)
	if err != nil {
		if wanted, err := s.hasLegacy(ctx); !wanted {
			return err
		}
		name = []byte(s.Now().UTC().Format("backup-20060102-150405.000"))
		if err := safefile.Write(note, name, 0o600); err != nil {
			return err
		}
	}
	backup := s.Layout.Path(filepath.Base(string(name)))
	if err := s.importOnce(ctx, backup); err != nil {
		if done, failure := s.hasImported(ctx, backup); !done && failure == nil { // the next try sees what was mended
			err = errors.Join(err, os.Remove(note), os.RemoveAll(backup))
		}
		return err
	}
	if err := legacy.RemoveStores(s.Layout.Path()); err != nil {
		return err
	}
	return os.Remove(note)
}

func (s *Service) hasLegacy(ctx context.Context) (bool, error) {
	if dir := s.Layout.Path(); legacy.HasStores(dir) || !legacy.HasGroups(dir) {
		return legacy.HasStores(dir), nil
	}
	imports, err := s.History.Imports(ctx)
	return err == nil && len(imports) == 0, err
}

func (s *Service) hasImported(ctx context.Context, backup string) (bool, error) {
	imports, err := s.History.Imports(ctx)
	return slices.Contains(imports, filepath.Base(backup)), err
}

func (s *Service) importOnce(ctx context.Context, backup string) error {
	if done, err := s.hasImported(ctx, backup); done || err != nil {
		return err
	}
	if err := legacy.Backup(s.Layout.Path(), backup); err != nil {
		return err
	}
	old, err := legacy.Read(ctx, backup)
	if err != nil {
		file := s.Layout.Path(fault.RefsOf(err)...)
		return fault.New(fault.Invalid, "cannot import %s: %w", file, err).
			Hint("nothing was changed: repair it, or move it aside to go on without it").About(file)
	}
	in := intake{Service: s, old: old}
	if err := in.prepare(ctx); err != nil {
		return err
	}
	if err := s.Mail.Import(ctx, old.Messages); err != nil {
		return err
	}
	if err := s.DB.Write(ctx, func(ctx context.Context) error {
		if err := s.History.AddImport(ctx, filepath.Base(backup)); err != nil {
			return err
		}
		return in.store(ctx)
	}); err != nil {
		return err
	}
	s.Note("Imported the state of the TypeScript overstory (messages: %d, agents: %d, groups: %d, merges: %d). Its files are kept in %s.",
		len(old.Messages), len(old.Sessions), len(old.Groups), len(old.Queue), backup)
	return nil
}
