package cli

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/testkit"
)

// scripts/record-release compiles this file into a release, and sets the flag.
var recordCommands = flag.String("record-commands", "", "write the commands and flags to this `file`")

func TestTheReleasedCommandsAndFlagsAreAccepted(t *testing.T) {
	today := describeCommand("overstory", new(program).root())
	if *recordCommands != "" {
		testkit.Must(t, os.WriteFile(*recordCommands, []byte(strings.Join(today, "\n")+"\n"), 0o644))
		return
	}
	released, err := os.ReadFile("../../released/testdata/commands.txt")
	testkit.Must(t, err)
	for line := range strings.SplitSeq(strings.TrimSpace(string(released)), "\n") {
		if !slices.Contains(today, line) {
			t.Errorf("this was released, and holds no longer: %s", line)
		}
	}
}

// describeCommand returns a line for each thing that c and the commands under it
// accept, hidden or not. A compatible change only adds lines.
func describeCommand(name string, c *cli.Command) []string {
	lines := describeArguments(name, c.ArgsUsage)
	for _, f := range c.Flags {
		value := reflect.ValueOf(f).Elem().FieldByName("Value") // each kind of flag keeps its default there
		for _, flagName := range f.Names() {
			line := name + " " + dashed(flagName)
			lines = append(lines, fmt.Sprintf("%s of type %s, by default %q", line, value.Type(), fmt.Sprint(value)))
			if flagName != f.Names()[0] {
				lines = append(lines, line+" stands for "+dashed(f.Names()[0]))
			}
			if len(c.Commands) > 0 && !f.(cli.LocalFlag).IsLocal() {
				lines = append(lines, line+" holds for the commands under it")
			}
		}
	}
	for _, sub := range c.Commands {
		for _, subName := range sub.Names() {
			lines = append(lines, describeCommand(name+" "+subName, sub)...)
		}
	}
	return lines
}

// describeArguments returns a command line for each number of arguments that
// checkArgs lets through.
func describeArguments(name, argsUsage string) []string {
	var lines []string
	line := name
	for word := range strings.FieldsSeq(argsUsage) {
		if strings.HasPrefix(word, "[") {
			lines = append(lines, line)
		}
		line += " ARG"
	}
	lines = append(lines, line)
	if strings.Contains(argsUsage, "...") {
		lines = append(lines, line+"...")
	}
	return lines
}
