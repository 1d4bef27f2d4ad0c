package resolve

import (
	"encoding/json"
	"slices"
	"strings"
)

const jsonSpace = " \t\r\n"

// mergeJSON merges by key and by element, since lines would get the commas
// wrong. Every piece of the result is one side's own text.
func mergeJSON(f File) ([]byte, bool) {
	if !json.Valid(f.Ours) || !json.Valid(f.Theirs) || f.Base != nil && !json.Valid(f.Base) {
		return nil, false
	}
	trim := func(data []byte) string { return strings.Trim(string(data), jsonSpace) }
	after := func(data []byte) string { return string(data[len(strings.TrimRight(string(data), jsonSpace)):]) }
	value, ok := mergeValues(trim(f.Base), trim(f.Ours), trim(f.Theirs))
	end, _ := choose(after(f.Base), after(f.Ours), after(f.Theirs))
	return []byte(value + end), ok
}

// mergeValues merges the text of three values, of which "" is an absent one.
func mergeValues(base, ours, theirs string) (string, bool) {
	if value, ok := choose(base, ours, theirs); ok {
		return value, true
	}
	if ours == "" || theirs == "" || ours[0] != theirs[0] || base != "" && base[0] != ours[0] {
		return "", false
	}
	var merge func(base, ours, theirs container) ([]member, bool)
	switch {
	case ours[0] == '{':
		merge = mergeObjects
	case ours[0] == '[' && base != "":
		merge = mergeArrays
	default:
		return "", false
	}
	o, t := readContainer(ours), readContainer(theirs)
	members, ok := merge(readContainer(base), o, t)
	parts := make([]string, len(members))
	for i, m := range members {
		parts[i] = m.lead + m.value
	}
	if len(o.members) == 0 {
		o = t
	}
	return ours[:1] + strings.Join(parts, ",") + o.end, ok
}

// container is an object or an array, cut into pieces of its own text.
type container struct {
	members []member
	end     string // from the last value on
}

type member struct {
	key   string // an array's element is its own key
	lead  string // from the comma to the value
	value string
}

// readContainer reads valid JSON, so the decoder cannot fail.
func readContainer(text string) container {
	var c container
	decoder := json.NewDecoder(strings.NewReader(text))
	open, _ := decoder.Token()
	at := int(decoder.InputOffset())
	for decoder.More() {
		var key json.Token
		if open == json.Delim('{') {
			key, _ = decoder.Token()
		}
		var raw json.RawMessage
		_ = decoder.Decode(&raw)
		end := int(decoder.InputOffset())
		m := member{key: string(raw), lead: text[at : end-len(raw)], value: string(raw)}
		if name, ok := key.(string); ok {
			m.key = name
		}
		if len(c.members) > 0 {
			_, m.lead, _ = strings.Cut(m.lead, ",")
		}
		c.members, at = append(c.members, m), end
	}
	c.end = text[at:]
	return c
}

func (c container) keys() []string {
	keys := make([]string, len(c.members))
	for i, m := range c.members {
		keys[i] = m.key
	}
	return keys
}

func (c container) byKey() map[string]member {
	members := make(map[string]member, len(c.members))
	for _, m := range c.members {
		members[m.key] = m
	}
	return members
}

func mergeArrays(base, ours, theirs container) ([]member, bool) {
	keys, ok := mergeLists(base.keys(), ours.keys(), theirs.keys())
	elements := container{members: slices.Concat(theirs.members, ours.members)}.byKey()
	members := make([]member, len(keys))
	for i, key := range keys {
		members[i] = elements[key]
	}
	return members, ok
}

func mergeObjects(base, ours, theirs container) ([]member, bool) {
	b, o, t := base.byKey(), ours.byKey(), theirs.byKey()
	if len(o) != len(ours.members) || len(t) != len(theirs.members) {
		return nil, false // a repeated key would lose one of its values
	}
	var members []member
	for _, key := range unionInOrder(ours.keys(), theirs.keys()) {
		m, kept := o[key]
		if !kept {
			m = t[key]
		}
		var ok bool
		m.value, ok = mergeValues(b[key].value, o[key].value, t[key].value)
		if !ok {
			return nil, false
		}
		if m.value != "" {
			members = append(members, m)
		}
	}
	return members, true
}

// unionInOrder puts each key that only theirs has before the key that follows
// it there. Keys that both sides keep sorted stay sorted.
func unionInOrder(ours, theirs []string) []string {
	keys := slices.Clone(ours)
	at := len(keys)
	for _, key := range slices.Backward(theirs) {
		if i := slices.Index(keys, key); i >= 0 {
			at = i
		} else {
			keys = slices.Insert(keys, at, key)
		}
	}
	if slices.IsSorted(ours) && slices.IsSorted(theirs) {
		slices.Sort(keys)
	}
	return keys
}
