package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/jsonc"
	"github.com/overstory-go/overstory/internal/toolkit/modestate"
)

// modeAction is a command's work on the state of a mode.
type modeAction func(ctx context.Context, c *cli.Command, store modestate.Store, mode, session string) error

func (a *program) stateCommand() *cli.Command {
	command := func(name, usage, args string, do modeAction) *cli.Command {
		return &cli.Command{
			Name: name, Usage: usage, ArgsUsage: args,
			Flags: []cli.Flag{text("session", "the state of the session `ID`, not the shared one", "session-id")},
			Action: func(ctx context.Context, c *cli.Command) error {
				return do(ctx, c, modestate.Open(ctx, a.options().Dir, a.Env), c.Args().First(), c.String("session"))
			},
		}
	}
	return &cli.Command{Name: "state", Usage: "keep the state of modes such as ralph and autopilot", Category: forSessions, Commands: []*cli.Command{
		command("read", "print a mode's state", "MODE", a.stateRead),
		command("write", "save a mode's state, given as JSON or on stdin", "MODE [JSON]", a.stateWrite),
		command("clear", "delete a mode's state", "MODE", a.stateClear),
		command("list-active", "list the active modes", "", func(_ context.Context, _ *cli.Command, store modestate.Store, _, session string) error {
			return a.showModes(store.Active(session))
		}),
		command("status", "show each state and its file", "[MODE]", func(_ context.Context, _ *cli.Command, store modestate.Store, mode, session string) error {
			return a.showModes(store.List(mode, session))
		}),
	}}
}

func (a *program) stateRead(_ context.Context, _ *cli.Command, store modestate.Store, mode, session string) error {
	state, err := store.State(mode, session)
	if err != nil {
		return err
	}
	indented, _ := json.MarshalIndent(state, "", "  ") // it came from JSON
	return a.result(state, "%s", indented)
}

func (a *program) stateWrite(ctx context.Context, c *cli.Command, store modestate.Store, mode, session string) (err error) {
	data := []byte(c.Args().Get(1))
	if c.NArg() == 1 && !isTerminal(a.Stdin) {
		if data, err = io.ReadAll(a.Stdin); err != nil {
			return err
		}
	}
	if len(data) == 0 {
		return usage(c, "missing JSON")
	}
	state, err := jsonc.Object(data)
	if err != nil {
		return fault.New(fault.Invalid, "cannot read the state: %w", err).Hint(`give an object, such as {"active": true}`)
	}
	status, err := store.Write(ctx, mode, session, state)
	if err != nil {
		return err
	}
	return a.result(status, "Wrote %s", status.Path)
}

func (a *program) stateClear(_ context.Context, _ *cli.Command, store modestate.Store, mode, session string) error {
	cleared, err := store.Clear(mode, session)
	if err != nil {
		return err
	}
	return a.result(map[string]bool{"cleared": cleared}, map[bool]string{true: "Cleared %s", false: "%s had no state to clear"}[cleared], mode)
}

func (a *program) showModes(list []modestate.Status, err error) error {
	if err != nil {
		return err
	}
	var lines strings.Builder
	for _, s := range list {
		standing := map[bool]string{true: "active", false: "inactive"}[s.Active]
		if s.Problem != "" {
			standing = "unreadable"
		}
		fmt.Fprintf(&lines, "%-14s %-10s %s\n", s.Mode, standing, s.Path)
	}
	return a.result(list, "%s", cmp.Or(lines.String(), "No modes"))
}
