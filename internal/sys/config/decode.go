package config

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/scope"
)

// apply overrides c with what the text of a file sets.
func (c *Config) apply(file, text string) error {
	root, _, err := parse(file, text)
	if err != nil {
		return err
	}
	top := decodeSite{file: file}
	if err := c.applyLegacyTracker(top, root); err != nil {
		return err
	}
	return top.decode(root, reflect.ValueOf(c).Elem())
}

// decodeSite is where a value is being decoded, and the rules that hold there.
type decodeSite struct {
	file string // "" for a value from the command line
	key  string
	tag  reflect.StructTag
}

func (p decodeSite) child(name string, tag reflect.StructTag) decodeSite {
	return decodeSite{p.file, strings.TrimPrefix(p.key+"."+name, "."), tag}
}

// at places a fault on node's line.
func (p decodeSite) at(node *yaml.Node, err *fault.Error) *fault.Error {
	if p.file != "" {
		err.Err = fmt.Errorf("%s:%d: %w", p.file, node.Line, err.Err)
	}
	return err.About(p.key)
}

func (p decodeSite) mustBe(node *yaml.Node, want string) error {
	got := map[yaml.Kind]string{
		yaml.ScalarNode:   strconv.Quote(node.Value),
		yaml.SequenceNode: "a list",
		yaml.MappingNode:  "a section",
	}[node.Kind]
	name := p.key
	if name == "" {
		name = "the file"
	}
	return p.at(node, fault.New(fault.Invalid, "%s must be %s, not %s", name, want, got))
}

// decode stores node in v. Sections are merged into what v holds, lists
// replace it, and a null leaves it alone.
func (p decodeSite) decode(node *yaml.Node, v reflect.Value) error {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if isNull(node) {
		return nil
	}
	if template, ok := v.Addr().Interface().(*commitmsg.Template); ok {
		return p.decodeTemplate(node, template)
	}
	switch v.Kind() {
	case reflect.Struct, reflect.Map:
		return p.decodeSection(node, v)
	case reflect.Slice:
		return p.decodeList(node, v)
	}
	if want := setScalar(v, node.Value, p.tag); want != "" || node.Kind != yaml.ScalarNode {
		if want == "" {
			want = "one value"
		}
		return p.mustBe(node, want)
	}
	return nil
}

func (p decodeSite) decodeTemplate(node *yaml.Node, template *commitmsg.Template) error {
	*template = commitmsg.Template(strings.TrimSpace(node.Value))
	err := template.Check()
	if node.Kind != yaml.ScalarNode { // as YAML reads braces that are not in quotes
		err = errors.New("it must be one text")
	}
	if err != nil {
		return p.at(node, fault.New(fault.Invalid, "%s cannot be used: %w", p.key, err).Hint("%s", commitmsg.Help()))
	}
	return nil
}

func (p decodeSite) decodeSection(node *yaml.Node, v reflect.Value) error {
	if gate, ok := v.Addr().Interface().(*QualityGate); ok && node.Kind == yaml.ScalarNode {
		gate.Command = node.Value // the short form
		return nil
	}
	if node.Kind != yaml.MappingNode {
		return p.mustBe(node, "a section of keys and values")
	}
	lines := map[string]int{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if first, twice := lines[key.Value]; twice {
			at := p.child(key.Value, "")
			return at.at(key, fault.New(fault.Invalid, "%s is set twice", at.key).Hint("join it with the one on line %d", first))
		}
		lines[key.Value] = key.Line
		if err := p.decodeEntry(key, value, v); err != nil {
			return err
		}
	}
	return nil
}

func (p decodeSite) decodeEntry(key, value *yaml.Node, section reflect.Value) error {
	at := p.child(key.Value, "")
	if section.Kind() == reflect.Map {
		if section.IsNil() {
			section.Set(reflect.MakeMap(section.Type()))
		}
		name, item := reflect.ValueOf(key.Value), reflect.New(section.Type().Elem()).Elem()
		if old := section.MapIndex(name); old.IsValid() {
			item.Set(old)
		}
		err := at.decode(value, item)
		section.SetMapIndex(name, item)
		return err
	}
	if field, ok := fieldFor(section.Type(), key.Value); ok {
		return p.child(key.Value, field.Tag).decode(value, section.FieldByIndex(field.Index))
	}
	if isIgnored(at.key) {
		return nil
	}
	if field, ok := fieldFor(section.Type(), anyName); ok && (value.Kind != yaml.ScalarNode || isNull(value)) {
		return p.decodeEntry(key, value, section.FieldByIndex(field.Index))
	}
	return at.at(key, unknownKey(p.key, key.Value, section.Type()))
}

