package tracker

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// client drives bd or sd, whose command lines are nearly the same.
type client struct{ tool }

func (c client) Name() string { return c.name }
func (c client) CLI() string  { return c.program }

func (c client) CreateCommand() string { return c.program + " create --title" }

func (c client) Unclosed(ctx context.Context) (ids []string, err error) {
	out, err := c.ask(ctx, "", "list", "--json", "--limit=1000000")
	if err != nil {
		return nil, err
	}
	var issues []Issue // beads prints the bare list, and seeds an object around it
	var list struct{ Issues json.RawMessage }
	if json.Unmarshal(out, &issues) != nil && (json.Unmarshal(out, &list) != nil || json.Unmarshal(list.Issues, &issues) != nil) {
		return nil, fault.New(fault.Failed, "%s list printed no issues: %.80q", c.program, out)
	}
	for _, issue := range issues {
		if issue.Status != Closed {
			ids = append(ids, issue.ID)
		}
	}
	return ids, nil
}

func (c client) Show(ctx context.Context, id string) (Issue, error) {
	out, err := c.about(ctx, id, "show")
	if err != nil {
		return Issue{}, err
	}
	var fromSeeds struct{ Issue Issue }
	var fromBeads []Issue
	switch {
	case json.Unmarshal(out, &fromSeeds) == nil && fromSeeds.Issue.ID != "":
		return fromSeeds.Issue, nil
	case json.Unmarshal(out, &fromBeads) == nil && len(fromBeads) > 0:
		return fromBeads[0], nil
	}
	return Issue{}, fault.New(fault.Failed, "%s show %s printed no issue: %.80q", c.program, id, out).About(id)
}

func (c client) Claim(ctx context.Context, id string) error {
	_, err := c.about(ctx, id, "update", "--status="+InProgress)
	return err
}

func (c client) Close(ctx context.Context, id, reason string) error {
	_, err := c.about(ctx, id, "close", "--reason="+reason)
	return err
}

func (c client) Reopen(ctx context.Context, id string) error {
	_, err := c.about(ctx, id, "update", "--status="+Open)
	return err
}

// about runs a command on one issue and returns its JSON.
func (c client) about(ctx context.Context, id string, args ...string) ([]byte, error) {
	// Given no id, bd would act on the issue that it touched last; and sd takes
	// a leading dash for a flag, even after "--".
	if strings.TrimSpace(id) == "" || id[0] == '-' {
		return nil, c.notFound(id)
	}
	return c.ask(ctx, id, append(args, "--json", id)...)
}

// ask runs a command, which may be about the issue id, and returns its JSON.
func (c client) ask(ctx context.Context, id string, args ...string) ([]byte, error) {
	if !c.usable() {
		return nil, fault.New(fault.Unavailable, "the tracker is %s, but %s is not installed or not set up here", c.name, c.program).
			Hint("install it and run %s init, or use the board: overstory config set taskTracker.backend board", c.program)
	}
	out, stderr, err := c.run(ctx, args...)
	out = withoutEnvelope(out)
	var reply struct{ Error string }
	_ = json.Unmarshal(out, &reply) // any other output reports no error
	// bd can report an error on stderr alone, and exit with 0.
	if err == nil && reply.Error == "" && (len(out) > 0 || stderr == "") {
		return out, nil
	}
	// bd show says that it found no issue also when it could not look, and only there why.
	if strings.Contains(stderr, "Error fetching") {
		reply.Error = stderr
	}
	why := strings.Join(strings.Fields(cmp.Or(reply.Error, stderr)), " ")
	says := func(words string) bool { return strings.Contains(strings.ToLower(why), words) }
	if says("issue not found") || says("no issue found") || says("no issues found matching") || says("not found: issue ") {
		return nil, c.notFound(id)
	}
	if why != "" && proc.ExitCode(err) >= 0 {
		err = errors.New(why)
	}
	return nil, fault.New(fault.Failed, "%s %s: %w", c.program, strings.TrimSpace(args[0]+" "+id), err)
}

// withoutEnvelope returns what is inside the {"data": ...} that beads puts around its JSON
// with BD_JSON_ENVELOPE=1, and has announced as the default of 2.0.
func withoutEnvelope(out []byte) []byte {
	var envelope struct{ Data json.RawMessage }
	if json.Unmarshal(out, &envelope) != nil || envelope.Data == nil {
		return out
	}
	return envelope.Data
}

func (c client) notFound(id string) error {
	return fault.New(fault.NotFound, "%s has no issue %q", c.name, id).Hint("see which there are with: %s list", c.program).About(id)
}
