// Package jsonc reads and edits JSON files that people keep by hand. It takes
// comments, trailing commas and a byte order mark, and an edit changes no byte
// outside the value that it names.
package jsonc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tailscale/hujson"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

const bom = "\ufeff"

// maxBrackets keeps the parser, which recurses, from overflowing its stack.
const maxBrackets = 200_000

// Doc is a file that holds one object.
type Doc struct {
	prefix string
	root   hujson.Value
}

// Parse reads data. An empty file is an empty object.
func Parse(data []byte) (*Doc, error) {
	text, marked := bytes.CutPrefix(bytes.Clone(data), []byte(bom))
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New("it is not UTF-8 text")
	}
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > maxBrackets {
		return nil, fmt.Errorf("it is larger than the limit of %d objects and lists", maxBrackets)
	}
	if len(bytes.TrimSpace(text)) == 0 {
		text = []byte("{}\n")
	} else if !bytes.HasSuffix(text, []byte("\n")) && bytes.Contains(text[bytes.LastIndexByte(text, '}')+1:], []byte("//")) {
		text = append(text, '\n') // the grammar wants a last comment ended
	}
	root, err := hujson.Parse(text)
	if err != nil {
		return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
	}
	if root.Value.Kind() != '{' {
		return nil, errors.New("it does not hold a JSON object")
	}
	if decode(root) == nil {
		return nil, errors.New("it is nested too deep")
	}
	doc := &Doc{root: root}
	if marked {
		doc.prefix = bom
	}
	return doc, nil
}

// Object returns the object in data, in any encoding that safefile.Decode knows,
// with numbers as they were written.
func Object(data []byte) (map[string]any, error) {
	text, err := safefile.Decode(data)
	if err != nil {
		return nil, err
	}
	doc, err := Parse([]byte(text))
	if err != nil {
		return nil, err
	}
	return doc.Get().(map[string]any), nil
}

// Unmarshal is json.Unmarshal for all that Object can read.
func Unmarshal(data []byte, into any) error {
	object, err := Object(data)
	if err != nil {
		return err
	}
	plain, _ := json.Marshal(object) // it came from JSON
	return json.Unmarshal(plain, into)
}

// Bytes returns the file's content.
func (d *Doc) Bytes() []byte { return append([]byte(d.prefix), d.root.Pack()...) }

// Get returns the value under the keys of path, or nil.
func (d *Doc) Get(path ...string) any {
	if v := d.find(path); v != nil {
		return decode(*v)
	}
	return nil
}

// Set puts value at path, making the objects on the way.
func (d *Doc) Set(value any, path ...string) error {
	if v := d.find(path); v != nil {
		fresh, err := encode(value, len(path))
		v.Value = fresh.Value
		return err
	}
	above, key := path[:len(path)-1], path[len(path)-1]
	parent := d.find(above)
	if parent == nil {
		return d.Set(map[string]any{key: value}, above...)
	}
	object, ok := parent.Value.(*hujson.Object)
	if !ok {
		return fmt.Errorf("%s is not an object", strings.Join(above, "."))
	}
	fresh, err := encode(value, len(path))
	fresh.BeforeExtra = hujson.Extra(" ")
	name := hujson.Value{BeforeExtra: makeRoom(&object.AfterExtra, len(path)), Value: hujson.String(key)}
	object.Members = append(object.Members, hujson.ObjectMember{Name: name, Value: fresh})
	return err
}

// Append adds value to the array at path, making it if need be.
func (d *Doc) Append(value any, path ...string) error {
	v := d.find(path)
	if v == nil {
		return d.Set([]any{value}, path...)
	}
	array, ok := v.Value.(*hujson.Array)
	if !ok {
		return fmt.Errorf("%s is not a list", strings.Join(path, "."))
	}
	fresh, err := encode(value, len(path)+1)
	fresh.BeforeExtra = makeRoom(&array.AfterExtra, len(path)+1)
	array.Elements = append(array.Elements, fresh)
	return err
}

// Remove takes out the members or elements at path that match, and then each
// container on the way that this left empty. An element's key is "".
func (d *Doc) Remove(match func(key string, value any) bool, path ...string) {
	v := d.find(path)
	if v == nil {
		return
	}
	var before, after int
	switch c := v.Value.(type) {
	case *hujson.Object:
		before = len(c.Members)
		c.Members = slices.DeleteFunc(c.Members, func(m hujson.ObjectMember) bool { return match(keyOf(m), decode(m.Value)) })
		after = len(c.Members)
		if after > 0 && after < before {
			closeAfter(&c.Members[after-1].Value, &c.AfterExtra)
		}
	case *hujson.Array:
		before = len(c.Elements)
		c.Elements = slices.DeleteFunc(c.Elements, func(e hujson.Value) bool { return match("", decode(e)) })
		after = len(c.Elements)
		if after > 0 && after < before {
			closeAfter(&c.Elements[after-1], &c.AfterExtra)
		}
	}
	if last := len(path) - 1; before > 0 && after == 0 && last >= 0 {
		d.Remove(func(key string, _ any) bool { return key == path[last] }, path[:last]...)
	}
}

func (d *Doc) find(path []string) *hujson.Value {
	v := &d.root
	for _, key := range path {
		object, ok := v.Value.(*hujson.Object)
		if !ok {
			return nil
		}
		i := slices.IndexFunc(object.Members, func(m hujson.ObjectMember) bool { return keyOf(m) == key })
		if i < 0 {
			return nil
		}
		v = &object.Members[i].Value
	}
	return v
}

func keyOf(m hujson.ObjectMember) string { return m.Name.Value.(hujson.Literal).String() }

// makeRoom returns what goes before a new last item of a container, given what
// stands before its closing bracket.
func makeRoom(closing *hujson.Extra, depth int) hujson.Extra {
	if len(*closing) == 0 {
		*closing = hujson.Extra("\n" + indent(depth-1))
	}
	return hujson.Extra("\n" + indent(depth))
}

// closeAfter keeps a new last item from being written with a trailing comma.
func closeAfter(last *hujson.Value, closing *hujson.Extra) {
	*closing, last.AfterExtra = slices.Concat(last.AfterExtra, *closing), nil
}

func indent(depth int) string { return strings.Repeat("  ", depth) }

func encode(value any, depth int) (hujson.Value, error) {
	var text bytes.Buffer
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	enc.SetIndent(indent(depth), "  ")
	if err := enc.Encode(value); err != nil {
		return hujson.Value{Value: hujson.Literal("null")}, err
	}
	return hujson.Parse(bytes.TrimSpace(text.Bytes()))
}

func decode(v hujson.Value) (value any) {
	v = v.Clone()
	v.Standardize()
	dec := json.NewDecoder(bytes.NewReader(v.Pack()))
	dec.UseNumber()
	_ = dec.Decode(&value) // Parse has seen to that
	return value
}
