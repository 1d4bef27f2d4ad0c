package model

import (
	"encoding/json"
	"fmt"
	"io"
)

type geminiContent struct {
	Role  string
	Parts []struct {
		Text         string
		FunctionCall *struct {
			Name string
			Args json.RawMessage
		}
		FunctionResponse *struct {
			Response struct{ Output, Error string }
		}
	}
}

func parseGemini(body []byte) (c Conversation, err error) {
	var request struct {
		SystemInstruction geminiContent
		Contents          []geminiContent
		Tools             []struct{ FunctionDeclarations []named }
	}
	err = json.Unmarshal(body, &request)
	for _, part := range request.SystemInstruction.Parts {
		c.System += part.Text
	}
	for _, group := range request.Tools {
		c.Tools = append(c.Tools, names(group.FunctionDeclarations)...)
	}
	for _, message := range request.Contents {
		for _, part := range message.Parts {
			switch call, result := part.FunctionCall, part.FunctionResponse; {
			case call != nil:
				c.add(Assistant, call.Name+" "+string(call.Args))
			case result != nil:
				c.add(Result, result.Response.Output+result.Response.Error)
			case message.Role == "model":
				c.add(Assistant, part.Text)
			default:
				c.add(User, part.Text)
			}
		}
	}
	return c, err
}

func answerGemini(w io.Writer, a answer) Usage {
	part := object{"text": a.text}
	if a.tool != "" {
		part = object{"functionCall": object{"name": a.tool, "args": a.input}}
	}
	fmt.Fprintf(w, "data: %s\n\n", encode(object{
		"candidates": []any{object{"content": object{"role": "model", "parts": []any{part}}, "finishReason": "STOP"}},
		"usageMetadata": object{
			"promptTokenCount": a.usage.Input + a.usage.CacheRead, "cachedContentTokenCount": a.usage.CacheRead,
			"candidatesTokenCount": a.usage.Output,
		},
	}))
	a.usage.CacheWrite = 0 // not reported above
	return a.usage
}
