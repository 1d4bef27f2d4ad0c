package github

import (
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// variables returns those that name the repository, and more.
func (c *client) variables(more map[string]any) map[string]any {
	variables := map[string]any{"owner": c.owner, "name": c.name}
	maps.Copy(variables, more)
	return variables
}

// graphql runs a query and reads its data into out. What is not found in a repository is
// null there, and no error.
func (c *client) graphql(ctx context.Context, query string, variables map[string]any, out any) error {
	address := strings.TrimSuffix(c.site.API.String(), "/v3") + "/graphql"
	req, err := c.api.NewRequest(ctx, http.MethodPost, address, map[string]any{"query": query, "variables": variables})
	if err != nil {
		return err
	}
	var reply struct {
		Data   json.RawMessage
		Errors []struct {
			Type, Message string
			Path          []any
		}
	}
	resp, err := c.api.Do(req, &reply)
	if err != nil {
		return forge.Cause(err)
	}
	host := c.site.API.Host
	for _, e := range reply.Errors { // these come with 200 OK
		switch e.Type {
		case "NOT_FOUND":
			if len(e.Path) < 2 {
				return fault.New(fault.NotFound, "%s says: %s", host, e.Message).Hint("see that the token from %s may read it", c.site.TokenFrom)
			}
		case "RATE_LIMIT", "RATE_LIMITED":
			until, known := forge.ResetOf(resp.Header)
			if !known {
				until = time.Now().Add(time.Minute)
			}
			return forge.Limited(host, until)
		case "FORBIDDEN", "INSUFFICIENT_SCOPES":
			return fault.New(forge.Denied, "%s does not let the token from %s do this: %s", host, c.site.TokenFrom, e.Message).AsTrouble()
		case "UNPROCESSABLE":
			return fault.New(forge.Refused, "%s refuses: %s", host, e.Message)
		default:
			return fault.New(forge.Down, "%s answers: %s", host, e.Message).AsTrouble()
		}
	}
	return forge.Cause(json.Unmarshal(reply.Data, out))
}

// mutate runs a mutation whose reply is of no interest. The name of its input's type
// follows from its own.
func (c *client) mutate(ctx context.Context, name string, input map[string]any) error {
	inputType := strings.ToUpper(name[:1]) + name[1:] + "Input"
	mutation := "mutation($input: " + inputType + "!) { " + name + "(input: $input) { clientMutationId } }"
	return c.graphql(ctx, mutation, map[string]any{"input": input}, &struct{}{})
}
