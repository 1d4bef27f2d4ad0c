package session

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/mail"
)

// This file passes on what an agent asks of a terminal that nobody watches.

// inLastWords is the Reason in the payload of a question that was an agent's last words.
const inLastWords = "last words"

// canBeAnswered reports whether an agent will be there for an answer. One with an errand
// ends with its turn.
func canBeAnswered(a agents.Agent) bool {
	return (!a.Done || a.Persistent) && !a.Resolves() && a.Role != agents.Planner
}

// endsAsking reports whether an agent's last words are a question that only we can pass
// on. A delegate's are its answer, and one that has mail is about to go on.
func (s *Service) endsAsking(ctx context.Context, name, words string) (bool, error) {
	if questionIn(words) == "" {
		return false, nil
	}
	a, err := s.Agents.Get(ctx, name)
	if err != nil || !canBeAnswered(a) || a.Role == agents.Subagent {
		return false, err
	}
	if unread, err := s.Messaging.HasUnread(ctx, name); unread || err != nil {
		return false, err
	}
	held, err := s.Lifecycle.Board.HeldBy(ctx, name)
	if err != nil || len(held) > 0 && held[0].Pending != "" {
		return false, err
	}
	open, err := s.Mail.Unanswered(ctx)
	return !slices.ContainsFunc(open, func(m mail.Message) bool { return m.From == name }), err
}

// questionIn returns the last line that asks something among the last few of a message,
// or "". It may be followed by the choices. Code asks nothing.
func questionIn(message string) string {
	const lastLines = 10
	if !strings.ContainsAny(message, "?？؟") && !slices.ContainsFunc([]string{"let me know", "please"}, func(words string) bool {
		return strings.Contains(strings.ToLower(strings.ReplaceAll(message, "`", "")), words)
	}) {
		return "" // which spares most hooks the patterns
	}
	code := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	asks := regexp.MustCompile(`(?i)[\pL\pN)"'*_]\s?\?[)"'*_]*(\s|$)|[？؟]|\blet me know (which|what|how|whether)\b|\bplease (confirm|advise|clarify|choose|decide|tell me)\b`)
	message = code.ReplaceAllStringFunc(message, func(code string) string { return strings.ReplaceAll(code, "?", "\x00") })
	lines := slices.DeleteFunc(strings.Split(message, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	for _, line := range slices.Backward(lines[max(0, len(lines)-lastLines):]) {
		if asks.MatchString(strings.ReplaceAll(line, "`", "")) {
			return strings.ReplaceAll(line, "\x00", "?")
		}
	}
	return ""
}

// ask mails an agent's question to its superior, and returns who that is. In the owner's
// own run it is the owner.
func (s *Service) ask(ctx context.Context, a agents.Agent, question, reason string) (to string, err error) {
	to = mail.Owner
	if a.Parent != "" || a.Run == "" && a.Role != agents.Coordinator {
		if to, err = s.Lifecycle.Superior(ctx, a); err != nil {
			return "", err
		}
	}
	return to, s.Lifecycle.Outbox.Post(ctx, mail.Draft{
		From: a.Name, To: to, Type: mail.Question, Subject: text.Summary(cmp.Or(questionIn(question), question)), Body: question,
		Payload: mail.Payload{TaskID: a.Task, Reason: reason}.JSON(),
	})
}

// passOnQuestionOfTool takes the place of a tool that would open a dialog.
func (s *Service) passOnQuestionOfTool(ctx context.Context, a agents.Agent, tool runtime.Tool) (runtime.Reply, error) {
	to, err := s.ask(ctx, a, text.Clip(tool.Question), tool.Name)
	reason := fmt.Sprintf("Nobody is at this terminal, so your question has gone to %s by mail. End your turn, and the answer will wake you.", to)
	return runtime.Reply{Decision: runtime.Deny, Reason: reason}, err
}

// withdrawQuestion takes back the question of an agent that goes on, perhaps because it
// was answered in its terminal. If it still stands, the agent asks again.
func (s *Service) withdrawQuestion(ctx context.Context, a agents.Agent) error {
	open, err := s.Mail.Unanswered(ctx)
	if err != nil {
		return err
	}
	for _, m := range open {
		if payload, _ := mail.ParsePayload(m.Payload); m.From == a.Name && payload.Reason == inLastWords {
			if err := s.Mail.MarkAnswered(ctx, m.ID); err != nil {
				return err
			}
		}
	}
	return nil
}
