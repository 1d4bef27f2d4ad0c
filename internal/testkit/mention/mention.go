// Package mention checks the commands that a text tells its reader to run
// against the program's real command tree, so that no prompt or page can name a
// command or a flag that does not exist.
package mention

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/overstory-go/overstory/internal/front/cli"
)

// Check returns how many overstory commands markdown holds, in code spans and
// in sh blocks, and a problem for each that the program would not parse. A span
// may name a command without its arguments.
func Check(ctx context.Context, markdown string) (commands int, problems []error) {
	code := regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$|`([^`\n]+)`")
	for _, match := range code.FindAllStringSubmatch(markdown, -1) {
		language, block, span := match[1], match[2], match[3]
		if language != "sh" && language != "bash" && !strings.HasPrefix(span, "overstory ") {
			continue
		}
		calls, err := callsIn(block + span)
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", block+span, err))
		}
		for _, args := range calls {
			commands++
			if err := cli.Parse(ctx, args); err != nil && (span == "" || !strings.HasPrefix(err.Error(), "missing ")) {
				problems = append(problems, fmt.Errorf("%s: %w", strings.Join(args, " "), err))
			}
		}
	}
	return commands, problems
}

// callsIn returns the words of each call of overstory in a script, unexpanded.
func callsIn(script string) (calls [][]string, err error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		return nil, err
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok || len(call.Args) == 0 || call.Args[0].Lit() != "overstory" && call.Args[0].Lit() != "ov" {
			continue
		}
		var args []string
		for _, word := range call.Args {
			args = append(args, strings.Trim(script[word.Pos().Offset():word.End().Offset()], `"'`))
		}
		calls = append(calls, args)
	}
	return calls, nil
}
