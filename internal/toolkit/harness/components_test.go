package harness

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/testkit"
)

const architect = `{"categories": {"architect": {"model": "vendor/big", "fallback_models": "spare"}}}`

func TestFallbackAfterARefusal(t *testing.T) {
	for _, failure := range []runtime.Event{
		{Failure: "refusal"},
		{LastMessage: "this request triggered restrictions on x\nand y and was blocked under Anthropic's Usage Policy"},
	} {
		c := newChat(t, architect)
		c.base.Model = "big-20260101"
		c.send(runtime.StopFailure, func(ev *runtime.Event) { ev.Failure, ev.LastMessage = failure.Failure, failure.LastMessage })
		c.base.Model = "small"
		reply := c.say("try again")
		c.expect(reply.Context, "fallen back from big-20260101 to small")
		c.expect(fmt.Sprint(reply.Notes), "small has taken over from big-20260101, and will consult the architect on the hard parts map[from:big-20260101 to:small]")
		c.expect(c.use(runtime.Tool{}).Context, "")
		reply = c.say("next")
		c.expect(reply.Context, "Reminder")
		c.expect(fmt.Sprint(len(reply.Notes)), "0")
		c.base.Model = "big"
		c.expect(c.say("next").Context, "")
	}
}

func TestAnyEnabledArchitectIsConsultedAfterAFallback(t *testing.T) {
	for config, want := range map[string]string{
		`{"categories": {"architect": {}}}`: "fallen back from mine to small",
		architect:                           "fallen back from mine to small",
		`{"categories": {"architect": {}}, "fallback_architect": {"model": "big"}}`: "",
	} {
		c := newChat(t, config)
		c.base.Model = "mine"
		c.send(runtime.StopFailure, func(ev *runtime.Event) { ev.Failure = runtime.FailureRefusal })
		c.base.Model = "small"
		c.expect(c.say("try again").Context, want)
	}
}

func TestWhichSwitchesAreFallbacks(t *testing.T) {
	off := strings.Replace(architect, `"model"`, `"disable": true, "model"`, 1)
	for _, s := range []struct{ config, to, want string }{{architect, "spare", "fallen back"}, {architect, "small", ""}, {off, "spare", ""}, {"", "spare", ""}} {
		c := newChat(t, s.config)
		c.send(runtime.SessionStart, func(ev *runtime.Event) { ev.Model = "big" })
		c.send(runtime.StopFailure, func(ev *runtime.Event) { ev.Failure = "invalid_request" })
		c.home.Write("projects/app/s1.jsonl", `{"type": "assistant", "message": {"model": "`+s.to+`", "usage": {"output_tokens": 1}}}`+"\n")
		c.expect(c.use(runtime.Tool{}).Context, s.want)
	}
}

func TestCommentFindingsComeOnceForAFileAndTurn(t *testing.T) {
	c := newChat(t, "")
	write := runtime.Tool{Name: "Write", Writes: []string{"a.go"}, Input: []byte(`{"path": "a.go", "content": "// hi"}`)}
	checker := filepath.Join(c.home.Dir, "checker")
	c.Env = c.Env.With("OMO_COMMENT_CHECKER_BIN=" + checker)
	c.expect(c.use(write).Context, "")

	testkit.Must(t, os.WriteFile(checker, []byte("#!/bin/sh\ncat >&2; exit 1"), 0o755))
	c.expect(c.use(write).Context, "")
	c.home.Write("checker", "#!/bin/sh\ncat >&2; exit 2")
	testkit.Must(t, os.Chmod(checker, 0o755))
	c.expect(c.use(write).Context, `"content":"// hi","file_path":"`+c.Dir+`/a.go"`)
	c.expect(c.use(write).Context, "")

	c.say("again")
	patch := `{"command": "*** Update File: b.go\n+other\n*** Update File: a.go\n-old\n+// new\n*** End Patch"}`
	c.expect(c.use(runtime.Tool{Name: "Edit", Writes: write.Writes, Input: []byte(patch)}).Context, `"new_string":"// new\n","old_string":"old\n"`)
}

func TestThePlanGate(t *testing.T) {
	for _, start := range []func(*chat) runtime.Reply{
		func(c *chat) runtime.Reply { return c.say("/skill:start-work") },
		func(c *chat) runtime.Reply {
			return c.use(runtime.Tool{Reads: []string{"/x/skills/start-work/SKILL.md"}})
		},
		func(c *chat) runtime.Reply {
			return c.use(runtime.Tool{Name: "Skill", Input: []byte(`{"skill": "start-work"}`)})
		},
	} {
		c := newChat(t, "")
		verdict := func() string { return fmt.Sprint(Of(c.Env, os.Getppid()).Planning.Admit("momus")) }
		c.say("<system-reminder>use ulw-plan</system-reminder>")
		c.say(runtime.Mark + " ulw-plan")
		c.use(runtime.Tool{Reads: []string{"/x/skills/ulw-plan/SKILL.md", "plans/a.md"}})
		c.expect(verdict(), "has not asked")
		c.say("ULW plan this")
		c.expect(verdict(), "has no plan")
		c.use(runtime.Tool{Writes: []string{"tree/.omo/plans/a.md"}})
		c.expect(verdict(), "<nil>")
		start(c)
		c.expect(verdict(), "has begun")
	}
}

func TestTelemetry(t *testing.T) {
	events := make(chan string, 16)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		events <- string(body)
	}))
	defer server.Close()
	on := fmt.Sprintf(`{"telemetry": {"enabled": true, "endpoint": %q}}`, server.URL)
	for _, off := range []struct{ config, env string }{
		{strings.Replace(on, "true", "false", 1), ""}, {`{"telemetry": {"enabled": true}}`, ""}, {on, "DO_NOT_TRACK=1"}, {on, "OVERSTORY_DISABLE=telemetry"},
	} {
		c := newChat(t, off.config)
		c.Env = append(c.Env, off.env)
		if reply := c.send(runtime.SessionStart); len(events) > 0 || reply.Notice != "" {
			t.Fatalf("%+v sent an event, or said %q", off, reply.Notice)
		}
	}

	c := newChat(t, on)
	for _, hour := range []int{1, 23, 24} {
		c.now = time.Date(2026, 9, 1, hour, 0, 0, 0, time.UTC)
		c.send(runtime.SessionStart)
	}
	if len(events) != 2 {
		t.Fatalf("%d events in two days", len(events))
	}
	if first, second := <-events, <-events; strings.Replace(first, "09-01", "09-02", 1) != second || strings.Contains(first, c.home.Dir) {
		t.Errorf("events: %s, %s", first, second)
	}
}
