package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"
	"golang.org/x/term"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/front/tui"
)

// result prints what a command did: value with --json, and otherwise a line.
func (a *program) result(value any, format string, args ...any) error {
	return a.show(value, func(*tui.Printer) string { return tui.Plain(fmt.Sprintf(format, args...)) })
}

// show prints value with --json, and otherwise what render makes of it.
func (a *program) show(value any, render func(*tui.Printer) string) error {
	if a.json {
		encoder := json.NewEncoder(a.out)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	}
	text := strings.TrimRight(render(a.printer(a.Stdout)), "\n")
	if text == "" {
		return nil
	}
	_, err := fmt.Fprintln(a.out, text)
	return err
}

func (a *program) printer(out *os.File) *tui.Printer {
	printer := tui.NewPrinter(out, a.Env)
	printer.LabelOf = a.labelOf
	return printer
}

// note prints progress.
func (a *program) note(format string, args ...any) {
	if !a.quiet {
		fmt.Fprintln(a.errOut, tui.Plain(fmt.Sprintf(format, args...)))
	}
}

// warn prints each warning that is not empty.
func (a *program) warn(warnings ...string) {
	for _, warning := range warnings {
		if warning != "" {
			a.note("warning: %s", warning)
		}
	}
}

// shown is the exit status of a command whose output has already said why it failed.
type shown int

func (shown) Error() string { return "see the output" }

var errShown error = shown(1)

// exit prints a command's error, once, and returns the exit status.
func (a *program) exit(err error) int {
	switch status, said := errors.AsType[shown](err); {
	case err == nil, said:
		return int(status)
	case errors.Is(err, context.Canceled):
		err = fault.New(fault.Failed, "interrupted")
	}
	// Parsing may have failed before it came to --json.
	a.json = a.json || slices.Contains(a.Args, "--json")
	if a.json {
		_ = a.result(fault.JSON(err), "")
	} else {
		fmt.Fprintln(a.errOut, "overstory:", tui.Plain(err.Error()))
	}
	if fault.CodeOf(err) == fault.Usage {
		return 2
	}
	return 1
}

// confirm asks the person a question. Without a terminal the answer is no.
func (a *program) confirm(format string, args ...any) bool {
	if !isTerminal(a.Stdin) || !isTerminal(a.Stderr) {
		return false
	}
	fmt.Fprintf(a.Stderr, format+" [y/N] ", args...)
	answer, _ := bufio.NewReader(a.Stdin).ReadString('\n') // no answer is no
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// agreed refuses unless --yes was given or the person says yes.
func (a *program) agreed(c *cli.Command, question string) error {
	if c.Bool("yes") || a.confirm("%s", question) {
		return nil
	}
	return fault.New(fault.Failed, "nothing was changed").Hint("to go ahead, add: --yes")
}

// preview shows what a command is about to ask for. --quiet does not hide it.
func (a *program) preview(render func(*tui.Printer) string) {
	if !a.json || isTerminal(a.Stdin) {
		fmt.Fprintln(a.Stderr, render(a.printer(a.Stderr)))
	}
}
