package runtime

import (
	"strings"

	"github.com/overstory-go/overstory/internal/sys/config"
)

// Shell names the runtime in which a command is the agent.
const Shell = "shell"

// Configured returns the named runtime as a project has set it up.
func Configured(c config.Config, name string) (Runtime, error) {
	named := c.Runtime.Named[name]
	return New(name, Settings{Path: named.Path, Args: named.Args, Command: named.Command, Ready: named.Ready})
}

// Unheeded returns a warning if the named runtime has a model, but no way to give it
// the reasoning effort or the context size that is asked for. Otherwise it returns "".
func Unheeded(c config.Config, name, reasoning string, contextSize int) string {
	rt, err := Configured(c, name)
	if err != nil || !rt.Traits().Model {
		return ""
	}
	var lacks []string
	if reasoning != "" && !rt.Traits().Reasons {
		lacks = append(lacks, "reasoning effort")
	}
	if contextSize != 0 && !rt.Traits().SizesContext {
		lacks = append(lacks, "context size")
	}
	if lacks == nil {
		return ""
	}
	return name + " cannot be given a " + strings.Join(lacks, " or a ") + ", and keeps its own"
}
