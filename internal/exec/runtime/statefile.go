package runtime

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

type object = map[string]any

const byteOrderMark = "\ufeff"

// readJSON reads a CLI's own state file, which need not exist.
func readJSON(path string, state any) error {
	data, err := os.ReadFile(path)
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if len(bytes.TrimSpace(data)) > 0 {
		err = json.Unmarshal(data, state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return damagedState(path, err)
	}
	return nil
}

// updateJSON sets one value in a CLI's own state file.
func updateJSON(ctx context.Context, path string, keys []string, value string) error {
	return safefile.Update(ctx, path, 0o600, func(old []byte) ([]byte, error) {
		changed, err := setJSON(bytes.TrimPrefix(old, []byte(byteOrderMark)), keys, []byte(value))
		if err != nil {
			return nil, damagedState(path, err)
		}
		var indented bytes.Buffer
		err = json.Indent(&indented, changed, "", "  ")
		return indented.Bytes(), err
	})
}

// setJSON returns doc with value under the nested keys, and all else as it was.
func setJSON(doc []byte, keys []string, value []byte) (_ []byte, err error) {
	if len(keys) == 0 {
		return value, nil
	}
	var fields map[string]json.RawMessage
	if len(bytes.TrimSpace(doc)) > 0 {
		if err := json.Unmarshal(doc, &fields); err != nil {
			return nil, err
		}
	}
	if fields == nil {
		fields = map[string]json.RawMessage{}
	}
	if fields[keys[0]], err = setJSON(fields[keys[0]], keys[1:], value); err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

func damagedState(path string, err error) error {
	return fault.New(fault.Unavailable, "cannot read %s: %w", path, err).Hint("it was left as it is: repair it, then try again")
}
