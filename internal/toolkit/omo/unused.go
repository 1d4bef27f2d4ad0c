package omo

import (
	"reflect"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/reasoning"
)

// unusedIn returns the keys that have no effect, of the view that c was decoded from.
func (c Config) unusedIn(view map[string]any) []string {
	unused := slices.DeleteFunc(unknownKeys("", view, reflect.TypeFor[Config]()), func(key string) bool {
		// codegraph is retired, and other programs that read these files pass over it too.
		return strings.HasPrefix(key, "[") || slices.Contains([]string{"$schema", "_migrations", "profiles", "codegraph"}, key)
	})
	note := func(idle bool, key ...string) {
		if idle {
			unused = append(unused, strings.Join(key, "."))
		}
	}
	note(c.Task.Mode != inProcess && c.Task.Mode != process, "task.default_execution_mode")
	for name, category := range c.Categories {
		note(reasoning.Check(category.Reasoning) != nil, "categories", name, "reasoningEffort")
		note(name != "architect" && hasSpare(category.Model, category.FallbackModels), "categories", name, "fallback_models")
	}
	for name, a := range c.Agents {
		note(reasoning.Check(a.Reasoning) != nil, "agents", name, "reasoningEffort")
		note(hasSpare(a.Model, a.Models), "agents", name, "models")
		if a.Mode != "" && !a.Disable {
			note(a.Mode != map[bool]string{true: inProcess, false: process}[c.subagents()[name].InPlace], "agents", name, "execution_mode")
		}
	}
	for name, team := range c.Teams {
		note(team.Lead != "", "teams", name, "leadAgentId")
	}
	slices.Sort(unused)
	return unused
}

// hasSpare reports whether more is named than the one model that Resolve takes.
func hasSpare(model Model, others Models) bool {
	return len(others) > 1 || model != "" && len(others) > 0
}

// unknownKeys returns the paths of the keys in value that the type t has no place for.
func unknownKeys(prefix string, value any, t reflect.Type) (paths []string) {
	if t == reflect.TypeFor[Model]() || t == reflect.TypeFor[Models]() {
		t = reflect.TypeFor[struct {
			Model string `json:"model"`
		}]()
	} else if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	list, _ := value.([]any)
	for _, item := range list {
		paths = append(paths, unknownKeys(prefix, item, t)...)
	}
	fields, _ := value.(map[string]any)
	for key, inner := range fields {
		if held, known := typeOfKey(t, key); known {
			paths = append(paths, unknownKeys(prefix+key+".", inner, held)...)
		} else {
			paths = append(paths, prefix+key)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

func typeOfKey(t reflect.Type, key string) (reflect.Type, bool) {
	if t.Kind() == reflect.Map {
		return t.Elem(), true
	}
	if t.Kind() != reflect.Struct {
		return t, true // it takes anything
	}
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); strings.EqualFold(name, key) {
			return field.Type, true
		}
	}
	return nil, false
}
