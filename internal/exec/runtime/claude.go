package runtime

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/layout"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// claude is Claude Code.
type claude struct{ program }

func newClaude(settings Settings) Runtime {
	traits := Traits{Name: "claude", Tested: "2.1.358", Model: true, Hooks: true, Halts: true, Resumes: true, ReadsOverlay: true}
	traits.Reasons, traits.SizesContext = true, true
	return claude{program{traits, "claude", "@anthropic-ai/claude-code", settings}}
}

func (c claude) Launch(spec Spec) (proc.Cmd, error) {
	settings := filepath.Join(spec.StateDir, "claude-settings.json")
	data, err := json.MarshalIndent(claudeSettings(spec), "", "  ")
	if err == nil {
		err = safefile.Write(settings, data, 0o600)
	}
	if err == nil {
		err = wakePipeIn(spec.StateDir).reset(spec.Yolo)
	}
	if err != nil {
		return proc.Cmd{}, err
	}
	// One hook allows or denies each call, and another answers where Claude Code would
	// ask all the same. In dontAsk mode it would deny those calls without asking the hook.
	mode := "default"
	if spec.Yolo {
		mode = "bypassPermissions"
	}
	if findTranscript(claudeProjects(spec.Env), "*/", spec.Resume) == "" {
		spec.Resume = "" // Claude Code would exit
	}
	flags := slices.Concat(
		[]string{"--settings", settings, "--permission-mode", mode},
		claudeToolFlags(spec),
		[]string{"--disallowedTools", strings.Join(claudeHiddenTools(), ",")},
		[]string{"--strict-mcp-config"},             // a server in .mcp.json would open a dialog
		[]string{"--system-prompt-snapshot", "off"}, // or a resumed session keeps its old instructions
		flag("--append-system-prompt-file", spec.Instructions),
		flag("--model", spec.Model),
		flag("--effort", strings.Replace(spec.Reasoning, "minimal", "low", 1)), // it has none lower
		flag("--autocompact", tokens(spec.ContextSize, claudeLeastContext)),
		flag("--resume", spec.Resume),
	)
	spec.Env = spec.Env.Without(claudeHookSwitches()...)
	return c.launch(spec, flags, flag("--", spec.Prompt)...)
}

// claudeLeastContext is the smallest context that Claude Code takes.
const claudeLeastContext = 100_000

// claudeHiddenTools are those that the guard would deny, or that serve only such
// tools. Each would otherwise be described to the model in every request.
func claudeHiddenTools() []string {
	return []string{
		"AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "ReportFindings",
		"Workflow", "RemoteTrigger", "TeamCreate", "ListAgents", "SendMessage",
		"ScheduleWakeup", "CronCreate", "CronDelete", "CronList", "EnterWorktree", "ExitWorktree", "PowerShell",
		"Agent(general-purpose)", "Agent(claude)", "Agent(fork)", "Agent(claude-code-guide)", "Agent(statusline-setup)",
	}
}

// claudeHiddenSkills are the bundled ones that need a hidden tool, or change settings.
func claudeHiddenSkills() object {
	skills := object{}
	for name := range strings.FieldsSeq("loop schedule workflow-authoring code-review simplify update-config keybindings-help fewer-permission-prompts plugin-authoring") {
		skills[name] = "off"
	}
	return skills
}

// claudeHookSwitches are the variables that turn hooks off, or wrap them.
func claudeHookSwitches() []string {
	return []string{"CLAUDE_CODE_SIMPLE", "CLAUDE_CODE_SAFE_MODE", "CLAUDE_CODE_SHELL_PREFIX"}
}

