package layout

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// place is a project's note of where it is.
type place struct {
	Layout
	// Named says that the project's ID comes from this spelling of its path. Without
	// it, the note is from a release that went by each command's own spelling.
	Named bool
}

func (l Layout) placeFile() string { return filepath.Join(l.State, "place.json") }

func (l Layout) notedPlace() (p place, noted bool) {
	data, err := os.ReadFile(l.placeFile())
	return p, err == nil && json.Unmarshal(data, &p) == nil
}

// NotePlace notes that the project is here.
func (l Layout) NotePlace() error {
	data, _ := json.Marshal(place{l, true}) // strings always marshal
	return safefile.Write(l.placeFile(), data, 0o600)
}

// FormerPlace returns where the project was, if that is not where it is. A project
// that has no note of its place gets one.
func (l Layout) FormerPlace() (former Layout, moved bool) {
	p, noted := l.notedPlace()
	moved = noted && p.Root != l.Root && !safefile.Same(p.Root, l.Root)
	if !moved && !p.Named {
		_ = l.NotePlace() // a project that cannot be written can still be looked at
	}
	return p.Layout, moved
}

// ID tells this project from the others on the machine. It is the same however the
// project's path is spelled, as on a disk that ignores case or through a second mount.
func (l Layout) ID() string {
	if p, _ := l.notedPlace(); p.Named && safefile.Same(p.State, l.State) {
		l = p.Layout
	}
	sum := sha256.Sum256([]byte(l.State))
	return hex.EncodeToString(sum[:6])
}
