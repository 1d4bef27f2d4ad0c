package config

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Set writes the value of a dotted key to the file at path, and leaves its
// other lines alone. A list is given as [a, b], or as its only item. Nothing
// is written unless the file would load afterwards.
func Set(ctx context.Context, path, key, value string) error {
	s, err := Default().find(key)
	if err != nil {
		return err
	}
	node, err := s.read(key, value)
	if err != nil {
		return err
	}
	return safefile.Update(ctx, path, 0o644, func(old []byte) ([]byte, error) {
		saved, err := safefile.Decode(old)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		text, err := withValue(path, strings.ReplaceAll(saved, "\r\n", "\n"), s.names, node)
		if err != nil {
			return nil, err
		}
		if err := new(Config).apply(path, text); err != nil {
			return nil, err
		}
		if strings.Contains(saved, "\r\n") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		return []byte(text), nil
	})
}

// read checks a value from the command line and returns it as it is written.
func (s setting) read(key, value string) (*yaml.Node, error) {
	t, given := s.value.Type(), scalar(value)
	if t.Kind() == reflect.Struct || t.Kind() == reflect.Map {
		return nil, fault.New(fault.Invalid, "%q is a section, not a key", key).
			Hint("set one of %s", strings.Join(keysOf(t, strings.TrimPrefix(key+".", ".")), ", ")).About(key)
	}
	// A command such as `[ -f x ] && make` only looks like a list.
	if t.Kind() == reflect.Slice && strings.IndexAny(value, "[{") == 0 {
		if list, err := parseYAML(value); err == nil {
			given = list
		}
	}
	checked := reflect.New(t).Elem()
	if err := (decodeSite{key: key, tag: s.tag}).decode(given, checked); err != nil {
		return nil, err
	}
	var node yaml.Node
	return &node, node.Encode(plain(checked))
}

// withValue returns text with value under names. It rewrites only the lines
// of the innermost entry concerned, since YAML's encoder drops blank lines and
// moves comments.
func withValue(file, text string, names []string, value *yaml.Node) (string, error) {
	root, text, err := parse(file, text)
	if err != nil {
		return "", err
	}
	if !isNull(root) && !isBlock(root) {
		return render(insertValue(root, names, value))
	}
	var lines []string
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimSuffix(line, "\n")+"\n")
	}
	section, end := root, len(lines)
	key, old := entry(section, names[0])
	for key != nil && len(names) > 1 && isBlock(old) {
		section, end, names = old, entryEnd(lines, key), names[1:]
		key, old = entry(section, names[0])
	}
	start, name := end, scalar(names[0])
	if key != nil {
		start, end, name.LineComment = key.Line-1, entryEnd(lines, key), key.LineComment
	}
	value = insertValue(old, names[1:], value)
	if old != nil && old.LineComment != "" {
		name.LineComment, value.LineComment = old.LineComment, ""
	}
	if value.Kind == yaml.ScalarNode || value.Style == yaml.FlowStyle || len(value.Content) == 0 {
		name.LineComment, value.LineComment = "", name.LineComment
	}
	written, err := render(mapping(name, value))
	var indented []string
	for line := range strings.Lines(written) {
		indented = append(indented, strings.Repeat(" ", max(section.Column-1, 0))+line)
	}
	return strings.Join(slices.Replace(lines, start, end, indented...), ""), err
}

func isBlock(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && node.Style&yaml.FlowStyle == 0
}

// insertValue returns node, which may be nil, with value under names.
func insertValue(node *yaml.Node, names []string, value *yaml.Node) *yaml.Node {
	if len(names) == 0 {
		return value
	}
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	grafted := mapping()
	if node != nil && node.Kind == yaml.MappingNode {
		grafted.Style, grafted.Content = node.Style, slices.Clone(node.Content)
	}
	if _, old := entry(grafted, names[0]); old != nil {
		grafted.Content[slices.Index(grafted.Content, old)] = insertValue(old, names[1:], value)
	} else {
		grafted.Content = append(grafted.Content, scalar(names[0]), insertValue(nil, names[1:], value))
	}
	return grafted
}

// entryEnd returns the index of the line after the value of key. The comments
// and blank lines that follow the value are not part of it.
func entryEnd(lines []string, key *yaml.Node) int {
	end := key.Line
	for i := end; i < len(lines); i++ {
		content := strings.TrimLeft(lines[i], " ")
		if strings.TrimSpace(content) == "" || content[0] == '#' {
			continue
		}
		// A list's items, and a closing bracket, may stand level with their key.
		deeper := len(lines[i]) - len(content) - (key.Column - 1)
		if deeper < 0 || deeper == 0 && !strings.HasPrefix(content, "- ") && !strings.ContainsAny(content[:1], "]}") {
			break
		}
		end = i + 1
	}
	return end
}
