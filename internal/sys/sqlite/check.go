package sqlite

import (
	"context"
	"errors"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Check reads the whole database at path, and fails if it is damaged or is from
// a newer release.
func Check(ctx context.Context, path string) (err error) {
	db, err := Open(ctx, path, Schema{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	faults, err := All(ctx, db, Value[string], `
		SELECT integrity_check FROM pragma_integrity_check WHERE integrity_check != 'ok'
		UNION SELECT 'a row of ' || "table" || ' has lost its row of ' || parent FROM pragma_foreign_key_check
		LIMIT 3`)
	if err != nil || len(faults) == 0 {
		return err
	}
	return fault.New(fault.Unavailable, "%s is damaged: %s", path, strings.Join(faults, ", ")).
		Hint("restore it, or move it aside to start afresh")
}
