package sqlite

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// Column adapts a Go value to a column, as an argument or as a Scan target.
type Column interface {
	driver.Valuer
	sql.Scanner
}

// TimeFormat is how times are stored and shown in JSON. It is always UTC, so
// it sorts as text.
const TimeFormat = "2006-01-02T15:04:05.000Z"

// Time stores *t in TimeFormat. The zero time is NULL.
func Time(t *time.Time) Column { return timeColumn{t} }

type timeColumn struct{ t *time.Time }

func (c timeColumn) Value() (driver.Value, error) {
	if c.t.IsZero() {
		return nil, nil
	}
	return c.t.UTC().Format(TimeFormat), nil
}

func (c timeColumn) Scan(src any) (err error) {
	*c.t = time.Time{}
	if src != nil {
		*c.t, err = time.Parse(time.RFC3339, text(src)) // it covers TimeFormat, and has a fast path
	}
	return err
}

// JSON stores what v points to as JSON text.
func JSON(v any) Column { return jsonColumn{v} }

type jsonColumn struct{ v any }

func (c jsonColumn) Value() (driver.Value, error) {
	data, err := json.Marshal(c.v)
	return string(data), err
}

func (c jsonColumn) Scan(src any) error {
	if src == nil {
		return nil
	}
	return json.Unmarshal([]byte(text(src)), c.v)
}

func text(src any) string {
	if s, ok := src.(string); ok {
		return s
	}
	return fmt.Sprintf("%s", src)
}

// Slots returns one placeholder for each name in a list of columns.
func Slots(columns string) string {
	return "?" + strings.Repeat(", ?", strings.Count(columns, ","))
}
