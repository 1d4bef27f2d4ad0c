package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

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
	$SSH_AUTH_SOCK $GPG_AGENT_INFO $DBUS_SESSION_BUS_ADDRESS $GITLAB_TOKEN $NOMAD_TOKEN $VAULT_TOKEN
	$AWS_ACCESS_KEY_ID $AWS_SECRET_ACCESS_KEY $AWS_SESSION_TOKEN $AZURE_CLIENT_SECRET $GOOGLE_APPLICATION_CREDENTIALS`

// hidden returns the paths that the command is not to see, and the variables.
func (r *run) hidden() (paths, variables []string) {
	entries := strings.Fields(secrets)
	for entry := range strings.FieldsSeq(secrets) {
		if rest, ok := strings.CutPrefix(entry, "~/.config/"); ok && r.env.Get("XDG_CONFIG_HOME") != "" {
			entries = append(entries, filepath.Join(r.env.Get("XDG_CONFIG_HOME"), rest))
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
		switch {
		case isVariable && shown:
			variables = slices.DeleteFunc(variables, func(other string) bool {
				matches, _ := filepath.Match(name, other)
				return matches
			})
		case isVariable:
			variables = append(variables, name)
		case shown:
			paths = slices.DeleteFunc(paths, func(other string) bool { return isUnder(r.expand(entry), other) })
		default:
			paths = append(paths, r.expand(entry))
		}
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !safefile.Exists(path) }), variables
}

// expandIn returns the real path of one in the settings, which is given from ~, from the
// project's root or from /.
func (s Sandbox) expandIn(env proc.Env, path string) string {
	if rest, ok := strings.CutPrefix(path+"/", "~/"); ok {
		path = filepath.Join(env.Get("HOME"), rest)
	}
	return safefile.Resolve(s.Project.Abs(path))
}

func (r *run) expand(path string) string { return r.expandIn(r.env, path) }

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
