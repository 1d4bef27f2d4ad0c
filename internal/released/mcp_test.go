package released

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/overstory-go/overstory/internal/testkit"
)

// toolCalls are the names of tools, each with its arguments. A ! marks a refusal.
const toolCalls = `
	mail_list {"from": "ann"}
	mail_check {"agent": "bob"}
	mail_send {"to": "ann", "subject": "Hello", "body": "There", "payload": {"size": 2}}
	mail_reply {"id": "$QUESTION", "body": "As I said."}
	status {}
	merge {"dry_run": true}
	merge {"branches": ["overstory/ann/t-7"]}
	board_list {"ready": true}
	! board_get {"id": "t-99"}
	board_get {"id": "t-11"}
	board_close {"id": "t-11", "reason": "By hand"}
	board_create {"title": "Wait", "files": ["v"]}
	sling {"task": "t-12", "name": "eve", "run": "sleep 600"}
	state_read {"mode": "ralph", "session_id": "s3"}
	state_write {"mode": "team", "active": true, "iteration": 1}
	state_list_active {}
	state_get_status {"mode": "team"}
	state_clear {"mode": "team"}
	task {"prompt": "Look around", "subagent_type": "explore", "name": "look", "run_in_background": true}
	task_output {"name": "look", "mode": "status", "block": false}
	task_send {"to": "look", "message": "Look closer"}
	task_cancel {"name": "look"}
	team_create {"inline_spec": {"name": "pair", "members": [{"name": "one", "category": "quick", "prompt": "Look"}]}}
	task_create {"team_run_id": "t-14", "subject": "Count", "description": "The letters"}
	task_list {"team_run_id": "t-14"}
	task_update {"team_run_id": "t-14", "task_id": "t-16", "status": "deleted"}
	task_get {"team_run_id": "t-14", "task_id": "t-16"}
	team_delete {"team_run_id": "t-14", "force": true}`

func TestTheToolsOfTheMCPServer(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "mcp")
	a.Write(".overstory/config.local.yaml", `runtime: {default: idle, idle: {command: [sh, -c, "sleep 600", "{prompt}"]}}`)
	question := a.findQuestion()
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
	session, err := client.Connect(t.Context(), &mcp.CommandTransport{Command: a.command(t.Context(), "exec overstory mcp")}, nil)
	testkit.Must(t, err)
	defer func() { testkit.Must(t, session.Close()) }()

	a.check("tools/list", marshal(t, listTools(t, session)))
	for _, line := range lines(toolCalls) {
		call, refused := strings.CutPrefix(line, "! ")
		name, arguments, _ := strings.Cut(strings.ReplaceAll(call, "$QUESTION", question), " ")
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: json.RawMessage(arguments)})
		testkit.Must(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError != refused {
			t.Errorf("%s: isError is %v: %s", line, result.IsError, text)
		}
		a.check(call, text)
	}
}

// listTools returns what each tool takes, by its name.
func listTools(t *testing.T, session *mcp.ClientSession) map[string]any {
	tools := map[string]any{}
	for tool, err := range session.Tools(t.Context(), nil) {
		testkit.Must(t, err)
		tools[tool.Name] = map[string]any{"readOnly": tool.Annotations.ReadOnlyHint, "input": bareSchema(tool.InputSchema)}
	}
	return tools
}

// bareSchema removes a schema's descriptions. It also spells out where nothing is
// required, so that a first required argument does not pass for an addition.
func bareSchema(value any) any {
	schema, ok := value.(map[string]any)
	if !ok {
		return value
	}
	delete(schema, "description")
	bareSchema(schema["items"])
	properties, _ := schema["properties"].(map[string]any)
	for _, property := range properties {
		bareSchema(property)
	}
	if schema["type"] == "object" && schema["required"] == nil {
		schema["required"] = []string{}
	}
	return schema
}
