package runtime

import (
	"cmp"
	"path/filepath"
	"regexp"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// Home is where a CLI keeps what is the person's. Names are those of entries in Dir.
type Home struct {
	Dir   string
	Login string
	// Lasting are globs of what a session writes, and a later one or we must find.
	Lasting []string
	// Settings are what makes the CLI run a program or follow an instruction. A name that
	// ends in a slash is a folder's.
	Settings []string
	// Scratch are folders that a session writes for its own use.
	Scratch []string
	// Mixed, if not "", is the path of a file with both state and settings.
	Mixed string
	// Transcripts, if not "", is a folder whose entry for the session's own folder lasts,
	// and the rest does not.
	Transcripts string
}

// Homes returns the Home of each CLI that we know the inside of, for a session in dir.
func Homes(env proc.Env, dir string) map[string]Home {
	claude := Home{
		Dir: filepath.Dir(claudeProjects(env)), Login: ".credentials.json", Lasting: []string{"*.lock"},
		Settings: []string{"settings.json", "CLAUDE.md", "hooks/", "skills/", "agents/", "commands/", "rules/"},
		Scratch:  []string{"sessions", "session-env", "shell-snapshots", "backups", "plugins"}, Mixed: claudeStateFile(env),
	}
	const longestName = 200 // of a longer one, Claude Code makes a hash
	if name := regexp.MustCompile(`[^a-zA-Z0-9]`).ReplaceAllString(dir, "-"); len(name) <= longestName && !regexp.MustCompile(`[^ -~]`).MatchString(dir) {
		claude.Transcripts = filepath.Join("projects", name)
	} else {
		claude.Lasting = append(claude.Lasting, "projects")
	}
	homes := map[string]Home{"claude": claude, "codex": {
		Dir: cmp.Or(env.Get("CODEX_HOME"), filepath.Join(env.Get("HOME"), ".codex")), Login: "auth.json",
		Lasting:  []string{"sessions", "*.sqlite*", "*.jsonl", "*lock*", "installation_id"},
		Settings: []string{"config.toml", "hooks.json", "AGENTS.md", "rules/"}, Scratch: []string{"tmp", "skills"},
	}}
	for _, name := range []string{"pi", "senpi"} {
		homes[name] = Home{
			Dir: pi{program{traits: Traits{Name: name}}}.stateFile(env, ""), Login: "auth.json", Lasting: []string{"*.lock"},
			Settings: []string{"settings.json", "extensions/", "skills/", "prompts/"},
		}
	}
	return homes
}
