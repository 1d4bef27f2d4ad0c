package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/service/scopes"
	"github.com/overstory-go/overstory/mail"
)

func (a *program) scopeCommand() *cli.Command {
	return &cli.Command{Name: "scope", Usage: "change which files an agent owns", Category: forTeams, Commands: []*cli.Command{
		{Name: "add", Usage: "give an agent more files, if nobody owns them", ArgsUsage: "AGENT FILE...", Action: a.inProject(a.scopeAdd)},
		{
			Name: "request", Usage: "as an agent, ask for more files", ArgsUsage: "FILE...", Action: a.inProject(a.scopeRequest),
			Description: "Name files or folders from the repository's root. It answers at once.\nIf a file has to wait, end your turn: mail wakes you when it is settled.",
			Flags:       []cli.Flag{text("why", "what the task needs them for, as `TEXT`", "reason")},
		},
	}}
}

func (a *program) scopeAdd(ctx context.Context, c *cli.Command, p *app.App) error {
	agent, err := p.Team.Widen(ctx, p.Caller, c.Args().First(), c.Args().Tail())
	if err != nil {
		return err
	}
	return a.result(agent, "%s owns %s", agent.Name, strings.Join(agent.Files, ", "))
}

func (a *program) scopeRequest(ctx context.Context, c *cli.Command, p *app.App) error {
	if err := need(c, "why"); err != nil {
		return err
	}
	answer, err := p.Scopes.Request(ctx, p.Caller, c.Args().Slice(), c.String("why"))
	if err != nil {
		return err
	}
	var lines []string
	if len(answer.Granted) > 0 {
		lines = append(lines, strings.TrimSpace("Granted: you may change "+strings.Join(answer.Granted, ", ")+". "+scopes.AdviceOnStale(answer.Target, answer.Stale)))
	}
	for _, w := range answer.Waiting {
		lines = append(lines, fmt.Sprintf("Not yet: %s (%s). %s.", strings.Join(w.Files, ", "), w.Request, whatItWaitsFor(w)))
	}
	if len(answer.Waiting) > 0 {
		lines = append(lines, "Do what you can without that, commit, and end your turn. Mail wakes you when it is settled.")
	}
	return a.result(answer, "%s", strings.Join(lines, "\n"))
}

func whatItWaitsFor(w scopes.Wait) string {
	switch {
	case w.Because != "":
		return "The owner decides, since " + w.Because
	case w.Decider == mail.Owner:
		return "The owner decides"
	case w.Decider != "":
		return "Your parent " + w.Decider + " decides"
	case len(w.Owners) == 0:
		return "Another agent has asked first"
	}
	return "It is yours when the work of " + strings.Join(w.Owners, ", ") + " has landed"
}
