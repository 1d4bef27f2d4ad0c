package connect

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestWhereARemoteIs(t *testing.T) {
	for _, c := range []struct{ address, configured, server, api string }{
		{"https://github.com/team/app.git", "", "https://github.com", "https://api.github.com"},
		{"http://me:secret@www.GitHub.com/team/app/", "", "https://github.com", "https://api.github.com"},
		{"git@github.com:team/app.git", "", "https://github.com", "https://api.github.com"},
		{"ssh://git@ssh.github.com:443/team/app", "", "https://github.com", "https://api.github.com"},
		{"work:team/app", "https://github.com/team/app", "https://github.com", "https://api.github.com"},
		{"acme@acme.ghe.com:team/app.git", "", "https://acme.ghe.com", "https://api.acme.ghe.com"},
		{"ssh://git@git.example.com:2222/team/app.git", "", "https://git.example.com", "https://git.example.com/api/v3"},
		{"http://example.com:3000/code/team/app.git", "", "http://example.com:3000/code", "http://example.com:3000/code/api/v3"},
		{"https://github.com.example.com/team/app", "", "https://github.com.example.com", "https://github.com.example.com/api/v3"},
		{"/srv/team/app.git", "https://git.example.com/api/v3/", "https://git.example.com", "https://git.example.com/api/v3"},
	} {
		at, err := locate(c.address, c.configured)
		testkit.Must(t, err)
		if got, want := fmt.Sprint(at.server, " ", at.githubAPI(), " ", at.owner, "/", at.name), c.server+" "+c.api+" team/app"; got != want {
			t.Errorf("%s: got %s, want %s", c.address, got, want)
		}
	}
	for _, c := range [][2]string{
		{"/srv/team/app.git"}, {"https://me:secret@example.com/app"}, {"https://me:secret@exa mple.com/team/app"},
		{"git@example.com:team/app", "example.com"}, {"git@example.com:team/app", "https://me:secret@example.com"},
	} {
		if _, err := locate(c[0], c[1]); fault.CodeOf(err) != fault.Invalid || strings.Contains(err.Error(), "secret") {
			t.Errorf("%v: %v", c, err)
		}
	}
}

func TestAServerIsAskedWhatItIs(t *testing.T) {
	for want, serve := range map[string]http.HandlerFunc{
		kindGitea: func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"message":"Only signed in user is allowed to call APIs."}`, http.StatusForbidden)
		},
		kindGitHub:            func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("X-GitHub-Enterprise-Version", "3.19.0") },
		string(fault.Invalid): http.NotFound,
		string(forge.Down):    func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) },
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" {
				t.Error("it was shown a login")
			}
			serve(w, r)
		}))
		at, err := locate(strings.Replace(server.URL, "//", "//me:secret@", 1)+"/team/app", "")
		testkit.Must(t, err)
		if kind, err := at.kind(t.Context(), "auto"); kind+string(fault.CodeOf(err)) != want {
			t.Errorf("got %q and %v, want %s", kind, err, want)
		}
		server.Close()
	}
}

func TestATokenGoesOnlyToItsHost(t *testing.T) {
	// This gh has a login for two hosts and, like the real one, prefers a variable.
	bin := t.TempDir()
	testkit.Must(t, os.WriteFile(filepath.Join(bin, "gh"), []byte(`#!/bin/sh
[ -z "$GH_TOKEN$GH_ENTERPRISE_TOKEN" ] || { echo variable; exit; }
case "$*" in "auth token --hostname github.com" | "auth token --hostname known.example.com") echo stored ;; *) exit 1 ;; esac
`), 0o755))
	const named = true
	for _, c := range []struct {
		server    string
		named     bool
		env, want string
	}{
		{"github.com", !named, "GH_TOKEN=a GITHUB_TOKEN=b GH_ENTERPRISE_TOKEN=c", "a"},
		{"github.com", !named, "GITHUB_TOKEN=b", "b"},
		{"github.com", !named, "GH_ENTERPRISE_TOKEN=c GITEA_TOKEN=d", "stored"},
		{"github.com", !named, "GITHUB_TOKEN=b GITHUB_SERVER_URL=https://git.example.com", "stored"},
		{"git.example.com", !named, "GITHUB_TOKEN=b GITHUB_SERVER_URL=https://git.example.com", "b"},
		{"git.example.com", !named, "GH_TOKEN=a GH_ENTERPRISE_TOKEN=c", ""},
		{"git.example.com", !named, "GH_TOKEN=a GH_HOST=git.example.com", "a"},
		{"git.example.com", named, "GH_TOKEN=a GITHUB_TOKEN=b", ""},
		{"git.example.com", named, "GH_TOKEN=a GH_ENTERPRISE_TOKEN=c", "c"},
		{"git.example.com", named, "GH_ENTERPRISE_TOKEN=c GH_HOST=known.example.com", ""},
		{"known.example.com", !named, "GH_TOKEN=a", "stored"},
		{"github.com.example.com", !named, "GH_TOKEN=a", ""},
	} {
		at, err := locate("https://"+c.server+"/team/app", "")
		testkit.Must(t, err)
		at.named = c.named
		token, _, err := at.githubToken(t.Context(), append(strings.Fields(c.env), "PATH="+bin))
		if token != c.want || token == "" && fault.CodeOf(err) != forge.Denied {
			t.Errorf("%s with %s: got %q and %v, want %q", c.server, c.env, token, err, c.want)
		}
	}

	at, err := locate("git@git.example.com:team/app", "")
	testkit.Must(t, err)
	for env, want := range map[string]string{
		"GITEA_TOKEN=d": "d", "GH_TOKEN=a": "",
		"GITEA_TOKEN=d GITEA_HOST=https://git.example.com/": "d", "GITEA_TOKEN=d GITEA_HOST=other.example.com": "",
	} {
		if token, _, _ := at.giteaToken(proc.Env(strings.Fields(env))); token != want {
			t.Errorf("a Gitea with %s: got %q, want %q", env, token, want)
		}
	}
}
