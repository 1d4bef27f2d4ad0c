package jsonc

import (
	"iter"
	"strings"

	"github.com/tailscale/hujson"
)

// Node is a value of a Doc, with its place in the text. The zero Node is a
// value that is missing.
type Node struct{ value hujson.Value }

// Root returns the document's object.
func (d *Doc) Root() Node { return Node{d.root} }

// Span returns where the value starts and ends in what was parsed, counting
// from after a byte-order mark.
func (n Node) Span() (start, end int) { return n.value.StartOffset, n.value.EndOffset }

// Members yields the names and values of an object, in the order of the text.
func (n Node) Members() iter.Seq2[string, Node] {
	return func(yield func(string, Node) bool) {
		object, isObject := n.value.Value.(*hujson.Object)
		if !isObject {
			return
		}
		for _, member := range object.Members {
			if !yield(keyOf(member), Node{member.Value}) {
				return
			}
		}
	}
}

// Field returns the last member of an object with that name, in any letter case.
func (n Node) Field(name string) (field Node) {
	for key, value := range n.Members() {
		if strings.EqualFold(key, name) {
			field = value
		}
	}
	return field
}

// IsList reports whether the value is a list.
func (n Node) IsList() bool {
	_, isList := n.value.Value.(*hujson.Array)
	return isList
}

// Items returns the elements of a list.
func (n Node) Items() (items []Node) {
	if list, isList := n.value.Value.(*hujson.Array); isList {
		for _, element := range list.Elements {
			items = append(items, Node{element})
		}
	}
	return items
}

// IsString reports whether the value is a string.
func (n Node) IsString() bool { return n.value.Value != nil && n.value.Value.Kind() == '"' }

// Text returns what a string says, "" for null, and any other value as it is written.
func (n Node) Text() string {
	if n.value.Value == nil || n.value.Value.Kind() == 'n' {
		return ""
	}
	if literal, isLiteral := n.value.Value.(hujson.Literal); isLiteral {
		return literal.String()
	}
	return hujson.Value{Value: n.value.Value}.String()
}
