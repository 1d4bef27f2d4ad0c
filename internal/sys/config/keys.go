package config

import (
	"reflect"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// anyName is the key of a field that takes the names its siblings leave.
const anyName = "*"

// placeholder stands for a name of the user's choosing in a listed key.
const placeholder = "NAME"

func fieldFor(section reflect.Type, name string) (reflect.StructField, bool) {
	for field := range section.Fields() {
		if field.Tag.Get("key") == name {
			return field, true
		}
	}
	return reflect.StructField{}, false
}

// Keys returns every key that holds a value. NAME stands for a name of the
// user's choosing.
func Keys() []string { return keysOf(reflect.TypeFor[Config](), "") }

func keysOf(t reflect.Type, prefix string) []string {
	switch t.Kind() {
	case reflect.Map:
		return keysOf(t.Elem(), prefix+placeholder+".")
	case reflect.Struct:
		var keys []string
		for field := range t.Fields() {
			keys = append(keys, keysOf(field.Type, prefix+strings.TrimPrefix(field.Tag.Get("key")+".", anyName+"."))...)
		}
		return keys
	}
	return []string{strings.TrimSuffix(prefix, ".")}
}

// setting is what a dotted key names.
type setting struct {
	names []string // from the top of the file down
	value reflect.Value
	tag   reflect.StructTag
}

// find follows a dotted key through c. A name of the user's choosing may hold
// dots itself, as in prices.gpt-5.1.input.
func (c Config) find(key string) (setting, error) {
	s := setting{value: reflect.ValueOf(c)}
	if strings.Contains(key, "..") {
		return s, fault.New(fault.Invalid, "unknown key %s", key).Hint("put one dot between its parts").About(key)
	}
	for rest := key; rest != ""; {
		name, below, _ := strings.Cut(rest, ".")
		switch t := s.value.Type(); t.Kind() {
		case reflect.Map:
			name, below = cutName(rest, t.Elem())
			s.value = s.value.MapIndex(reflect.ValueOf(name))
			if !s.value.IsValid() {
				s.value = reflect.Zero(t.Elem())
			}
		case reflect.Struct:
			field, ok := fieldFor(t, name)
			if others, open := fieldFor(t, anyName); !ok && open {
				// A bare name that is not in use is more likely a slip than a new one.
				if named := s.value.FieldByIndex(others.Index); below != "" || named.MapIndex(reflect.ValueOf(name)).IsValid() {
					s.value = named
					continue
				}
			}
			if !ok {
				return s, refuseKey(strings.Join(s.names, "."), name, t)
			}
			s.value, s.tag = s.value.FieldByIndex(field.Index), field.Tag
		default:
			return s, fault.New(fault.Invalid, "unknown key %s", key).Hint("did you mean %s?", strings.Join(s.names, ".")).About(key)
		}
		s.names, rest = append(s.names, name), below
	}
	return s, nil
}

// cutName splits what follows a map's key into a name and a key of its item.
func cutName(rest string, item reflect.Type) (name, below string) {
	if dot := strings.LastIndexByte(rest, '.'); dot >= 0 && item.Kind() == reflect.Struct {
		return rest[:dot], rest[dot+1:]
	}
	return rest, ""
}

func refuseKey(parent, name string, section reflect.Type) error {
	if key := strings.TrimPrefix(parent+"."+name, "."); isIgnored(key) {
		return fault.New(fault.Invalid, "%s belongs to the TypeScript overstory and has no effect here", key).
			Hint("see the keys that do with: overstory config get %s", parent).About(key)
	}
	return unknownKey(parent, name, section)
}

// unknownKey refuses a name that section lacks, and suggests what was meant: a
// sibling that is spelled much like it, or the same name in another section.
func unknownKey(parent, name string, section reflect.Type) *fault.Error {
	prefix := strings.TrimPrefix(parent+".", ".")
	err := fault.New(fault.Invalid, "unknown key %s", prefix+name).About(prefix + name)
	if strings.Contains(name, ".") {
		return err.Hint("in the file, write each part of a dotted key on a line of its own, indented under the one before")
	}
	var siblings []string
	for field := range section.Fields() {
		if key := field.Tag.Get("key"); key != anyName {
			siblings = append(siblings, key)
		}
	}
	typed := strings.ToLower(name)
	off := func(key string) int { return distance(typed, strings.ToLower(key)) }
	if best := slices.MinFunc(siblings, func(a, b string) int { return off(a) - off(b) }); off(best) <= max(2, len(name)/3) {
		return err.Hint("did you mean %s?", prefix+best)
	}
	for _, key := range Keys() {
		if last := strings.ToLower(key[strings.LastIndexByte(key, '.')+1:]); last == typed || len(typed) > 3 && strings.Contains(last, typed) {
			return err.Hint("did you mean %s?", key)
		}
	}
	return err.Hint("the keys here are %s", strings.Join(siblings, ", "))
}

// distance is the number of single-byte edits that turn a into b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
