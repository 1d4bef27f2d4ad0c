package model

import (
	"encoding/json"
	"io"
	"strings"
)

// content is a message's body, which Anthropic and OpenAI both send as a string
// or as a list of blocks.
type content []block

type block struct {
	Type, Text, Name string
	Input            json.RawMessage
	Content          content
}

func (c *content) UnmarshalJSON(data []byte) error {
	var text string
	if json.Unmarshal(data, &text) == nil {
		*c = content{{Text: text}}
		return nil
	}
	return json.Unmarshal(data, (*[]block)(c))
}

func (c content) String() string {
	texts := make([]string, len(c))
	for i, b := range c {
		texts[i] = b.Text
	}
	return strings.Join(texts, "\n")
}

// named is a tool, or one of OpenAI's namespaces of tools.
type named struct {
	Name  string
	Tools []named
}

// names lists tools. One in a namespace other than the usual is NAMESPACE.NAME.
func names(tools []named) (list []string) {
	for _, tool := range tools {
		if tool.Tools == nil {
			list = append(list, tool.Name)
		}
		for _, name := range names(tool.Tools) {
			list = append(list, strings.TrimPrefix(tool.Name+"."+name, "functions."))
		}
	}
	return list
}

func parseAnthropic(body []byte) (Conversation, error) {
	var request struct {
		Model    string
		Output   struct{ Effort string } `json:"output_config"`
		System   content
		Tools    []named
		Messages []struct {
			Role    Source
			Content content
		}
	}
	err := json.Unmarshal(body, &request)
	c := Conversation{Model: request.Model, Effort: request.Output.Effort, System: request.System.String(), Tools: names(request.Tools)}
	for _, message := range request.Messages {
		for _, b := range message.Content {
			switch {
			case b.Type == "tool_use":
				c.add(Assistant, b.Name+" "+string(b.Input))
			case b.Type == "tool_result":
				c.add(Result, b.Content.String())
			case message.Role == Assistant:
				c.add(Assistant, b.Text)
			default:
				c.add(User, b.Text)
			}
		}
	}
	return c, err
}

func answerAnthropic(w io.Writer, a answer) Usage {
	opening, delta, stop := object{"type": "text", "text": ""}, object{"type": "text_delta", "text": a.text}, "end_turn"
	if a.tool != "" {
		opening = object{"type": "tool_use", "id": "toolu_" + a.id, "name": a.tool, "input": object{}}
		delta, stop = object{"type": "input_json_delta", "partial_json": encode(a.input)}, "tool_use"
	} else if a.declined {
		stop = "refusal"
	}
	usage := object{
		"input_tokens": a.usage.Input, "output_tokens": a.usage.Output,
		"cache_read_input_tokens": a.usage.CacheRead, "cache_creation_input_tokens": a.usage.CacheWrite,
	}
	send(w, "message_start", object{"message": object{
		"id": "msg_" + a.id, "type": "message", "role": "assistant", "model": a.model, "content": []any{}, "usage": usage,
	}})
	send(w, "content_block_start", object{"index": 0, "content_block": opening})
	send(w, "content_block_delta", object{"index": 0, "delta": delta})
	send(w, "content_block_stop", object{"index": 0})
	ending := object{"stop_reason": stop}
	if a.declined && a.category != "" {
		ending["stop_details"] = object{"type": "refusal", "category": a.category}
	}
	send(w, "message_delta", object{"delta": ending, "usage": usage})
	send(w, "message_stop", object{})
	return a.usage
}
