package runtime

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// codex is OpenAI's Codex CLI.
type codex struct{ program }

func newCodex(settings Settings) Runtime {
	traits := Traits{Name: "codex", Tested: "0.177.3", Model: true, Hooks: true, Resumes: true, Reasons: true, SizesContext: true}
	return codex{program{traits, "codex", "@openai/codex", settings}}
}

func (c codex) Launch(spec Spec) (proc.Cmd, error) {
	permissions, err := codexPermissions(spec)
	if err != nil {
		return proc.Cmd{}, err
	}
	instructions, err := readInstructions(spec)
	if err != nil {
		return proc.Cmd{}, err
	}
	if spec.Resume != "" {
		// The conversation keeps its old instructions. And if it ended at a limit, Codex may
		// drop a prompt that is on its command line, but not one in the queue.
		session := Session{Conversation: spec.Resume, StateDir: spec.StateDir, Env: spec.Env}
		if err := c.Wake(context.Background(), session, spec.Prompt+"\n\n"+instructions); err != nil {
			return proc.Cmd{}, err
		}
		spec.Prompt = ""
	}
	flags := slices.Concat(
		flag("resume", spec.Resume),
		[]string{"--no-daemon"}, // the shared server outlives the pane, and lacks its variables
		[]string{"--cd", spec.Dir},
		codexUnattendedFlags(), c.keepModelFlags(spec),
		[]string{"-c", "check_for_update_on_startup=false"},
		[]string{"-c", "allow_login_shell=false"}, // a login shell may reset PATH, and lose overstory
		[]string{"-c", "developer_instructions=" + tomlString(instructions)},
		codexHookFlags(), codexToolFlags(spec), permissions, flag("--model", spec.Model),
		codexSetting("model_reasoning_effort", spec.Reasoning), codexSetting("model_context_window", tokens(spec.ContextSize, 1)),
	)
	return c.launch(spec, flags, flag("--", spec.Prompt)...)
}

// codexSetting returns the flag that sets key, or nothing if there is no value.
func codexSetting(key, value string) []string {
	if value == "" {
		return nil
	}
	return []string{"-c", key + "=" + value}
}

// codexUnattendedFlags turn off what needs a person, and the model calls that are
// not in the session's record.
func codexUnattendedFlags() (flags []string) {
	for _, setting := range []string{
		"features.multi_agent=false", "agents.enabled=false", // newer models heed only the second
		`features.code_mode.excluded_tool_namespaces=["mcp__codex_tui"]`, // these start other sessions
		"features.goals=false", // a goal starts turns by itself
		"features.image_generation=false",
		"tools.experimental_request_user_input.enabled=false",
		"tui.auto_recap=false",
	} {
		flags = append(flags, "-c", setting)
	}
	return flags
}

// keepModelFlags mark, for this session only, that the person has seen each offer
// of a newer model. Codex would otherwise open on that offer.
func (c codex) keepModelFlags(spec Spec) []string {
	var catalog struct {
		Models []struct {
			Slug    string
			Upgrade *struct{ Model string }
		}
	}
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	// Without the list it starts all the same, and may ask.
	cmd, _ := c.command(spec.Root, spec.Env, "debug", "models")
	out, _ := cmd.Output(ctx)
	_ = json.Unmarshal(out, &catalog)
	var offers []string
	for _, m := range catalog.Models {
		if m.Upgrade != nil {
			offers = append(offers, tomlString(m.Slug)+"="+tomlString(m.Upgrade.Model))
		}
	}
	return []string{"-c", "notice.model_migrations={" + strings.Join(offers, ",") + "}"}
}

// codexHookFlags are the same for every agent and wherever we are installed,
// since Codex trusts a hook by the hash of its command.
func codexHookFlags() []string {
	flags := []string{"--enable", "hooks"}
	hooks := hookSettings("codex", `"$`+exeVariable+`"`, true)
	for _, event := range slices.Sorted(maps.Keys(hooks)) {
		hook := hooks[event][0].Hooks[0]
		fields := fmt.Sprintf(`type="command",command=%s,timeout=%d`, tomlString(hook.Command), hook.Timeout)
		if event == PreToolUse.Name() {
			fields += `,onFailure="block"` // or a guard that times out lets the call run
		}
		flags = append(flags, "-c", fmt.Sprintf("hooks.%s=[{hooks=[{%s}]}]", event, fields))
	}
	return flags
}

func tomlString(text string) string {
	var quoted strings.Builder
	encoder := json.NewEncoder(&quoted)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	return strings.ReplaceAll(strings.TrimSpace(quoted.String()), "\x7f", `\u007f`)
}

// Wake puts line in the session's queue, which Codex looks at every few seconds.
func (c codex) Wake(ctx context.Context, session Session, line string) error {
	if session.Conversation == "" {
		return fault.New(fault.Unavailable, "the session has not started yet")
	}
	_, err := c.query(ctx, session.StateDir, session.Env, "queue", "--thread", session.Conversation, "--message", line)
	return err
}

func (codex) Usage(session Session, cursor string) ([]Call, string, error) {
	return readUsage([]string{session.Transcript}, cursor, codexCall)
}

func codexCall(line []byte, _ func() Call) Call {
	var entry struct {
		Type    string
		Payload struct {
			Model    string
			Response string `json:"response_id"`
			Usage    struct {
				Input      int64 `json:"input_tokens"` // the cached ones included
				Output     int64 `json:"output_tokens"`
				CacheRead  int64 `json:"cached_input_tokens"`
				CacheWrite int64 `json:"cache_write_input_tokens"`
			}
		}
	}
	if json.Unmarshal(line, &entry) != nil || entry.Type != "token_usage_record" {
		return Call{}
	}
	u := entry.Payload.Usage
	return Call{
		ID: entry.Payload.Response, Model: entry.Payload.Model,
		Input: u.Input - u.CacheRead - u.CacheWrite, Output: u.Output, CacheRead: u.CacheRead, CacheWrite: u.CacheWrite,
	}
}
