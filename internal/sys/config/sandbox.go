package config

// Sandbox says what the programs that run an agent's code can reach.
type Sandbox struct {
	Enabled    bool     `key:"enabled"`
	Writable   []string `key:"writable" split:","`
	Hidden     []string `key:"hidden" split:","`
	Network    string   `key:"network" default:"outbound" oneof:"outbound none"`
	HostPorts  []int    `key:"hostPorts" split:","`
	Command    []string `key:"command" split:" "`
	ShareSetup bool     `key:"shareSetup" default:"true"`
}
