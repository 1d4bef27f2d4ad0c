package runtime

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// pi is Pi, or its fork Senpi. It has no permissions of its own, and an
// extension stands in for hooks.
type pi struct{ program }

func newPi(settings Settings) Runtime {
	traits := Traits{Name: "pi", Tested: "1.11.0", Model: true, Hooks: true, Halts: true, Resumes: true, Reasons: true}
	return pi{program{traits, "pi", "@earendil-works/pi-coding-agent", settings}}
}

func newSenpi(settings Settings) Runtime {
	traits := Traits{Name: "senpi", Model: true, Hooks: true, Halts: true, Resumes: true, Reasons: true}
	return pi{program{traits, "senpi", "", settings}}
}

//go:embed pi/extension.ts
var extensionSource string

//go:embed pi/tools.ts
var toolsSource string

//go:embed pi/tasks.ts
var tasksSource string

//go:embed pi/render.ts
var renderSource string

// Extension returns the TypeScript through which a person's own session of "pi"
// or "senpi" calls exe. If exe fails, the session carries on.
func Extension(name, exe string) []byte { return extension(name, exe, false, true) }

func extension(name, exe string, agent, tools bool) []byte {
	source := strings.Join([]string{extensionSource, toolsSource, tasksSource, renderSource}, "\n")
	settings, _ := json.Marshal(map[string]any{"exe": exe, "runtime": name, "agent": agent, "tools": tools}) // plain values cannot fail
	return fmt.Appendf(nil, "%s\nfunction settings(): Settings {\n  return %s;\n}\n", source, settings)
}

func (p pi) Check(ctx context.Context, root string, env proc.Env) error {
	out, err := p.query(ctx, root, env, "--list-models")
	if bytes.Contains(out, []byte("No models available")) {
		return fault.New(fault.Unavailable, "%s is not logged in", p.traits.Name).Hint("run %s, and type /login", p.traits.Name)
	}
	if err != nil {
		return err
	}
	return p.checkTrust(ctx, root, env)
}

func (p pi) Launch(spec Spec) (proc.Cmd, error) {
	path := filepath.Join(spec.StateDir, "overstory.ts")
	if err := safefile.Write(path, extension(p.traits.Name, spec.Exe, true, spec.Tools), 0o600); err != nil {
		return proc.Cmd{}, err
	}
	sessions := filepath.Join(spec.StateDir, "sessions")
	flags := slices.Concat(
		[]string{"--extension", path, "--session-dir", sessions},
		p.trustFlags(spec),
		flag("--append-system-prompt", spec.Instructions),
		flag("--model", spec.Model),
		flag("--thinking", spec.Reasoning),
		flag("--session", findTranscript(sessions, "*_", spec.Resume)),
	)
	if spec.Prompt == "" {
		return p.launch(spec, flags)
	}
	return p.launch(spec, flags, spec.Prompt)
}

func (pi) Wake(ctx context.Context, session Session, line string) error {
	return writeToSocket(ctx, session.Endpoint, line)
}

func (pi) Usage(session Session, cursor string) ([]Call, string, error) {
	return readUsage([]string{session.Transcript}, cursor, piCall)
}

// piCall reads an answer, or what Pi records of its other calls: a compaction,
// the warming of a cache, a tool's own use of a model.
func piCall(line []byte, earlier func() Call) Call {
	type record struct {
		Model string
		Usage *struct{ Input, Output, CacheRead, CacheWrite, CacheWrite1h int64 }
	}
	var entry struct {
		ID, Timestamp string
		record
		Message record
	}
	err := json.Unmarshal(line, &entry)
	u := cmp.Or(entry.Usage, entry.Message.Usage)
	if err != nil || u == nil {
		return Call{}
	}
	model := cmp.Or(entry.Model, entry.Message.Model)
	if model == "" {
		model = earlier().Model
	}
	id := entry.Timestamp + "/" + entry.ID // the id alone is short, and unique only in its file
	return Call{id, model, u.Input, u.Output, u.CacheRead, u.CacheWrite, u.CacheWrite1h}
}
