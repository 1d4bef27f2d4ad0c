package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

// Value is a setting or a whole section, for showing as text or as JSON.
type Value struct{ plain any }

// Get returns the value in force for a dotted key. The key "" gives them all.
func Get(path, key string) (Value, error) {
	c, err := Load(path)
	if err != nil {
		return Value{}, err
	}
	s, err := c.find(key)
	if err != nil {
		return Value{}, err
	}
	return Value{plain(s.value)}, nil
}

// MarshalJSON returns the value under the names that the file uses.
func (v Value) MarshalJSON() ([]byte, error) { return json.Marshal(v.plain) }

// String returns a single value bare, a list of them one to a line, and
// anything else as YAML.
func (v Value) String() string {
	items, isList := v.plain.([]any)
	if !isList {
		items = []any{v.plain}
	}
	if !slices.ContainsFunc(items, func(item any) bool { return reflect.TypeOf(item).Kind() == reflect.Map }) {
		lines := make([]string, len(items))
		for i, item := range items {
			lines[i] = fmt.Sprint(item)
		}
		return strings.Join(lines, "\n")
	}
	var node yaml.Node
	_ = node.Encode(v.plain) // plain holds nothing that YAML cannot
	text, _ := render(&node)
	return strings.TrimSuffix(text, "\n")
}

// plain returns v as the maps, lists and scalars that a file would hold.
func plain(v reflect.Value) any {
	switch value := v.Interface().(type) {
	case time.Duration:
		return shortDuration(value)
	case QualityGate:
		if value == (QualityGate{Command: value.Command}) {
			return value.Command
		}
	}
	section := map[string]any{}
	switch v.Kind() {
	case reflect.Slice:
		items := []any{}
		for _, item := range v.Seq2() {
			items = append(items, plain(item))
		}
		return items
	case reflect.Map:
		for name, item := range v.Seq2() {
			section[name.String()] = plain(item)
		}
	case reflect.Struct:
		_, isItem := v.Interface().(incomplete)
		for field, item := range v.Fields() {
			if key := field.Tag.Get("key"); key == anyName {
				maps.Copy(section, plain(item).(map[string]any))
			} else if !isItem || !item.IsZero() {
				section[key] = plain(item)
			}
		}
	default:
		return v.Interface()
	}
	return section
}

// shortDuration gives 15m where Duration.String gives 15m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}
