package model

import (
	"encoding/json"
	"io"
	"strings"
)

func parseOpenAI(body []byte) (Conversation, error) {
	var request struct {
		Model, Instructions string
		Reasoning           struct{ Effort string }
		Tools               []named
		Text                struct{ Format any }
		Input               []struct {
			Type, Name, Arguments, Input string
			Tools                        []named
			Role                         Source
			Content, Output              content
		}
	}
	err := json.Unmarshal(body, &request)
	c := Conversation{Model: request.Model, Effort: request.Reasoning.Effort, System: request.Instructions, Tools: names(request.Tools)}
	for _, item := range request.Input {
		switch {
		case item.Type == "additional_tools":
			c.Tools = append(c.Tools, names(item.Tools)...)
		case strings.HasSuffix(item.Type, "_call"):
			c.add(Assistant, item.Name+" "+item.Arguments+item.Input)
		case strings.HasSuffix(item.Type, "_call_output"):
			c.add(Result, item.Output.String())
		case item.Role == Assistant:
			c.add(Assistant, item.Content.String())
		case item.Role == "developer" && len(c.Messages) == 0: // later ones come from hooks
			c.System += "\n" + item.Content.String()
		default:
			c.add(User, item.Content.String())
		}
	}
	if request.Text.Format != nil { // Codex wants a title, though it offers its tools
		c.Tools = nil
	}
	return c, err
}

func answerOpenAI(w io.Writer, a answer) Usage {
	item := object{"type": "message", "id": "msg_" + a.id, "role": "assistant", "content": []any{
		object{"type": "output_text", "text": a.text},
	}}
	if a.code != "" {
		item = object{"type": "custom_tool_call", "call_id": "call_" + a.id, "name": a.tool, "input": a.code}
	} else if a.tool != "" {
		item = object{"type": "function_call", "call_id": "call_" + a.id, "name": a.tool, "arguments": encode(a.input)}
	}
	if namespace, name, ok := strings.Cut(a.tool, "."); ok {
		item["namespace"], item["name"] = namespace, name
	}
	input := a.usage.Input + a.usage.CacheRead
	send(w, "response.created", object{"response": object{"id": "resp_" + a.id}})
	send(w, "response.output_item.done", object{"item": item})
	send(w, "response.completed", object{"response": object{"id": "resp_" + a.id, "usage": object{
		"input_tokens": input, "input_tokens_details": object{"cached_tokens": a.usage.CacheRead},
		"output_tokens": a.usage.Output, "total_tokens": input + a.usage.Output,
	}}})
	a.usage.CacheWrite = 0 // not reported above
	return a.usage
}
