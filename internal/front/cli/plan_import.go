package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/service/importer"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

func (a *program) planImportCommand() *cli.Command {
	return &cli.Command{
		Name: "import", Usage: "write the issues of GitHub or Gitea into a plan", ArgsUsage: "[NUMBER...]", Action: a.planImport,
		Description: "Each issue becomes a task. If the plan exists, only the issues that it lacks are added.\nNothing runs until you run the plan.",
		Flags: []cli.Flag{
			texts("label", "take the open issues with this `LABEL`; given again, those with each"),
			text("out", "write it to `PATH`, instead of plan.md", "o"),
		},
	}
}

func (a *program) planImport(ctx context.Context, c *cli.Command) (err error) {
	req := importer.Request{Labels: c.StringSlice("label"), Path: cmp.Or(c.String("out"), "plan.md")}
	for word := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(c.Args().Slice(), " "), ",", " ")) {
		number, err := strconv.ParseInt(strings.TrimPrefix(word, "#"), 10, 32)
		if err != nil || number < 1 {
			return usage(c, "%q is not the number of an issue", word)
		}
		req.Numbers = append(req.Numbers, int(number))
	}
	if len(req.Labels)+len(req.Numbers) == 0 || slices.Contains(req.Labels, "") {
		return usage(c, "name a label with --label, or give the numbers of issues")
	}
	if req.Path == "-" {
		return usage(c, "--out takes a file, since a later import adds to it")
	}
	p, err := app.Init(ctx, a.options(), nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.Close()) }()
	done, err := p.Importer.Import(ctx, p.Caller, req)
	if err != nil {
		return err
	}
	a.warn(done.Warnings...)
	if len(done.Added) == 0 {
		return a.result(done, "Nothing is new for %s.", done.Path)
	}
	var list strings.Builder
	for _, added := range done.Added {
		fmt.Fprintf(&list, "  #%d %s\n", added.Issue, strings.Join(strings.Fields(added.Title), " "))
	}
	return a.result(done, "Added %s to %s:\n%sRead it, for agents will do what the issues say. Then: %s",
		tui.Count(len(done.Added), "issue"), done.Path, &list, proc.Quote("overstory", "run", done.Path))
}
