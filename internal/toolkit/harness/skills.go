package harness

import (
	"embed"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

//go:embed skills/*.md
var skillFiles embed.FS

// Skills returns the text of each skill, by name.
func Skills() map[string]string {
	skills := map[string]string{}
	entries, _ := skillFiles.ReadDir("skills")
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), ".md")
		skills[name] = skill(name)
	}
	return skills
}

// FindSkill returns the text of a skill of the project at root, of the user, or ours.
func FindSkill(name, root string, env proc.Env) (string, error) {
	for _, base := range []string{root, env.Get("HOME")} {
		for _, folder := range []string{".claude", ".agents", ".codex", ".pi", ".pi/agent"} {
			path := filepath.Join(base, folder, "skills", filepath.Base(name), "SKILL.md")
			data, err := os.ReadFile(path)
			if err != nil {
				continue
			}
			text, err := safefile.Decode(data)
			if err != nil {
				return "", fmt.Errorf("%s: %w", path, err)
			}
			return text, nil
		}
	}
	if text := skill(name); text != "" {
		return text, nil
	}
	return "", fault.New(fault.NotFound, "there is no skill %q", name)
}

func skill(name string) string {
	text, _ := skillFiles.ReadFile("skills/" + name + ".md")
	return string(text)
}

// splitCommand splits off the skill that a prompt begins with, as /name,
// /skill:name or $name.
func splitCommand(prompt string) (name, rest string) {
	prompt = strings.TrimSpace(prompt)
	if !strings.HasPrefix(prompt, "/") && !strings.HasPrefix(prompt, "$") {
		return "", prompt
	}
	end := strings.IndexFunc(prompt+" ", unicode.IsSpace)
	return strings.TrimPrefix(prompt[1:end], "skill:"), prompt[end:]
}

// invokes reports whether the event is the person or the model taking up a skill.
func (t *turn) invokes(name string) bool {
	if t.ev.Kind == runtime.UserPromptSubmit {
		command, _ := splitCommand(t.ev.Prompt)
		return command == name
	}
	if t.ev.Tool.Name == "Skill" {
		var input struct{ Skill string }
		return json.Unmarshal(t.ev.Tool.Input, &input) == nil && input.Skill == name
	}
	isSkill := func(text string) bool { return strings.Contains(text, "skills/"+name+"/SKILL.md") }
	return isSkill(t.ev.Tool.Command) || slices.ContainsFunc(t.ev.Tool.Reads, isSkill)
}
