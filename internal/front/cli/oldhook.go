package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/event"
)

func (a *program) logCommand() *cli.Command {
	log := &cli.Command{
		Name: "log", Usage: "record what a hook of the TypeScript overstory reports", Hidden: true,
		Flags: []cli.Flag{
			&cli.StringFlag{Name: "agent", Usage: "the `NAME` of the agent"},
			&cli.BoolFlag{Name: "stdin", Usage: "read the hook's JSON from stdin"},
			&cli.StringFlag{Name: "tool-name", Usage: "the `TOOL` that is used"},
			&cli.StringFlag{Name: "transcript", Usage: "the `FILE` with the conversation"},
		},
	}
	for _, kind := range []event.Kind{event.ToolStart, event.ToolEnd, event.SessionEnd} {
		log.Commands = append(log.Commands, &cli.Command{
			Name: strings.ReplaceAll(string(kind), "_", "-"), Usage: "record a " + string(kind) + " event",
			Action: a.opening(lenient, func(ctx context.Context, c *cli.Command, p *app.App) error { return a.log(ctx, c, p, kind) }),
		})
	}
	return log
}

func (a *program) log(ctx context.Context, c *cli.Command, p *app.App, kind event.Kind) error {
	var call struct {
		Tool       string `json:"tool_name"`
		Transcript string `json:"transcript_path"`
	}
	if c.Bool("stdin") {
		_ = json.NewDecoder(a.Stdin).Decode(&call) // the event itself is still worth its line
	}
	e := event.Event{Kind: kind, Tool: cmp.Or(call.Tool, c.String("tool-name"))}
	return p.MoveOver.LogOldHook(ctx, p.Caller, c.String("agent"), cmp.Or(call.Transcript, c.String("transcript")), e)
}