// claudeSettings outrank the worktree's, so they repeat whatever our hooks
// depend on.
func claudeSettings(spec Spec) object {
	env := map[string]string{"CLAUDE_CODE_DISABLE_TERMINAL_TITLE": "1"} // a model would write it
	for _, name := range claudeHookSwitches() {
		env[name] = ""
	}
	for _, entry := range spec.Env.Only("OVERSTORY_*") {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	hooks := hookSettings("claude", proc.Quote(spec.Exe), true)
	for _, kind := range []Kind{PreToolUse, PermissionRequest} {
		hooks[kind.Name()][0].Hooks[0].OnFailure = "block"
	}
	settings := object{
		"hooks":               hooks,
		"disableAllHooks":     false,
		"env":                 env,
		"claudeMdExcludes":    excludedInstructions(spec),
		"skillOverrides":      claudeHiddenSkills(),
		"crossSessionInbound": "accept", // a wake is such a message
		// Each is a model call, for a person who is not there.
		"promptSuggestionEnabled": false, "awaySummaryEnabled": false,
	}
	// The worktree links to these, and Claude Code follows a link only into a
	// folder that it has been told it works in. Each call still needs the hook's yes.
	settings["permissions"] = object{"additionalDirectories": []string{
		filepath.Join(spec.Root, layout.Folder, "specs"), filepath.Join(spec.Root, layout.Folder, "agents"),
	}}
	if spec.Yolo {
		settings["skipDangerousModePermissionPrompt"] = true // choosing yolo was the answer
		// A wake uses the waiter up, and a turn that is halted has no Stop.
		for _, kind := range []Kind{SessionStart, UserPromptSubmit, Stop} {
			hooks[kind.Name()] = append(hooks[kind.Name()], wakePipeIn(spec.StateDir).waitingHook())
		}
	}
	return settings
}

// excludedInstructions returns patterns for what Claude Code is not to load: the
// project's CLAUDE.md where a worktree inside the project has its own, and imports
// that it would ask about. Check has refused the project's, but a task can add one.
func excludedInstructions(spec Spec) []string {
	var files []string
	for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md"} {
		if _, err := os.Stat(filepath.Join(spec.Dir, name)); err == nil && spec.Dir != spec.Root {
			files = append(files, filepath.Join(spec.Root, name))
		}
	}
	if spec.OthersOverlay {
		files = append(files, filepath.Join(spec.Dir, layout.OverlayPath))
	}
	var state claudeState
	_ = readJSON(claudeStateFile(spec.Env), &state) // Check has read it
	if !state.decidedOnImports(spec.Root) {
		files = append(files, externalImports(spec.Dir, spec.Env.Get("HOME"))...)
	}
	patterns := []string{}
	glob := strings.NewReplacer("[", `\[`, "]", `\]`, "(", `\(`, ")", `\)`, "{", `\{`, "}", `\}`, "*", `\*`, "?", `\?`)
	for _, file := range files {
		patterns = append(patterns, glob.Replace(file))
	}
	return patterns
}

// Wake writes to the session's wakePipe if it has one, and else to its inbox.
func (claude) Wake(ctx context.Context, session Session, line string) error {
	if err := wakePipeIn(session.StateDir).send(line); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	line += " (" + rand.Text()[:6] + ")" // the inbox drops a repeat
	message, err := json.Marshal(object{"type": "user", "message": object{"role": "user", "content": line}})
	if err != nil {
		return err
	}
	return writeToSocket(ctx, session.Endpoint, string(message))
}

func (claude) Usage(session Session, cursor string) ([]Call, string, error) {
	paths := []string{session.Transcript}
	if folder, ok := strings.CutSuffix(session.Transcript, ".jsonl"); ok {
		_ = filepath.WalkDir(filepath.Join(folder, "subagents"), func(path string, _ fs.DirEntry, _ error) error {
			if strings.HasSuffix(path, ".jsonl") {
				paths = append(paths, path)
			}
			return nil // most sessions have no such folder
		})
	}
	return readUsage(paths, cursor, claudeCall)
}

func claudeCall(line []byte, earlier func() Call) Call {
	var entry struct {
		Type, Subtype, UUID string
		CompactMetadata     struct{ PreTokens, PostTokens int64 }
		Message             struct {
			ID, Model string
			Usage     struct {
				Input      int64 `json:"input_tokens"`
				Output     int64 `json:"output_tokens"`
				CacheRead  int64 `json:"cache_read_input_tokens"`
				CacheWrite int64 `json:"cache_creation_input_tokens"`
				Lifetimes  struct {
					Hour int64 `json:"ephemeral_1h_input_tokens"`
				} `json:"cache_creation"`
			}
		}
	}
	if json.Unmarshal(line, &entry) != nil {
		return Call{}
	}
	if entry.Subtype == "compact_boundary" {
		// The call that writes the summary is not recorded. It reads the whole context,
		// from the cache as far as the last call filled that, and writes what remains.
		last, size := earlier(), entry.CompactMetadata
		cached := min(last.CacheRead+last.CacheWrite, size.PreTokens)
		return Call{ID: entry.UUID, Model: last.Model, Input: size.PreTokens - cached, CacheRead: cached, Output: size.PostTokens}
	}
	if entry.Type != "assistant" {
		return Call{}
	}
	u := entry.Message.Usage
	return Call{entry.Message.ID, entry.Message.Model, u.Input, u.Output, u.CacheRead, u.CacheWrite, u.Lifetimes.Hour}
}
