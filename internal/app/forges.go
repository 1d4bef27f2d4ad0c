package app

import (
	"context"
	"sync"

	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/connect"
	"github.com/overstory-go/overstory/internal/sys/git"
)

// forges holds the client of each remote's address, once it has been asked for.
type forges struct {
	mu     sync.Mutex
	opened map[string]forge.Forge
}

// forge returns the client for the forge that a remote is on.
func (c *core) forge(ctx context.Context, remote string) (forge.Forge, error) {
	address, err := c.repo.RemoteAddress(ctx, remote)
	if err != nil {
		return nil, err
	}
	c.forges.mu.Lock()
	defer c.forges.mu.Unlock()
	if client, ok := c.forges.opened[address]; ok {
		return client, nil
	}
	client, err := connect.Open(ctx, address, c.config.Forge, c.env)
	if err != nil {
		return nil, err
	}
	if c.forges.opened == nil {
		c.forges.opened = map[string]forge.Forge{}
	}
	c.forges.opened[address] = client
	return client, nil
}

// Forge returns the client for the forge that a remote is on.
func (a *App) Forge(ctx context.Context, remote string) (forge.Forge, error) {
	return a.core.forge(ctx, remote)
}

// targetForge returns the forge that work would go to by pull request, and the branch there.
func (c *core) targetForge(ctx context.Context) (_ forge.Forge, base string, _ error) {
	target, err := c.config.NamedTarget(ctx, c.layout, config.ViaPush, "")
	if err != nil {
		return nil, "", err
	}
	remote, base, err := c.repo.SplitRemote(ctx, target)
	if err != nil {
		return nil, "", err
	}
	client, err := c.forge(ctx, remote)
	return client, base, err
}

// AskGitHub answers a question about GitHub with the caller's token.
func AskGitHub(ctx context.Context, opts Options, q forge.Question) (string, error) {
	place, err := Locate(opts)
	if err != nil {
		return "", err
	}
	settings, err := config.Of(place)
	if err != nil {
		return "", err
	}
	return connect.Ask(ctx, git.Repo{Dir: place.Root}.Origin(ctx), settings.Forge, opts.Env, q)
}
