package cli

import (
	"context"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/service/names"
)

// A command never looks a name up itself. It calls an argument, or a flag's value, by one of
// the placeholders in this file, and finds there the card's id or the agent's name, however
// the person wrote that.

// lookup is a method of names.Resolver.
type lookup func(*names.Resolver, context.Context, string) (names.Match, error)

// lookupFor returns how to look up what is given for a placeholder such as TASK or
// AGENT|TASK, or nil if that stands for something else.
func lookupFor(placeholder string) lookup {
	kinds := strings.Split(placeholder, "|")
	agent, task := slices.Contains(kinds, "AGENT"), slices.ContainsFunc(kinds, isCard)
	switch {
	case task && slices.Contains(kinds, "BRANCH"):
		return (*names.Resolver).Branch
	case task && agent:
		return (*names.Resolver).Either
	case task:
		return (*names.Resolver).Task
	case agent:
		return (*names.Resolver).Agent
	}
	return nil
}

func isCard(placeholder string) bool {
	return slices.Contains([]string{"TASK", "EPIC", "RUN", "BLOCKER", "BLOCKED"}, placeholder)
}

// argPlaceholder returns the placeholder of a command's argument i, or "" if it takes none there.
func argPlaceholder(c *cli.Command, i int) string {
	all := strings.Fields(c.ArgsUsage)
	if i >= len(all) && !strings.Contains(c.ArgsUsage, "...") {
		return ""
	}
	return strings.Trim(all[min(i, len(all)-1)], "[.]")
}

// arguments lets a command's arguments be replaced after parsing: the library keeps the
// very slice that Parse hands back.
type arguments struct{ words []string }

func (a *arguments) Parse(words []string) ([]string, error) {
	a.words = words
	return words, nil
}

func (*arguments) HasName(string) bool { return false }
func (*arguments) Usage() string       { return "" }
func (a *arguments) Get() any          { return a.words }

// resolveNames replaces each name of a task or an agent on a command line by what it means.
func (a *program) resolveNames(ctx context.Context, c *cli.Command, resolver *names.Resolver) error {
	resolve := func(placeholder string, word *string) error {
		look := lookupFor(placeholder)
		if look == nil || *word == "" {
			return nil
		}
		match, err := look(resolver, ctx, *word)
		if match.Note != "" {
			a.note("%s", match.Note)
		}
		*word = match.ID
		return err
	}
	words := c.Arguments[0].(*arguments).words
	for i := range words {
		if err := resolve(argPlaceholder(c, i), &words[i]); err != nil {
			return err
		}
	}
	for _, flag := range c.Flags {
		name, stands := flag.Names()[0], placeholder(flag.(cli.DocGenerationFlag))
		if !flag.IsSet() || lookupFor(stands) == nil {
			continue
		}
		switch value := flag.Get().(type) {
		case string:
			if err := resolve(stands, &value); err != nil {
				return err
			}
			if err := flag.Set(name, value); err != nil {
				return err
			}
		case []string: // the flag's own
			for i := range value {
				if err := resolve(stands, &value[i]); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
