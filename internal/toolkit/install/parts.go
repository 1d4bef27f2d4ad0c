package install

import (
	"bytes"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/jsonc"
)

// signature marks a file, or a stretch of one, as ours to replace and remove.
const signature = "Written by overstory"

// wholeFile is a file that is all ours.
func wholeFile(name, path, content string) part {
	return part{name, path,
		func([]byte) ([]byte, error) { return []byte(content), nil },
		func(old []byte) ([]byte, error) {
			if bytes.Contains(old, []byte(signature)) {
				return nil, nil
			}
			return old, nil
		},
	}
}

// hooksIn is our hooks among the person's, in Claude Code's format.
func hooksIn(path, name, exe string) part {
	hooks := runtime.HookSettings(name, exe)
	ours := regexp.MustCompile(` hook [a-z-]+ --runtime ` + name + ` `)
	strip := func(doc *jsonc.Doc, event string) {
		doc.Remove(func(_ string, group any) bool {
			var g runtime.HookGroup
			data, _ := json.Marshal(group)
			return json.Unmarshal(data, &g) == nil && len(g.Hooks) == 1 && ours.MatchString(g.Hooks[0].Command)
		}, "hooks", event)
	}
	return part{"hooks", path,
		editJSON(func(doc *jsonc.Doc) (err error) {
			for _, event := range slices.Sorted(maps.Keys(hooks)) {
				groups, _ := doc.Get("hooks", event).([]any)
				if err == nil && !slices.ContainsFunc(groups, func(g any) bool { return sameJSON(g, hooks[event][0]) }) {
					strip(doc, event)
					err = doc.Append(hooks[event][0], "hooks", event)
				}
			}
			return err
		}),
		editJSON(func(doc *jsonc.Doc) error {
			for event := range hooks {
				strip(doc, event)
			}
			return nil
		}),
	}
}

// withStatusLine adds our footer to Claude Code's settings, unless the person has one of their own.
func withStatusLine(settings part, exe string) part {
	line := runtime.ClaudeStatusLine(exe)
	isOurs := func(doc *jsonc.Doc) bool {
		command, _ := doc.Get("statusLine", "command").(string)
		return runtime.IsClaudeStatusLine(command)
	}
	settings.add = then(settings.add, editJSON(func(doc *jsonc.Doc) error {
		switch {
		case doc.Get("statusLine") == nil:
			return doc.Set(line, "statusLine")
		case isOurs(doc) && doc.Get("statusLine", "command") != line["command"]: // its other keys are the person's to set
			return doc.Set(line["command"], "statusLine", "command")
		}
		return nil
	}))
	settings.remove = then(editJSON(func(doc *jsonc.Doc) error {
		if isOurs(doc) {
			doc.Remove(func(key string, _ any) bool { return key == "statusLine" })
		}
		return nil
	}), settings.remove)
	return settings
}

func then(first, second func([]byte) ([]byte, error)) func([]byte) ([]byte, error) {
	return func(old []byte) ([]byte, error) {
		between, err := first(old)
		if err != nil {
			return nil, err
		}
		return second(between)
	}
}

func serverInJSON(path, exe string) part {
	server := runtime.MCPServer("claude", exe)
	return part{"MCP server", path,
		editJSON(func(doc *jsonc.Doc) error {
			if sameJSON(doc.Get("mcpServers", "overstory"), server) {
				return nil
			}
			return doc.Set(server, "mcpServers", "overstory")
		}),
		editJSON(func(doc *jsonc.Doc) error {
			doc.Remove(func(key string, _ any) bool { return key == "overstory" }, "mcpServers")
			return nil
		}),
	}
}

// editJSON drops a file that change has emptied.
func editJSON(change func(*jsonc.Doc) error) func([]byte) ([]byte, error) {
	return func(old []byte) ([]byte, error) {
		doc, err := jsonc.Parse(old)
		if err != nil {
			return nil, err
		}
		before := doc.Bytes()
		err = change(doc)
		switch after := doc.Bytes(); {
		case bytes.Equal(after, before):
			return old, err
		case string(bytes.Join(bytes.Fields(after), nil)) == "{}":
			return nil, err
		default:
			return after, err
		}
	}
}

func sameJSON(found, want any) bool {
	data, _ := json.Marshal(want) // it is one of our own plain values
	object, _ := jsonc.Object(data)
	return reflect.DeepEqual(found, object)
}

// serverInTOML is one table of Codex's configuration. Codex rewrites that file
// and moves comments about, so the table is found by its name.
func serverInTOML(path, exe string) part {
	table := tableName + "]\n" + strings.Join(runtime.CodexMCPServer(exe), "\n") + "\n"
	return part{"MCP server", path, func(old []byte) ([]byte, error) {
		if bytes.Contains(old, []byte(table)) {
			return old, nil
		}
		rest := withoutTable(old)
		if regexp.MustCompile(`(?m)^\s*(mcp_servers\s*=|(mcp_servers\.)?overstory\s*[.=])`).Match(rest) {
			return nil, errors.New("it sets mcp_servers in a form that a table cannot be added to")
		}
		if len(rest) > 0 {
			rest = append(rest, '\n')
		}
		return append(rest, table...), nil
	}, func(old []byte) ([]byte, error) { return withoutTable(old), nil }}
}

const tableName = "[mcp_servers.overstory"

// withoutTable keeps the comments after our table, which belong to the next.
func withoutTable(toml []byte) (kept []byte) {
	inside := false
	for line := range bytes.Lines(toml) {
		text := strings.TrimSpace(string(line))
		if strings.HasPrefix(text, "[") {
			inside = text == tableName+"]" || strings.HasPrefix(text, tableName+".")
			if inside && bytes.HasSuffix(kept, []byte("\n\n")) {
				kept = kept[:len(kept)-1] // the blank line that came with it
			}
		}
		if !inside || text == "" || text[0] == '#' {
			kept = append(kept, line...)
		}
	}
	return kept
}
