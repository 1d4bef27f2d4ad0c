package runtime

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
			"OVERSTORY_DISABLE", "OVERSTORY_AGENT_NAME", "OVERSTORY_PROJECT_ROOT",
		}
	}
	return server
}

// ReadsByShell reports whether the named CLI has no other tool to read a file.
func ReadsByShell(name string) bool { return name == "codex" }
