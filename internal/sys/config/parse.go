package config

import (
	"errors"
	"io"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// parse returns the top node of a file, which is null if the file sets
// nothing, and the text that the node's positions refer to.
func parse(file, text string) (*yaml.Node, string, error) {
	root, err := parseYAML(text)
	if err == nil {
		return root, text, nil
	}
	// YAML forbids indenting with tabs, but editors do it all the same.
	spaced := expandTabs(text)
	if root, err = parseYAML(spaced); err == nil {
		return root, spaced, nil
	}
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	if rest, ok := strings.CutPrefix(problem, "line "); ok {
		line, cause, _ := strings.Cut(rest, ": ")
		file, problem = file+":"+line, cause
	}
	return nil, "", fault.New(fault.Invalid, "%s: not valid YAML: %s", file, problem).
		Hint(`check the indentation, and quote a value that holds ": " or starts with a symbol such as *`)
}

func parseYAML(text string) (*yaml.Node, error) {
	root := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, err
		case isNull(document.Content[0]):
		case !isNull(root):
			return nil, errors.New("line " + strconv.Itoa(document.Line) + ": a second document starts here")
		default:
			root = document.Content[0]
		}
	}
}

func expandTabs(text string) string {
	var spaced strings.Builder
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, " \t")
		spaced.WriteString(strings.ReplaceAll(line[:len(line)-len(rest)], "\t", "  ") + rest)
	}
	return spaced.String()
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func scalar(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value}
}

func mapping(content ...*yaml.Node) *yaml.Node {
	return &yaml.Node{Kind: yaml.MappingNode, Content: content}
}

// entry returns the key and the value that a mapping has for name, or nils.
func entry(node *yaml.Node, name string) (key, value *yaml.Node) {
	for i := 0; node.Kind == yaml.MappingNode && i < len(node.Content); i += 2 {
		if node.Content[i].Value == name {
			return node.Content[i], node.Content[i+1]
		}
	}
	return nil, nil
}

// render returns node as YAML, indented as people write it.
func render(node *yaml.Node) (string, error) {
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err := errors.Join(encoder.Encode(node), encoder.Close())
	return text.String(), err
}
