// Package config reads and edits .overstory/config.yaml.
//
// A Config that loaded is valid. A key that is unknown or a value that makes
// no sense is refused with its file and line, and is never written.
//
// The types below are the schema. To add a key, add a field and its row in
// docs/configuration.md. The tags of a field are:
//
//	key      its name in the file; "*" takes every name that no other field has
//	default  its value when no file sets it
//	min      the lowest number allowed; otherwise 0
//	oneof    the values allowed
//	split    what separates the items when a list is given as one string
package config

import (
	"errors"
	"io/fs"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/commitmsg"
	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Config is a project's settings.
type Config struct {
	Project     Project             `key:"project"`
	Agents      Agents              `key:"agents"`
	Run         Run                 `key:"run"`
	Worktrees   Worktrees           `key:"worktrees"`
	TaskTracker TaskTracker         `key:"taskTracker"`
	Mulch       Mulch               `key:"mulch"`
	Merge       Merge               `key:"merge"`
	Forge       Forge               `key:"forge"`
	Providers   map[string]Provider `key:"providers"`
	Models      map[string]string   `key:"models"` // by role
	Watchdog    Watchdog            `key:"watchdog"`
	Failover    Failover            `key:"failover"`
	Budget      Budget              `key:"budget"`
	Prices      map[string]Price    `key:"prices"` // by model
	Guards      Guards              `key:"guards"`
	Notify      Notify              `key:"notify"`
	Runtime     Runtime             `key:"runtime"`
	Cluster     Cluster             `key:"cluster"`
	Sandbox     Sandbox             `key:"sandbox"`
}

// Project says what the project is and how it is tested.
type Project struct {
	Name            string        `key:"name"`
	CanonicalBranch string        `key:"canonicalBranch" default:"main"`
	QualityGates    []QualityGate `key:"qualityGates"`
}

// QualityGate is a command that must pass before work lands.
type QualityGate struct {
	Name        string `key:"name"`
	Command     string `key:"command"`
	Description string `key:"description"`
}

// Agents limits what is spawned. For MaxSessionsPerRun and TimeLimit, 0 is no limit.
type Agents struct {
	MaxConcurrent     int           `key:"maxConcurrent" default:"25" min:"1"`
	MaxDepth          int           `key:"maxDepth" default:"2"`
	MaxSessionsPerRun int           `key:"maxSessionsPerRun"`
	BaseDir           string        `key:"baseDir" default:".overstory/agent-defs"`
	TimeLimit         time.Duration `key:"timeLimit"`
	Yolo              bool          `key:"yolo"`
	ScopeRequests     string        `key:"scopeRequests" default:"auto" oneof:"auto ask"`
}

// Run holds the defaults of overstory run.
type Run struct {
	Parallel    int  `key:"parallel" default:"4" min:"1"`
	CommitTicks bool `key:"commitTicks"`
}

// Worktrees says where worktrees go and what makes a new one able to build.
type Worktrees struct {
	BaseDir string   `key:"baseDir" default:".overstory/worktrees"`
	Copy    []string `key:"copy" split:","`
	Setup   string   `key:"setup"`
}

// TaskTracker chooses where tasks are kept.
type TaskTracker struct {
	Backend string `key:"backend" default:"auto" oneof:"auto board beads seeds"`
	Enabled bool   `key:"enabled" default:"true"`
}

// Mulch says what expertise agents are primed with.
type Mulch struct {
	Enabled bool     `key:"enabled" default:"true"`
	Domains []string `key:"domains" split:","`
}

// Merge sets up the queue and its tiers.
type Merge struct {
	Via                string             `key:"via" default:"local" oneof:"local push pr prs"`
	Auto               bool               `key:"auto"`
	SharedFiles        scope.Scope        `key:"sharedFiles"`
	Caches             scope.Scope        `key:"caches"`
	Strategy           string             `key:"strategy" default:"merge" oneof:"merge squash"`
	Message            commitmsg.Template `key:"message"`
	AutoResolveEnabled bool               `key:"autoResolveEnabled" default:"true"`
	AIResolveEnabled   bool               `key:"aiResolveEnabled" default:"true"`
	ReimagineEnabled   bool               `key:"reimagineEnabled"`
	Regenerate         map[string]string  `key:"regenerate"` // commands by glob
	GateTimeout        time.Duration      `key:"gateTimeout" default:"10m" min:"1"`
	ParallelGates      int                `key:"parallelGates"` // see Config.ParallelGates
	Retries            int                `key:"retries" default:"1"`
	ResolveTimeout     time.Duration      `key:"resolveTimeout" default:"10m" min:"1"`
	ReimagineTimeout   time.Duration      `key:"reimagineTimeout" default:"30m" min:"1"`
	TestFiles          scope.Scope        `key:"testFiles"`
	WeakenedTests      string             `key:"weakenedTests" default:"review" oneof:"review hold warn"`
	ReviewTimeout      time.Duration      `key:"reviewTimeout" default:"10m" min:"1"`
}

// Forge says where pull requests and issues are, and whose word counts there.
type Forge struct {
	Type         string        `key:"type" default:"auto" oneof:"auto github gitea forgejo"`
	URL          string        `key:"url"`
	Merge        string        `key:"merge" default:"wait" oneof:"wait auto"`
	Bots         []string      `key:"bots" split:","`
	Poll         time.Duration `key:"poll" default:"30s" min:"1"`
	PrivateRepos []string      `key:"privateRepos" split:","`
}

// Provider is where the models named PROVIDER/MODEL are served.
type Provider struct {
	Type         string `key:"type" oneof:"native gateway"`
	BaseURL      string `key:"baseUrl"`
	AuthTokenEnv string `key:"authTokenEnv"`
}

// Watchdog says when a silent agent is nudged.
type Watchdog struct {
	Silence time.Duration `key:"silence" default:"15m" min:"1"`
	Backoff time.Duration `key:"backoff" default:"1m" min:"1"`
}

// Failover says which runtimes take over from one whose provider is down, and when.
type Failover struct {
	Runtimes []string      `key:"runtimes" split:","`
	After    time.Duration `key:"after" default:"30m"`
}

// Budget limits spending, in US dollars. 0 is no limit.
type Budget struct {
	MaxUSD      float64 `key:"maxUsd"`
	AgentMaxUSD float64 `key:"agentMaxUsd"`
}

// Price is what a model costs, in US dollars per million tokens.
type Price struct {
	Input      float64 `key:"input"`
	Output     float64 `key:"output"`
	CacheRead  float64 `key:"cacheRead"`
	CacheWrite float64 `key:"cacheWrite"`
}

// Guards holds the project's own rules for tool calls.
type Guards struct {
	Deny []DenyRule `key:"deny"`
}

// DenyRule refuses a command or a path, to some roles or to all.
type DenyRule struct {
	Command string   `key:"command"`
	Path    string   `key:"path"`
	Roles   []string `key:"roles" split:","`
	Reason  string   `key:"reason"`
}

// Notify says how to reach the owner.
type Notify struct {
	Command string `key:"command"`
}

// Runtime chooses the agent CLIs and says how to start them.
type Runtime struct {
	Default      string                  `key:"default" default:"claude"`
	Capabilities map[string]string       `key:"capabilities"` // runtimes by role
	Named        map[string]NamedRuntime `key:"*"`
}

// NamedRuntime adjusts a built-in runtime or, with Command, defines a new one.
type NamedRuntime struct {
	Path    string   `key:"path"`
	Args    []string `key:"args" split:" "`
	Command []string `key:"command" split:" "`
	Ready   string   `key:"ready"`
}

// Cluster sets up the hub, and the jobs of agents that run on Nomad.
type Cluster struct {
	Listen    string `key:"listen" default:"127.0.0.1"`
	Advertise string `key:"advertise"`
	MaxAgents int    `key:"maxAgents" default:"100" min:"1"`

	CPU         int           `key:"cpu" default:"1000" min:"1"`     // MHz
	Memory      int           `key:"memory" default:"2048" min:"10"` // MB
	Datacenters []string      `key:"datacenters" split:","`
	NodePool    string        `key:"nodePool"`
	Constraints []string      `key:"constraints"`
	LostAfter   time.Duration `key:"lostAfter" default:"2m" min:"1"`

	Program string            `key:"program" default:"overstory"`
	User    string            `key:"user"`
	Dir     string            `key:"dir"`
	Env     map[string]string `key:"env"`
	Trust   bool              `key:"trust"`
}

// Slots returns how many agents may be at work on the cluster, or else on this
// machine, and the key that says so.
func (c Config) Slots(remote bool) (limit int, key string) {
	if remote {
		return c.Cluster.MaxAgents, "cluster.maxAgents"
	}
	return c.Agents.MaxConcurrent, "agents.maxConcurrent"
}

// CommandWait returns how long an agent is left to wait for a command that it has put
// in the background: no less than the project's tests may take.
func (c Config) CommandWait() time.Duration { return max(c.Watchdog.Silence, c.Merge.GateTimeout) }

// ParallelGates returns how many gates may run at once. Unless the project says otherwise
// that is one, since its tests may share a port or a database. Where each gate has ports of
// its own, it is one for each core.
func (c Config) ParallelGates(privatePorts bool) int {
	if c.Merge.ParallelGates == 0 && privatePorts {
		return runtime.GOMAXPROCS(0)
	}
	return max(c.Merge.ParallelGates, 1)
}

// Lanes returns how many tasks all runs together may have in progress.
func (c Config) Lanes() int { return c.Agents.MaxConcurrent + c.Cluster.MaxAgents }

// Gate returns the commands that must pass before work lands. There are none
// unless the project names them.
func (c Config) Gate() []string {
	var commands []string
	for _, gate := range c.Project.QualityGates {
		commands = append(commands, gate.Command)
	}
	return commands
}

// sharedFiles are the package manifests and lock files, which any task that
// adds a dependency has to touch.
const sharedFiles = `go.mod go.sum go.work go.work.sum
	package.json package-lock.json npm-shrinkwrap.json pnpm-lock.yaml yarn.lock bun.lock bun.lockb
	Cargo.toml Cargo.lock
	pyproject.toml requirements*.txt uv.lock poetry.lock Pipfile Pipfile.lock
	Gemfile Gemfile.lock composer.json composer.lock`

// testFiles are where Go, JavaScript, Python, Rust and Ruby keep tests and their data.
const testFiles = `test tests testdata *.golden *_test.go
	*.{test,spec}.{js,cjs,mjs,jsx,ts,cts,mts,tsx} test.{js,cjs,mjs,ts} __{tests,mocks,fixtures,snapshots}__ *.snap
	test_*.py *_test.py test{,s}.py
	test{,s}.rs *_test{,s}.rs
	spec *_{spec,test}.rb`

// caches are what a gate may find of an earlier one's. Their tools check each entry
// against its sources, and none stands for an output that is no longer made, as a
// .tsbuildinfo or a whole target folder would.
const caches = `node_modules/.vite node_modules/.cache/babel-loader .ruff_cache
	target/{debug,release}/{.fingerprint,build,deps,incremental}`

// Default returns the settings of a project that has set nothing.
func Default() Config {
	var c Config
	setDefaults(reflect.ValueOf(&c).Elem())
	for name := range strings.FieldsSeq(sharedFiles) {
		c.Merge.SharedFiles = append(c.Merge.SharedFiles, "**/"+name)
	}
	for name := range strings.FieldsSeq(caches) {
		c.Merge.Caches = append(c.Merge.Caches, "**/"+name)
	}
	for name := range strings.FieldsSeq(testFiles) {
		c.Merge.TestFiles = append(c.Merge.TestFiles, "**/"+name)
	}
	return c
}

// maxSize is far above any real file, and keeps a wrong one from stalling hooks.
const maxSize = 1 << 20

// Load returns the defaults, overridden by the file at path and then by
// config.local.yaml beside it. Either file may be missing.
func Load(path string) (Config, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return Config{}, err
	}
	return load(path, filepath.Base(filepath.Dir(filepath.Dir(abs))))
}

func load(path, projectName string) (Config, error) {
	c := Default()
	c.Project.Name = projectName
	for _, file := range slices.Compact([]string{path, LocalPath(path)}) {
		text, err := safefile.ReadText(file, maxSize)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = c.apply(file, text)
		}
		if err != nil {
			return Config{}, err
		}
	}
	return c, nil
}

// LocalPath returns the untracked file whose settings override those at path.
func LocalPath(path string) string {
	return filepath.Join(filepath.Dir(path), "config.local.yaml")
}

// incomplete is a section whose keys only make sense together.
type incomplete interface {
	// missing names what the section lacks, or is "".
	missing() string
}

func (g QualityGate) missing() string {
	if strings.TrimSpace(g.Command) == "" {
		return "a command"
	}
	return ""
}

func (r DenyRule) missing() string {
	if r.Command == "" && r.Path == "" {
		return "a command or a path"
	}
	return ""
}
