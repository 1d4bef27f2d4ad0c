package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"github.com/urfave/cli/v3"
)

// audiences returns the headings of the list of commands, in the order in which
// a newcomer needs them.
func audiences() []string {
	return []string{forPlans, forWatching, forHistory, forTeams, forSessions, forSetup}
}

func (a *program) helpCommand() *cli.Command {
	return &cli.Command{
		Name: "help", Usage: "explain a command", ArgsUsage: "[COMMAND...]", Category: forSetup,
		Action: func(_ context.Context, c *cli.Command) error {
			topic := c.Root()
			for _, word := range c.Args().Slice() {
				if topic.Command(word) == nil {
					return unknownCommand(topic, word)
				}
				topic = topic.Command(word)
			}
			return a.showHelp(topic)
		},
	}
}

// fullName is a command's name with those above it. The library knows them only
// along the way that it has parsed.
func fullName(c *cli.Command) string { return c.Metadata["fullName"].(string) }

func (a *program) showHelp(c *cli.Command) error {
	_, err := fmt.Fprint(a.out, help(c))
	return err
}

// help explains a command in 80 columns.
func help(c *cli.Command) string {
	text := ansi.Wordwrap(about(c), 80, "") + "\n\nUsage: " + synopsis(c) + "\n"
	section := func(heading, body string) {
		if body != "" {
			text += "\n" + heading + ":\n" + body
		}
	}
	for _, audience := range append(audiences(), "") {
		var rows [][2]string
		for _, sub := range c.VisibleCommands() {
			if sub.Category == audience {
				rows = append(rows, [2]string{sub.Name, sub.Usage})
			}
		}
		section(cmp.Or(audience, "Commands"), columns(rows))
	}
	section("Flags", columns(flagRows(c)))
	if lines := examplesOf(fullName(c)); len(lines) > 0 {
		section("Examples", "  "+strings.Join(lines, "\n  ")+"\n")
	}
	if fullName(c) != c.Name {
		return text + "\nEvery command also takes --json, --quiet and --project DIR.\n"
	}
	return text + "\nFor a command's flags and examples: overstory help COMMAND\n"
}

func about(c *cli.Command) string {
	return strings.TrimSpace(strings.ToUpper(c.Usage[:1]) + c.Usage[1:] + ". " + c.Description)
}

func synopsis(c *cli.Command) string {
	words := []string{fullName(c), c.ArgsUsage}
	if c.ArgsUsage == "" && len(c.VisibleCommands()) > 0 {
		words[1] = "COMMAND"
	}
	if len(c.VisibleFlags()) > 0 {
		words = append(words, "[flags]")
	}
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

// flagRows returns how each of a command's flags is written, and what it does.
func flagRows(c *cli.Command) (rows [][2]string) {
	for _, flag := range c.VisibleFlags() {
		doc := flag.(cli.DocGenerationFlag)
		var names []string
		for _, name := range flag.Names() {
			names = append(names, dashed(name))
		}
		written, effect := strings.Join(names, ", "), strings.ReplaceAll(doc.GetUsage(), "`", "")
		if doc.TakesValue() {
			written += " " + placeholder(doc)
			if value := strings.Trim(doc.GetValue(), `"`); doc.IsDefaultVisible() && !slices.Contains([]string{"", "0", "0s"}, value) {
				effect += " (default: " + value + ")"
			}
		}
		rows = append(rows, [2]string{written, effect})
	}
	return rows
}

func dashed(name string) string { return "--"[:min(len(name), 2)] + name }

// placeholder returns the word in backquotes in a flag's usage.
func placeholder(flag cli.DocGenerationFlag) string {
	_, rest, _ := strings.Cut(flag.GetUsage(), "`")
	word, _, _ := strings.Cut(rest, "`")
	return cmp.Or(word, "VALUE")
}

func columns(rows [][2]string) string {
	width := 11 // so that the groups of commands line up
	for _, row := range rows {
		width = max(width, len(row[0]))
	}
	var text strings.Builder
	for _, row := range rows {
		effect := strings.ReplaceAll(ansi.Wordwrap(row[1], 76-width, ""), "\n", "\n"+strings.Repeat(" ", width+4))
		fmt.Fprintf(&text, "  %-*s  %s\n", width, row[0], effect)
	}
	return text.String()
}
