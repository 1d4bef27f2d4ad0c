// Package connect finds the forge that a remote is on, and the token that is meant for it.
package connect

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/config"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/gitea"
	"github.com/overstory-go/overstory/internal/sys/forge/github"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// The kinds of forge, as forge.type names them. Forgejo is a Gitea here.
const (
	kindGitHub = "github"
	kindGitea  = "gitea"
)

// Open returns the client for the repository at a remote's address. Keep it: it remembers
// rate limits and what it has read.
func Open(ctx context.Context, address string, cfg config.Forge, env proc.Env) (forge.Forge, error) {
	at, err := locate(address, cfg.URL)
	if err != nil {
		return nil, err
	}
	kind, err := at.kind(ctx, cfg.Type)
	if err != nil {
		return nil, err
	}
	site := forge.Site{API: at.server, Owner: at.owner, Name: at.name, Bots: cfg.Bots}
	if kind == kindGitea {
		if site.Token, site.TokenFrom, err = at.giteaToken(env); err != nil {
			return nil, err
		}
		return gitea.New(site), nil
	}
	site.API = at.githubAPI()
	if site.Token, site.TokenFrom, err = at.githubToken(ctx, env); err != nil {
		return nil, err
	}
	return github.New(site)
}

// place is where a repository is.
type place struct {
	server      *url.URL // its forge's front page
	named       bool     // by forge.url
	owner, name string
}

// locate reads a remote's address. No error repeats it, since it may hold a password.
func locate(address, configured string) (at place, err error) {
	if host, path, ok := strings.Cut(address, ":"); ok && !strings.Contains(host, "/") && !strings.HasPrefix(path, "//") {
		address = "ssh://" + host + "/" + path
	}
	remote, err := url.Parse(address)
	if err != nil {
		return at, fault.New(fault.Invalid, "the remote's address is no URL").Hint("see it with: git remote -v")
	}
	parts := strings.FieldsFunc(strings.TrimSuffix(strings.TrimRight(remote.Path, "/"), ".git"), func(r rune) bool { return r == '/' })
	if len(parts) < 2 || remote.Host == "" && configured == "" {
		return at, fault.New(fault.Invalid, "the remote's address names no repository on a forge").Hint("see it with: git remote -v")
	}
	folders := len(parts) - 2
	at.owner, at.name = parts[folders], parts[folders+1]
	switch {
	case configured != "":
		at.named = true
		at.server, err = url.Parse(strings.TrimRight(configured, "/"))
		if err != nil || at.server.Host == "" || at.server.User != nil || at.server.Scheme != "http" && at.server.Scheme != "https" {
			return at, fault.New(fault.Invalid, "forge.url is not the address of a server").Hint("set it to the forge's front page, such as https://git.example.com")
		}
		// People copy the address of the API or of the repository, too.
		for _, end := range []string{"/api/v3", "/api/v1", ".git", "/" + at.owner + "/" + at.name} {
			at.server.Path = strings.TrimSuffix(at.server.Path, end)
		}
	case remote.Scheme == "http" || remote.Scheme == "https":
		at.server = (&url.URL{Scheme: remote.Scheme, Host: remote.Host}).JoinPath(append([]string{"/"}, parts[:folders]...)...)
		at.server.Path = strings.TrimSuffix(at.server.Path, "/")
	default:
		at.server = &url.URL{Scheme: "https", Host: remote.Hostname()}
	}
	at.server.Host = strings.ToLower(at.server.Host)
	if at.hostedByGitHub() {
		host := at.server.Hostname()
		for _, prefix := range []string{"www.", "ssh.", "api."} {
			host = strings.TrimPrefix(host, prefix)
		}
		at.server = &url.URL{Scheme: "https", Host: host}
	}
	return at, nil
}

// hostedByGitHub reports whether the server is github.com, or an enterprise's on ghe.com.
func (at place) hostedByGitHub() bool {
	host := "." + at.server.Hostname()
	return strings.HasSuffix(host, ".github.com") || strings.HasSuffix(host, ".ghe.com")
}

func (at place) githubAPI() *url.URL {
	if at.hostedByGitHub() {
		return &url.URL{Scheme: "https", Host: "api." + at.server.Host}
	}
	api := *at.server
	api.Path += "/api/v3"
	return &api
}

// kind returns the kind of the forge. A server that its name does not give away is asked,
// without a token.
func (at place) kind(ctx context.Context, configured string) (string, error) {
	switch {
	case configured == kindGitea || configured == "forgejo":
		return kindGitea, nil
	case configured == kindGitHub || at.hostedByGitHub():
		return kindGitHub, nil
	}
	const hint = "if it is GitHub Enterprise, Gitea or Forgejo, set forge.type and forge.url"
	for _, path := range []string{"/api/v1/version", "/api/v3/meta"} {
		header, body, err := probe(ctx, at.server.String()+path)
		switch {
		case err != nil:
			return "", fault.New(forge.Down, "cannot ask %s which forge it is: %w", at.server, err).Hint(hint).AsTrouble()
		case header.Get("X-GitHub-Enterprise-Version") != "":
			return kindGitHub, nil
		case strings.HasPrefix(body, `{"version":`) || strings.Contains(body, "Only signed in user is allowed to call APIs"):
			return kindGitea, nil
		}
	}
	return "", fault.New(fault.Invalid, "%s is no forge that overstory knows", at.server).Hint(hint + "; --via push needs no forge")
}

func probe(ctx context.Context, address string) (http.Header, string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, "", err
	}
	resp, err := (&http.Client{Timeout: 20 * time.Second}).Do(req)
	if err != nil {
		return nil, "", err
	}
	defer func() { _ = resp.Body.Close() }() // it has only been read
	if resp.StatusCode >= http.StatusInternalServerError {
		return nil, "", fault.New(forge.Down, "it answers %s", resp.Status)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, 1<<10))
	return resp.Header, string(body), err
}
