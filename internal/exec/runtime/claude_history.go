package runtime

import (
	"errors"
	"os"
	"path/filepath"
)

// HideFromHistory keeps a conversation that has just started out of the person's own history.
// One in their checkout would otherwise be what claude --continue goes on with.
//
// Claude Code has no setting for that, but passes over a transcript whose first lines are a subagent's.
func HideFromHistory(ev Event) error {
	if ev.Runtime != "claude" || ev.Transcript == "" || ev.Source != "startup" && ev.Source != "clear" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(ev.Transcript), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(ev.Transcript, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(`{"type":"overstory-delegate","isSidechain":true}` + "\n")
	return errors.Join(err, file.Close())
}
