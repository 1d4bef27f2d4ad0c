package hook

import (
	"context"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/broker"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
)

// ForSandbox returns how a pane answers the hooks of its agent in the sandbox. The project
// stays open from one call to the next, for as long as the pane lives.
func ForSandbox(project app.Options) broker.HookFunc {
	project.Shared, project.Lenient = new(app.Shared), true
	return func(ctx context.Context, ev runtime.Event, reply runtime.Reply, respond func(runtime.Reply) error) error {
		return answerAgent(ctx, project, ev, reply, respond)
	}
}

// explainRefusal adds to reply why the sandbox has made a tool fail, if its call says so.
func explainRefusal(ev runtime.Event, input []byte, reply runtime.Reply) runtime.Reply {
	asked := sandbox.Explain(ev.Tool.Input) // as when it searches for those words
	if ended := ev.Kind == runtime.PostToolUseFailure || ev.Kind == runtime.PostToolUse && ev.Tool.Command != ""; ended && asked == "" {
		reply.Context = text.Paragraphs(reply.Context, sandbox.Explain(input))
	}
	return reply
}
