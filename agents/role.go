package agents

import (
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/templates"
)

// The roles that the program itself treats specially.
const (
	Coordinator = "coordinator"
	Supervisor  = "supervisor"
	Builder     = "builder"
	Merger      = "merger"
	Planner     = "planner"
	Monitor     = "monitor"
	Subagent    = "subagent" // answers a question that a session delegates
)

// Writes says what a role may write.
type Writes string

// What a role may write.
const (
	WritesFiles   Writes = "files"   // the files that its agent owns
	WritesSpecs   Writes = "specs"   // task specs only
	WritesNothing Writes = "nothing" // no file at all
)

// Role is a kind of agent: its prompt, and what it may do.
type Role struct {
	Name       string   `yaml:"-" json:"name"`
	Prompt     string   `yaml:"-" json:"-"`
	Writes     Writes   `yaml:"writes" json:"writes"`
	Spawns     []string `yaml:"spawns" json:"spawns"`         // the roles that it may sling
	Persistent bool     `yaml:"persistent" json:"persistent"` // it outlives its task
	Model      string   `yaml:"model" json:"model,omitempty"`
}

// ReadOnly reports whether the role has nothing to land.
func (r Role) ReadOnly() bool { return r.Writes != WritesFiles }

// Manages reports whether the role directs other agents.
func (r Role) Manages() bool { return len(r.Spawns) > 0 }

// IsBuiltIn reports whether a role is one of templates.Roles. Any role that
// spawns may start a worker of another role, such as one that the project added.
func IsBuiltIn(role string) bool { return slices.Contains(templates.Roles(), role) }

// maxFile is far above any real role or checkpoint.
const maxFile = 1 << 20

// LoadRole returns a built-in role with NAME.md of the folder dir laid over
// it, or the role that this file alone defines. The file's text replaces the
// prompt, and its front matter replaces the fields that it names. A new role
// writes nothing unless it says so.
//
// The TypeScript overstory's prompts for the built-in roles describe that tool.
// So while its manifest lists one, only a file with front matter is laid over it.
func LoadRole(dir, name string) (Role, error) {
	role := Role{Name: name, Writes: WritesNothing}
	definition, builtIn := templates.Role(name)
	if err := role.read(definition); err != nil {
		return role, err
	}
	file := name + ".md"
	listings, err := readManifest(dir)
	if err != nil {
		return role, err
	}
	listing, inherited := listings[name]
	if inherited {
		file = role.inherit(listing)
	}
	path := filepath.Join(dir, filepath.Base(file))
	text, err := safefile.ReadText(path, maxFile)
	switch {
	case builtIn && (errors.Is(err, fs.ErrNotExist) || err == nil && inherited && !strings.HasPrefix(text, "---")):
		return role, nil
	case errors.Is(err, fs.ErrNotExist):
		return role, fault.New(fault.Invalid, "there is no role named %q", name).
			Hint("use one of: %s", strings.Join(roleNames(dir), ", "))
	case err != nil:
		return role, fault.New(fault.Invalid, "%w", err)
	}
	if err := role.read(text); err != nil {
		return role, fault.New(fault.Invalid, "%s: %w", path, err)
	}
	return role, nil
}

// LoadRoles returns templates.Roles and the roles of the folder dir, by name.
func LoadRoles(dir string) (roles []Role, err error) {
	for _, name := range roleNames(dir) {
		role, err := LoadRole(dir, name)
		if err != nil {
			return nil, err
		}
		roles = append(roles, role)
	}
	return roles, nil
}

func (r *Role) read(definition string) error {
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimSpace(definition)), "\n")
	if isFence(lines[0]) {
		end := 1 + slices.IndexFunc(lines[1:], isFence)
		if end == 0 {
			return errors.New("the front matter has no closing ---")
		}
		decoder := yaml.NewDecoder(strings.NewReader(strings.Join(lines[:end], "\n")))
		lines = lines[end+1:]
		decoder.KnownFields(true)
		if err := decoder.Decode(r); err != nil && !errors.Is(err, io.EOF) {
			return errors.New(strings.Join(strings.Fields(err.Error()), " "))
		}
	}
	if !slices.Contains([]Writes{WritesFiles, WritesSpecs, WritesNothing}, r.Writes) {
		return errors.New("writes must be files, specs or nothing")
	}
	if prompt := strings.TrimSpace(strings.Join(lines, "\n")); prompt != "" {
		r.Prompt = prompt + "\n"
	}
	return nil
}

func isFence(line string) bool { return strings.TrimRightFunc(line, unicode.IsSpace) == "---" }

func roleNames(dir string) []string {
	names := slices.Clone(templates.Roles())
	files, _ := filepath.Glob(filepath.Join(dir, "*.md")) // the folder need not exist
	for _, file := range files {
		names = append(names, strings.TrimSuffix(filepath.Base(file), ".md"))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
