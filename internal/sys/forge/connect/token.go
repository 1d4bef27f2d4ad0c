package connect

import (
	"context"
	"net/netip"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// is reports whether a variable's value, a host or a URL, names the server.
func (at place) is(value string) bool {
	if _, rest, isURL := strings.Cut(value, "://"); isURL {
		value = rest
	}
	host, _, _ := strings.Cut(value, "/")
	return strings.EqualFold(host, at.server.Host)
}

func (at place) onThisMachine() bool {
	address, _ := netip.ParseAddr(at.server.Hostname()) // a name is no loopback address
	return address.IsLoopback() || at.server.Hostname() == "localhost"
}

// giteaToken returns GITEA_TOKEN, unless GITEA_HOST says that it is another server's.
func (at place) giteaToken(env proc.Env) (token, from string, _ error) {
	const variable = "GITEA_TOKEN"
	token = strings.TrimSpace(env.Get(variable))
	if host := env.Get("GITEA_HOST"); token != "" && host != "" && !at.is(host) {
		return "", "", fault.New(forge.Denied, "GITEA_HOST says that %s is not for %s", variable, at.server.Host).Hint("set both for this forge").AsTrouble()
	}
	if token == "" {
		return "", "", fault.New(forge.Denied, "there is no token for %s", at.server.Host).
			Hint("make one that can write repositories and issues at %s/user/settings/applications, and set %s", at.server, variable).AsTrouble()
	}
	return token, variable, nil
}

// githubToken returns the first token that is meant for the server. As with gh, GH_TOKEN
// and GITHUB_TOKEN are for GitHub's own hosts, and an Enterprise Server has variables of
// its own. But a server does not get those merely by saying that it is one.
func (at place) githubToken(ctx context.Context, env proc.Env) (token, from string, _ error) {
	chosen, workflow := env.Get("GH_HOST"), env.Get("GITHUB_SERVER_URL")
	hosted := at.hostedByGitHub()
	declared := at.is(chosen) || at.is(workflow)
	enterprise := !hosted && (declared || at.named && chosen == "")
	general := hosted || declared || at.named && at.onThisMachine()
	for _, variable := range []struct {
		name  string
		meant bool
	}{
		{"GH_ENTERPRISE_TOKEN", enterprise},
		{"GITHUB_ENTERPRISE_TOKEN", enterprise},
		{"GH_TOKEN", general},
		{"GITHUB_TOKEN", general && (workflow == "" || at.is(workflow))}, // a workflow's is for its own server
	} {
		if token := strings.TrimSpace(env.Get(variable.name)); token != "" && variable.meant {
			return token, variable.name, nil
		}
	}
	if gh, installed := env.LookPath("gh"); installed {
		ctx, cancel := context.WithTimeout(ctx, 30*time.Second) // a keyring may be locked
		defer cancel()
		// Without the variables it can only give the login that it has stored for that host.
		out, err := proc.Cmd{Args: []string{gh, "auth", "token", "--hostname", at.server.Host}, Env: env.Without(git.ForgeTokens...)}.Output(ctx)
		if token := strings.TrimSpace(string(out)); err == nil && token != "" {
			return token, "gh auth token", nil
		}
	}
	variables := "GH_TOKEN"
	if !hosted {
		variables = "GH_ENTERPRISE_TOKEN and GH_HOST=" + at.server.Host
	}
	return "", "", fault.New(forge.Denied, "there is no token for %s", at.server.Host).
		Hint("set %s, or run: gh auth login --hostname %s", variables, at.server.Host).AsTrouble()
}
