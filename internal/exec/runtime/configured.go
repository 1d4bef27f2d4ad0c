package runtime

import "github.com/overstory-go/overstory/internal/sys/config"

// Shell names the runtime in which a command is the agent.
const Shell = "shell"

// Configured returns the named runtime as a project has set it up.
func Configured(c config.Config, name string) (Runtime, error) {
	named := c.Runtime.Named[name]
	return New(name, Settings{Path: named.Path, Args: named.Args, Command: named.Command, Ready: named.Ready})
}
