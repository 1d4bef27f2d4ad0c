package runtime

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// MCPServer returns the entry with which "claude" or "codex" starts exe as its
// MCP server.
func MCPServer(name, exe string) map[string]any {
	server := map[string]any{"command": exe, "args": []string{"mcp", "--runtime", name}}
	if name == "codex" {
		// Codex hands a server only the variables that are asked for, and would
		// give up on a task after a minute.
		server["tool_timeout_sec"] = 660
		server["env_vars"] = []string{
			"CODEX_HOME", "OPENAI_API_KEY", "XDG_STATE_HOME", "XDG_RUNTIME_DIR", "OMC_STATE_DIR", "OMO_PROFILE", "OCX_PROFILE",
			"OVERSTORY_DISABLE", "OVERSTORY_AGENT_NAME", "OVERSTORY_PROJECT_ROOT", "OVERSTORY_MARK", "OVERSTORY_BROKER", "TMUX_TMPDIR",
		}
	}
	return server
}

// CodexMCPServer returns Codex's entry as lines of TOML.
func CodexMCPServer(exe string) (lines []string) {
	server := MCPServer("codex", exe)
	for _, key := range slices.Sorted(maps.Keys(server)) {
		value, _ := json.Marshal(server[key]) // these values read the same as TOML
		lines = append(lines, fmt.Sprintf("%s = %s", key, value))
	}
	return lines
}

func claudeToolFlags(spec Spec) []string {
	if !spec.Tools {
		return nil
	}
	config, _ := json.Marshal(object{"mcpServers": object{"overstory": MCPServer("claude", spec.Exe)}}) // plain values
	return []string{"--mcp-config", string(config)}
}

// codexToolFlags approve nothing, since the server runs outside the sandbox. With
// nobody to ask, Codex lets only the tools that read be called.
func codexToolFlags(spec Spec) (flags []string) {
	if !spec.Tools {
		return nil
	}
	for _, line := range CodexMCPServer(spec.Exe) {
		flags = append(flags, "-c", "mcp_servers.overstory."+line)
	}
	return flags
}

// ReadsByShell reports whether the named CLI has no other tool to read a file.
func ReadsByShell(name string) bool { return name == "codex" }
