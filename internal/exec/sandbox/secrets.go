package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/git"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// secrets are hidden unless sandbox.hidden takes them back. Package registries' files such
// as ~/.npmrc are not among them, since installs need those.
const secrets = `~/.ssh ~/.gnupg ~/.netrc ~/.git-credentials ~/.password-store ~/.local/share/keyrings
	~/.config/git/credentials ~/.cache/git/credential ~/.git-credential-cache
	~/.config/gh ~/.config/hub ~/.config/glab-cli ~/.config/tea
	~/.aws ~/.azure ~/.config/gcloud ~/.kube ~/.docker ~/.vault-token ~/.terraform.d/credentials.tfrc.json
	~/.pypirc ~/.cargo/credentials ~/.cargo/credentials.toml ~/.gem/credentials
	$GNUPGHOME/ $PASSWORD_STORE_DIR/ $GH_CONFIG_DIR/ $DOCKER_CONFIG/config.json $CARGO_HOME/credentials.toml
	$AWS_SHARED_CREDENTIALS_FILE/ $AZURE_CONFIG_DIR/ $CLOUDSDK_CONFIG/
	$SSH_AUTH_SOCK $GPG_AGENT_INFO $DBUS_SESSION_BUS_ADDRESS $GITLAB_TOKEN $NOMAD_TOKEN $VAULT_TOKEN
	$AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY $AWS_SESSION_TOKEN $AZURE_CLIENT_SECRET $GOOGLE_APPLICATION_CREDENTIALS`

// hidden returns the paths that the command is not to see, and the variables.
func (r *run) hidden() (paths, variables []string) {
	entries := strings.Fields(secrets)
	for entry := range strings.FieldsSeq(secrets) {
		if rest, ok := strings.CutPrefix(entry, "~/.config/"); ok {
			entries = append(entries, "$XDG_CONFIG_HOME/"+rest)
		}
	}
	for _, name := range git.ForgeTokens {
		entries = append(entries, "$"+name)
	}
	for name, home := range runtime.Homes(r.env, r.tree.Top) {
		if name != r.Runtime {
			entries = append(entries, filepath.Join(home.Dir, home.Login))
		}
	}
	entries = append(entries, filepath.Join(cmp.Or(r.env.Get("TMUX_TMPDIR"), "/tmp"), "tmux-"+strconv.Itoa(os.Getuid())))
	for _, entry := range append(entries, r.Settings.Hidden...) {
		entry, shown := strings.CutPrefix(entry, "!")
		name, isVariable := strings.CutPrefix(entry, "$")
		isVariable = isVariable && !strings.Contains(name, "/")
		switch {
		case isVariable && shown:
			variables = slices.DeleteFunc(variables, func(other string) bool {
				matches, _ := filepath.Match(name, other)
				return matches
			})
		case isVariable:
			variables = append(variables, name)
		case shown:
			for _, path := range r.matching(entry) {
				paths = slices.DeleteFunc(paths, func(other string) bool { return safefile.IsUnder(path, other) })
			}
		default:
			paths = append(paths, r.matching(entry)...)
		}
	}
	slices.Sort(paths)
	paths = slices.DeleteFunc(paths, func(path string) bool { return path == os.DevNull }) // by which a file is turned off
	return slices.Compact(paths), variables
}

// matching returns the real paths of what exists of a path or a glob in the settings.
func (r *run) matching(entry string) (paths []string) {
	base, rest := r.splitPath(r.env, entry)
	if base == "" {
		return nil
	}
	names := []string{rest}
	if strings.ContainsAny(rest, "*?[{") {
		matches, _ := doublestar.Glob(os.DirFS(base), filepath.Clean(rest), doublestar.WithNoFollow()) // a bad one may be a file's name
		names = append(names, matches...)
	}
	for _, name := range names {
		if path := safefile.Resolve(filepath.Join(base, name)); safefile.Exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// alsoWritable returns the real paths of sandbox.writable.
func (r *run) alsoWritable() (paths []string) {
	for _, entry := range r.Settings.Writable {
		if path := r.expand(r.env, entry); path != "" {
			paths = append(paths, path)
		}
	}
	return paths
}

// splitPath parts a path in the settings into where it starts and the rest. It starts from /,
// from ~, from a variable or from the project's root. base is "" if its variable is not set.
func (s Sandbox) splitPath(env proc.Env, path string) (base, rest string) {
	first, rest, _ := strings.Cut(path, "/")
	switch {
	case filepath.IsAbs(path):
		return "/", rest
	case first == "~":
		return env.Get("HOME"), rest
	case strings.HasPrefix(first, "$"):
		return os.Expand(first, env.Get), rest
	}
	return s.Project.Root, path
}

// expand returns the real path of one in the settings, or "" if its variable is not set.
func (s Sandbox) expand(env proc.Env, path string) string {
	base, rest := s.splitPath(env, path)
	if base == "" {
		return ""
	}
	return safefile.Resolve(filepath.Join(base, rest))
}

// EnvBroker is set for an agent in the sandbox, and names BrokerSocket.
const EnvBroker = "OVERSTORY_BROKER"

// runtimeDir stands in for the user's, whose sockets lead out.
const runtimeDir = "/run/overstory/user"

// environment returns the command's, without secrets and what leads to the host's sockets.
func (r *run) environment() proc.Env {
	_, variables := r.hidden()
	env := r.env.Without(append(variables, "TMUX", "TMUX_PANE", "OVERSTORY_TICKET", EnvBroker)...).With("XDG_RUNTIME_DIR=" + runtimeDir)
	if env.Get("TMPDIR") != "" {
		env = env.With("TMPDIR=/tmp")
	}
	if r.Serve != nil {
		env = env.With(EnvBroker + "=" + BrokerSocket)
	}
	if r.Purpose == SetUp {
		env = env.With("OVERSTORY_WORKTREE_PATH=" + TreePath)
	}
	return env
}
