package app

import (
	"context"
	"sync"

	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/connect"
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