func (p decodeSite) decodeList(node *yaml.Node, v reflect.Value) error {
	items := node.Content
	if node.Kind != yaml.SequenceNode {
		if p.tag.Get("split") == " " && strings.ContainsAny(node.Value, `"'`) {
			return p.mustBe(node, `a list such as [one, "two words"]`)
		}
		items = splitItems(node, p.tag.Get("split"))
	}
	list := reflect.MakeSlice(v.Type(), 0, len(items))
	for _, item := range items {
		if isNull(item) {
			continue
		}
		value := reflect.New(v.Type().Elem()).Elem()
		if err := (decodeSite{file: p.file, key: p.key}).decode(item, value); err != nil {
			return err
		}
		if section, ok := value.Interface().(incomplete); ok && section.missing() != "" {
			return p.at(item, fault.New(fault.Invalid, "each item of %s needs %s", p.key, section.missing()))
		}
		list = reflect.Append(list, value)
	}
	v.Set(list)
	if files, ok := v.Addr().Interface().(*scope.Scope); ok {
		clean, err := scope.Parse(*files...)
		if err != nil {
			return p.at(node, fault.New(fault.Invalid, "%s: %w", p.key, err))
		}
		*files = clean
	}
	return nil
}

// splitItems reads a single value as a list.
func splitItems(node *yaml.Node, separator string) []*yaml.Node {
	if node.Kind != yaml.ScalarNode {
		return []*yaml.Node{node}
	}
	words := []string{node.Value}
	if separator == " " || separator == "," && !strings.Contains(node.Value, "{") { // a glob's braces hold commas
		words = strings.Split(node.Value, separator)
	}
	var items []*yaml.Node
	for _, word := range words {
		if item := scalar(strings.TrimSpace(word)); item.Value != "" {
			item.Line = node.Line
			items = append(items, item)
		}
	}
	return items
}

// setScalar stores text in v, or returns what it should have been.
func setScalar(v reflect.Value, text string, tag reflect.StructTag) (want string) {
	least, _ := strconv.Atoi(tag.Get("min")) // 0 without the tag
	var err error
	switch target := v.Addr().Interface().(type) {
	case *string:
		*target = text
		if choices := strings.Fields(tag.Get("oneof")); len(choices) > 0 {
			*target = strings.ToLower(text)
			if !slices.Contains(choices, *target) {
				return "one of " + strings.Join(choices, ", ")
			}
		}
	case *bool:
		word := strings.ToLower(text)
		*target = slices.Contains([]string{"true", "yes", "on"}, word)
		if !*target && !slices.Contains([]string{"false", "no", "off"}, word) {
			return "true or false"
		}
	case *int:
		*target, err = strconv.Atoi(text)
		if err != nil || *target < least {
			return fmt.Sprintf("a whole number of %d or more", least)
		}
	case *float64:
		*target, err = strconv.ParseFloat(strings.TrimPrefix(text, "$"), 64)
		if err != nil || *target < 0 || math.IsNaN(*target) || math.IsInf(*target, 0) {
			return "a number of 0 or more, such as 2.50"
		}
	case *time.Duration:
		*target, err = time.ParseDuration(strings.ReplaceAll(text, " ", ""))
		if err != nil || *target < time.Duration(least) {
			return "a duration such as 90s, 15m or 2h"
		}
	}
	return ""
}

func setDefaults(section reflect.Value) {
	for field, v := range section.Fields() {
		if v.Kind() == reflect.Struct {
			setDefaults(v)
		} else if text, ok := field.Tag.Lookup("default"); ok {
			setScalar(v, text, field.Tag)
		}
	}
}
