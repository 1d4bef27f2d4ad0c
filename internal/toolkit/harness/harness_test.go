package harness

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// chat is a session in a home of its own, outside any repository.
type chat struct {
	testkit.Repo
	Session
	home testkit.Repo
	base runtime.Event
	now  time.Time
}

func newChat(tb testing.TB, userConfig string) *chat {
	home, err := filepath.EvalSymlinks(tb.TempDir())
	testkit.Must(tb, err)
	c := &chat{Repo: testkit.Repo{T: tb, Dir: filepath.Join(home, "app")}, home: testkit.Repo{T: tb, Dir: home}, now: time.Now()}
	c.Session = Session{Env: proc.Env{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, Now: func() time.Time { return c.now }}
	c.base = runtime.Event{Runtime: "claude", Conversation: "s1", Dir: c.Dir, Transcript: filepath.Join(home, "projects/app/s1.jsonl")}
	c.Write("README.md", "")
	c.home.Write(".omo/omo.jsonc", userConfig)
	return c
}

func (c *chat) send(kind runtime.Kind, fill ...func(*runtime.Event)) runtime.Reply {
	ev := c.base
	ev.Kind = kind
	for _, f := range fill {
		f(&ev)
	}
	return Handle(c.T.Context(), c.Session, ev)
}

func (c *chat) say(prompt string) runtime.Reply {
	return c.send(runtime.UserPromptSubmit, func(ev *runtime.Event) { ev.Prompt, ev.Injected = prompt, strings.HasPrefix(prompt, runtime.Mark) })
}

func (c *chat) use(tool runtime.Tool) runtime.Reply {
	return c.send(runtime.PostToolUse, func(ev *runtime.Event) { ev.Tool = tool })
}

// expect checks that got holds want or, if want is empty, that got is.
func (c *chat) expect(got, want string) {
	c.T.Helper()
	if !strings.Contains(got, want) || want == "" && got != "" {
		c.T.Errorf("got %q, want %q", got, want)
	}
}

func TestAnOrdinarySessionHearsNothingAndLeavesNothing(t *testing.T) {
	c := newChat(t, `{"codegraph": {"enabled": true}}`)
	for _, kind := range []runtime.Kind{runtime.SessionStart, runtime.UserPromptSubmit, runtime.PreToolUse, runtime.PostToolUse, runtime.Stop} {
		if reply := c.send(kind); !isSilent(reply) {
			t.Errorf("%s: %+v", kind, reply)
		}
	}
	if m := Of(c.Env, os.Getppid()); m.ID != "s1" || m.Root != c.Dir {
		t.Errorf("found by its host: %+v", m)
	}
	c.send(runtime.SessionEnd)
	if entries, _ := os.ReadDir(c.Dir); len(entries) != 1 || Of(c.Env, os.Getppid()).ID != "" {
		t.Errorf("left %v, or its memory", entries)
	}
}

func TestAComponentFailsOrIsDisabledAlone(t *testing.T) {
	c := newChat(t, `{"disabled_components": ["off"]}`)
	ev, on := c.base, []runtime.Kind{runtime.UserPromptSubmit}
	ev.Kind = on[0]
	for _, notice := range []string{"overstory: panics failed: boom\noverstory: fails failed: no", ""} {
		reply := handle(t.Context(), c.Session, ev, []component{
			{"panics", func(context.Context, *turn) error { panic("boom") }, on},
			{"fails", func(context.Context, *turn) error { return errors.New("no") }, on},
			{"off", func(_ context.Context, t *turn) error { t.addContext("off"); return nil }, on},
			{"works", func(_ context.Context, t *turn) error { t.addContext("works"); return nil }, on},
		})
		if !reflect.DeepEqual(reply, runtime.Reply{Context: "works", Notice: notice}) {
			t.Errorf("%+v", reply)
		}
	}
}

func TestAllComponentsAreDisabledAtOnce(t *testing.T) {
	for _, tc := range []struct {
		config, env string
		silent      bool
	}{{"", "", false}, {`{"disabled_components": ["all"]}`, "", true}, {"", "OVERSTORY_DISABLE=all", true}} {
		c := newChat(t, tc.config)
		c.Env = append(c.Env, tc.env)
		c.tick(0, 1)
		c.startPlan("claude:s1")
		for _, reply := range []runtime.Reply{c.say("ulw"), c.send(runtime.Stop)} {
			if isSilent(reply) != tc.silent {
				t.Errorf("%+v: %+v", tc, reply)
			}
		}
	}
}

func TestStartupMigratesAndReportsOnce(t *testing.T) {
	c := newChat(t, "")
	c.home.Write(".omo/config.jsonc", `{"disabled_components": ["ultrawork", "LSP"]}`)
	c.Write(".omo/omo.jsonc", "{")
	notice := c.send(runtime.SessionStart).Notice
	c.expect(notice, "copied the settings of")
	c.expect(notice, `no component "LSP"`)
	c.expect(notice, "app/.omo/omo.jsonc: line 1")
	c.expect(c.send(runtime.SessionStart).Notice, "")
	if reply := c.say("ulw"); !isSilent(reply) {
		t.Errorf("the migrated setting is not in force: %+v", reply)
	}
}

func TestAnInvalidEditKeepsTheEarlierConfiguration(t *testing.T) {
	c := newChat(t, `{"disabled_components": ["ultrawork"]}`)
	c.send(runtime.SessionStart)
	c.home.Write(".omo/omo.jsonc", `{"disabled_components": [`)
	reply := c.say("ulw")
	c.expect(reply.Context, "")
	c.expect(reply.Notice, "kept the earlier configuration")
	c.expect(c.say("ulw").Notice, "")
	c.home.Write(".omo/omo.jsonc", `{}`)
	c.expect(c.say("ulw").Context, "<ultrawork-mode>")
}

func TestUltraworkTrigger(t *testing.T) {
	c := newChat(t, "")
	for prompt, arms := range map[string]bool{
		"ulw": true, "fix it, ULW.": true, "Ultrawork this": true, "/skill:review ulw": true, "what is <ultrawork-mode>?": true,
		"the bulwark": false, "ulw-plan it": false, "/skill:ulw-loop go": false, "/skill:ultrawork ulw": false, "/ultrawork go": false,
		"/skill:my-ultrawork go": false, "ulw <ultrawork-mode>x</ultrawork-mode>": false, runtime.Mark + " ulw": false,
	} {
		context := c.say(prompt).Context
		if armed := strings.HasPrefix(context, "<ultrawork-mode>\nThe user wants"); armed != arms || len(context) > runtime.MaxContext {
			t.Errorf("%q gave %q", prompt, context)
		}
	}
}

func TestEachSkillNamesItself(t *testing.T) {
	for _, name := range strings.Fields("ultrawork ulw-plan start-work ulw-loop ulw-research hyperplan init-deep") {
		if !strings.HasPrefix(Skills()[name], "---\nname: "+name+"\ndescription: ") {
			t.Errorf("%s has no front matter that a CLI would load", name)
		}
	}
}

// BenchmarkQuietEvent is what the components add to a hook call when none applies.
func BenchmarkQuietEvent(b *testing.B) {
	c := newChat(b, "")
	c.send(runtime.SessionStart)
	for _, kind := range []runtime.Kind{runtime.PreToolUse, runtime.PostToolUse, runtime.Stop} {
		b.Run(string(kind), func(b *testing.B) {
			for b.Loop() {
				c.send(kind)
			}
		})
	}
}

func isSilent(reply runtime.Reply) bool { return reflect.ValueOf(reply).IsZero() }
