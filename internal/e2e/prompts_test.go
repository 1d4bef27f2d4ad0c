package e2e

import (
	"testing"

	"github.com/overstory-go/overstory/internal/testkit/mention"
	"github.com/overstory-go/overstory/templates"
)

func TestAgentsAreToldOnlyCommandsThatExist(t *testing.T) {
	texts := map[string]string{
		"a writer's overlay": templates.Overlay(templates.Assignment{TaskID: "t-1"}),
		"a reader's overlay": templates.Overlay(templates.Assignment{TaskID: "t-1", ReadOnly: true}),
	}
	for _, role := range templates.Roles() {
		definition, _ := templates.Role(role)
		texts[role] = templates.Prompt(definition, templates.Vars{Mulch: true})
	}
	total := 0
	for name, text := range texts {
		commands, problems := mention.Check(t.Context(), text)
		for _, problem := range problems {
			t.Errorf("%s: %v", name, problem)
		}
		total += commands
	}
	if total < 50 {
		t.Errorf("only %d commands were found", total)
	}
}

func TestAWrongMentionIsFound(t *testing.T) {
	commands, problems := mention.Check(t.Context(),
		"`overstory slung`, `overstory mail send --too b1`, `overstory diff`, `git diff`\n```sh\ntrue && overstory diff\n```\n")
	equal(t, commands, 4)
	equal(t, len(problems), 3)
}
