// Package nomad is the only place that talks to a Nomad cluster. It runs a
// program as a batch job, says what has become of it, and runs commands beside it.
//
// The cluster is the one that NOMAD_ADDR, NOMAD_TOKEN, NOMAD_NAMESPACE and the TLS
// variables name, as for the nomad command.
package nomad

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/hashicorp/nomad/api"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Client is a connection to a cluster.
type Client struct{ api *api.Client }

// Connect returns a client. It sends nothing yet.
func Connect() (Client, error) {
	client, err := api.NewClient(api.DefaultConfig())
	if err != nil {
		return Client{}, fault.New(fault.Invalid, "cannot use Nomad: %w", err).Hint("check NOMAD_ADDR and the NOMAD_ variables for TLS")
	}
	return Client{client}, nil
}

// Named returns which cluster, region and namespace the environment names.
func Named() string {
	config := api.DefaultConfig()
	return strings.Join(strings.Fields(config.Address+" "+config.Region+" "+config.Namespace), ", ")
}

// Close closes the connections that are idle.
func (c Client) Close() { c.api.Close() }

// Address returns where the cluster is asked.
func (c Client) Address() string { return c.api.Address() }

// requestTimeout is how long Nomad may take over an answer.
const requestTimeout = 20 * time.Second

func queryOptions(ctx context.Context, filter string) *api.QueryOptions {
	return (&api.QueryOptions{Filter: filter}).WithContext(ctx)
}

func writeOptions(ctx context.Context) *api.WriteOptions {
	return new(api.WriteOptions).WithContext(ctx)
}

// request runs one exchange with the cluster, and explains its failure.
func (c Client) request(ctx context.Context, what string, do func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	err := do(limited)
	if err == nil || ctx.Err() != nil {
		return err
	}
	failure := fault.New(fault.Unavailable, "cannot %s in Nomad at %s: %w", what, c.Address(), err)
	switch answer, answered := errors.AsType[api.UnexpectedResponseError](err); {
	case !answered:
		return failure.Hint("check NOMAD_ADDR, and NOMAD_CACERT if it uses TLS")
	case answer.StatusCode() == http.StatusForbidden:
		return failure.Hint("set NOMAD_TOKEN to a token with the policy in docs/cluster.md")
	}
	return failure
}
