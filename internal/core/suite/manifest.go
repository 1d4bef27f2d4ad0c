package suite

import (
	"bytes"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// manifests says, by a file's name, how its scripts and test settings are put back.
var manifests = map[string]splice{
	"package.json":  jsonMembers("scripts jest vitest mocha ava tap c8 nyc eslintConfig"),
	"deno.json":     jsonMembers("tasks test lint"),
	"composer.json": jsonMembers("scripts"),
	"pyproject.toml": tomlKeys(`tool.pytest tool.coverage tool.tox tool.mypy tool.pyright tool.ruff tool.pylint
		tool.poe tool.taskipy tool.pdm.scripts tool.rye.scripts tool.hatch.envs.*.scripts project.entry-points.pytest11`),
	"Cargo.toml": tomlKeys(`test lints profile.test package.autotests lib.test lib.doctest lib.harness bin.*.test bin.*.harness
		workspace.lints workspace.default-members workspace.exclude`),
	"setup.cfg": iniSections("tool:pytest pytest aliases coverage: tox: testenv mypy flake8"),
}

// jsonMembers puts back members of an object, and leaves its layout alone: the gate
// may check that.
func jsonMembers(names string) splice {
	return func(target, result []byte) ([]byte, error) {
		_, old, err := parseObject(target)
		if err != nil {
			return nil, err
		}
		root, object, err := parseObject(result)
		if err != nil {
			return nil, err
		}
		differs := false
		for name := range strings.FieldsSeq(names) {
			wanted, have := membersNamed(old, name), membersNamed(object, name)
			if slices.EqualFunc(wanted, have, sameMember) {
				continue
			}
			differs = true
			at := slices.IndexFunc(object.Members, isNamed(name))
			if at < 0 {
				at = len(object.Members)
			}
			object.Members = slices.Insert(slices.DeleteFunc(object.Members, isNamed(name)), at, wanted...)
		}
		if !differs {
			return nil, nil
		}
		return root.Pack(), nil
	}
}

func parseObject(data []byte) (hujson.Value, *hujson.Object, error) {
	if len(data) == 0 {
		data = []byte("{}")
	}
	root, err := hujson.Parse(data)
	object, isObject := root.Value.(*hujson.Object)
	if err == nil && !isObject {
		err = errors.New("not an object")
	}
	return root, object, err
}

func isNamed(name string) func(hujson.ObjectMember) bool {
	return func(m hujson.ObjectMember) bool {
		literal, _ := m.Name.Value.(hujson.Literal) // every name is one
		return literal.String() == name
	}
}

// membersNamed returns a list, since an object may repeat a name.
func membersNamed(object *hujson.Object, name string) []hujson.ObjectMember {
	return slices.DeleteFunc(slices.Clone(object.Members), func(m hujson.ObjectMember) bool { return !isNamed(name)(m) })
}

func sameMember(a, b hujson.ObjectMember) bool {
	x, y := a.Value.Clone(), b.Value.Clone()
	x.Minimize()
	y.Minimize()
	return bytes.Equal(x.Pack(), y.Pack())
}

// tomlKeys puts back dotted keys, in which * is each table that both sides have.
func tomlKeys(keys string) splice {
	return func(target, result []byte) ([]byte, error) {
		old, table := map[string]any{}, map[string]any{}
		if err := toml.Unmarshal(target, &old); err != nil {
			return nil, err
		}
		if err := toml.Unmarshal(result, &table); err != nil {
			return nil, err
		}
		differs := false
		for key := range strings.FieldsSeq(keys) {
			differs = restoreKey(old, table, strings.Split(key, ".")) || differs
		}
		if !differs {
			return nil, nil
		}
		return toml.Marshal(table)
	}
}

// restoreKey gives table the value that old has under key, and reports whether it
// had another.
func restoreKey(old, table map[string]any, key []string) (differs bool) {
	name := key[0]
	switch {
	case len(key) == 1:
		differs = !reflect.DeepEqual(old[name], table[name])
		table[name] = old[name]
		maps.DeleteFunc(table, func(_ string, value any) bool { return value == nil })
	case key[1] == "*":
		olds := tablesIn(old[name])
		for id, inner := range tablesIn(table[name]) {
			differs = olds[id] != nil && restoreKey(olds[id], inner, key[2:]) || differs
		}
	default:
		oldInner, _ := old[name].(map[string]any)
		inner, isTable := table[name].(map[string]any)
		if !isTable {
			inner = map[string]any{}
		}
		differs = restoreKey(oldInner, inner, key[1:])
		if differs {
			table[name] = inner
		}
	}
	return differs
}

// tablesIn returns the tables in a table by their keys, or in an array by their names.
func tablesIn(value any) map[string]map[string]any {
	tables := map[string]map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for key, inner := range value {
			tables[key], _ = inner.(map[string]any)
		}
	case []any:
		for _, inner := range value {
			table, _ := inner.(map[string]any)
			name, _ := table["name"].(string)
			tables[name] = table
		}
	}
	maps.DeleteFunc(tables, func(_ string, table map[string]any) bool { return table == nil })
	return tables
}

// iniSections puts back the sections whose names begin with one of prefixes.
func iniSections(prefixes string) splice {
	split := func(data []byte) (settings, rest string) {
		inSettings := false
		for line := range strings.Lines(string(data)) {
			if header, isHeader := strings.CutPrefix(strings.TrimSpace(line), "["); isHeader {
				inSettings = slices.ContainsFunc(strings.Fields(prefixes), func(prefix string) bool { return strings.HasPrefix(header, prefix) })
			}
			if inSettings {
				settings += line
			} else {
				rest += line
			}
		}
		return strings.TrimSpace(settings), strings.TrimSpace(rest)
	}
	return func(target, result []byte) ([]byte, error) {
		wanted, _ := split(target)
		have, rest := split(result)
		if wanted == have {
			return nil, nil
		}
		return []byte(rest + "\n\n" + wanted + "\n"), nil
	}
}
