package connect

import (
	"context"
	"net/url"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/github"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Ask answers a question on the GitHub that a remote's address is on or, if that is ""
// or on none, on github.com. What is public can be read without a token.
func Ask(ctx context.Context, address string, cfg config.Forge, env proc.Env, q forge.Question) (string, error) {
	at, err := githubOf(ctx, address, cfg)
	if err != nil {
		return "", err
	}
	site := forge.Site{API: at.githubAPI(), Owner: at.owner, Name: at.name, Bots: cfg.Bots}
	var tokenless error
	site.Token, site.TokenFrom, tokenless = at.githubToken(ctx, env)
	reader, err := github.NewReader(site, cfg.PrivateRepos)
	if err != nil {
		return "", err
	}
	answer, err := reader.Read(ctx, q)
	if tokenless != nil && fault.CodeOf(err) == forge.Denied {
		return "", tokenless
	}
	return answer, err
}

func githubOf(ctx context.Context, address string, cfg config.Forge) (place, error) {
	at, err := locate(address, cfg.URL)
	kind := ""
	if err == nil {
		kind, err = at.kind(ctx, cfg.Type)
	}
	// A question that is meant for a company's own server must not go elsewhere.
	if kind == kindGitHub || fault.CodeOf(err) == forge.Down || err != nil && cfg.URL != "" {
		return at, err
	}
	return place{server: &url.URL{Scheme: "https", Host: "github.com"}}, nil
}
