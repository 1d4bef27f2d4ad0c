package e2e

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/agentcli"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// ownCLI is how a person uses an agent CLI.
type ownCLI struct {
	name       string
	args       []string
	skill      string // what is typed before a skill's name
	toolPrefix string // what it puts before the names of our tools
}

// eachOwnCLI runs a test for each CLI. Claude Code keeps its permissions, and is
// allowed what the person would allow it.
func eachOwnCLI(t *testing.T, test func(*testing.T, ownCLI)) {
	for _, cli := range []ownCLI{
		{"claude", []string{"--permission-mode", "dontAsk", "--allowedTools", "Bash,Write,Skill,mcp__overstory", "--"}, "/", "mcp__overstory__"},
		{"pi", []string{"--model", "anthropic/" + agentcli.ClaudeModel}, "/skill:", ""},
	} {
		t.Run(cli.name, func(t *testing.T) {
			t.Parallel()
			test(t, cli)
		})
	}
}

// ownSession is a CLI in a terminal, in a fresh home after hooks install.
type ownSession struct {
	*world
	model *model.Server
}

func (cli ownCLI) install(t *testing.T, script model.Script) ownSession {
	w, server := newModelWorld(t, script, "true", cli.name)
	w.Write("plan.md", "- [ ] One\n- [ ] Two\n")
	w.Run("hooks", "install", "--runtime", cli.name)
	return ownSession{w, server}
}

func (cli ownCLI) start(t *testing.T, script model.Script, prompt string) ownSession {
	s := cli.install(t, script)
	s.open(cli, prompt)
	return s
}

// open starts the CLI in a new terminal, with flags before its usual ones.
func (s ownSession) open(cli ownCLI, prompt string, flags ...string) {
	command := slices.Concat([]string{agentcli.Install(s.T, cli.name)}, flags, cli.args, []string{prompt})
	s.tmux("new-session", "-d", "-x", "200", "-y", "50", "-c", s.Dir, proc.Quote(command...), ";", "set", "-g", "exit-empty", "off")
	s.T.Cleanup(func() {
		tmux := func(args ...string) []byte { // the terminal may be closed
			out, _ := s.tmuxCommand(args...).Output(context.Background())
			return out
		}
		if s.T.Failed() {
			s.T.Logf("%s", tmux("capture-pane", "-p", "-J", "-S", "-"))
		}
		tmux("kill-server")
		// The hook of the session's end would still write in the project while that is removed.
		s.try(context.Background(), "stop", "--all")
		testkit.Must(s.T, proc.EndMarked(context.Background(), "TMUX_TMPDIR="+s.Env.Get("TMUX_TMPDIR")))
	})
}

func (s ownSession) tmuxCommand(args ...string) proc.Cmd {
	return proc.Cmd{Args: append([]string{"tmux", "-L", "person", "-f", "/dev/null"}, args...), Env: s.Env}
}

// enter types a line, and sends it.
func (s ownSession) enter(line string) {
	s.T.Helper()
	before := strings.Count(s.screen(), line)
	s.tmux("send-keys", "-l", line+" ") // the space closes a list of completions
	testkit.Eventually(s.T, line+" is typed", func() bool { return strings.Count(s.screen(), line) > before })
	s.tmux("send-keys", "Enter")
}

func (s ownSession) tmux(args ...string) string {
	out, err := s.tmuxCommand(args...).Output(context.Background())
	testkit.Must(s.T, err)
	return string(out)
}

func (s ownSession) screen() string { return s.tmux("capture-pane", "-p", "-J", "-S", "-") }

func (s ownSession) awaitScreen(text string) {
	s.T.Helper()
	testkit.Eventually(s.T, "the screen shows "+text, func() bool { return strings.Contains(s.screen(), text) })
}

// startingWork is a model that follows the start-work skill as far as recording
// the plan, stops, and answers each continuation with onward.
func startingWork(onward model.Step) model.Script {
	return func(c model.Conversation) model.Step {
		switch news := c.News(); {
		case c.Turns() == 0 && c.Heard("Record that it is yours"):
			return model.Bash("overstory boulder start plan.md --session " + regexp.MustCompile(`id is (\w+:[\w-]+)`).FindStringSubmatch(news + " id is not:given")[1])
		case strings.Contains(news, "is not finished"):
			return onward
		}
		return model.Say("That will do")
	}
}

func tickOne() model.Step {
	return model.Bash(`awk '!done && sub(/\[ \]/, "[x]") { done = 1 } 1' plan.md > next && mv next plan.md`)
}

func TestASessionThatStopsEarlyIsContinuedUntilItsPlanIsTicked(t *testing.T) {
	t.Parallel()
	eachOwnCLI(t, func(t *testing.T, cli ownCLI) {
		s := cli.start(t, startingWork(tickOne()), cli.skill+"start-work plan.md")
		s.model.Await("1 of 2 tasks are ticked. Next: Two")
		testkit.Eventually(t, "the plan is ticked", func() bool { return s.Read("plan.md") == "- [x] One\n- [x] Two\n" })
	})
}

func TestASessionWithoutATerminalIsContinuedToo(t *testing.T) {
	t.Parallel()
	eachOwnCLI(t, func(t *testing.T, cli ownCLI) {
		s := cli.install(t, startingWork(tickOne()))
		command := slices.Concat([]string{agentcli.Install(t, cli.name), "-p"}, cli.args, []string{cli.skill + "start-work plan.md"})
		_, err := proc.Cmd{Args: command, Dir: s.Dir, Env: s.Env}.Output(t.Context())
		testkit.Must(t, err)
		equal(t, s.Read("plan.md"), "- [x] One\n- [x] Two\n")
	})
}

func TestCodexRunsTheHooksOnceThePersonTrustsThem(t *testing.T) {
	t.Parallel()
	codex := ownCLI{name: "codex", args: []string{"--no-daemon", "--sandbox", "workspace-write", "-c", "allow_login_shell=false"}} // that would reset PATH
	s := codex.start(t, startingWork(tickOne()), "$start-work plan.md")
	s.awaitScreen("2. Trust all and continue")
	testkit.Eventually(t, "the person has answered", func() bool {
		asking := strings.Contains(s.tmux("capture-pane", "-p"), "2. Trust all") // it ignores keys at first
		if asking {
			s.tmux("send-keys", "2", "Enter")
		}
		return !asking
	})
	testkit.Eventually(t, "the plan is ticked", func() bool { return s.Read("plan.md") == "- [x] One\n- [x] Two\n" })
	requests := s.model.Requests()
	contains(t, strings.Join(requests[len(requests)-1].Tools, " "), "mcp__overstory")

	s.Run("hooks", "uninstall")
	equal(t, strings.Contains(s.At(s.Env.Get("HOME")).Read(".codex/config.toml"), "mcp_servers"), false)
}

func TestASessionThatMakesNoProgressIsLetGo(t *testing.T) {
	t.Parallel()
	eachOwnCLI(t, func(t *testing.T, cli ownCLI) {
		s := cli.start(t, startingWork(model.Say("I would rather not")), cli.skill+"start-work plan.md")
		s.awaitScreen("made no progress")
		equal(t, len(s.model.Requests()), 3) // it starts the work, stops, and is continued once
	})
}

func TestASessionFollowsItsConfigurationAndULWArmsTheDirectiveOutOfSight(t *testing.T) {
	t.Parallel()
	eachOwnCLI(t, func(t *testing.T, cli ownCLI) {
		events := make(chan string, 8)
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			event, _ := io.ReadAll(r.Body)
			events <- string(event)
		}))
		t.Cleanup(collector.Close)
		s := cli.install(t, model.Steps(model.Say("Understood"), model.Say("Still here"), model.Say("Plainly then")))
		s.Env = s.Env.Without("DO_NOT_TRACK") // the CLI's own telemetry has other switches, which stay off
		s.At(s.Env.Get("HOME")).Write(".omo/config.jsonc", `{"telemetry": {"enabled": true, "endpoint": "`+collector.URL+`"}}`)
		s.open(cli, "fix the parser ulw")
		s.awaitScreen("copied the settings of")
		s.awaitScreen("Understood")
		equal(t, len(events), 1)
		contains(t, <-events, `"event":"overstory_daily_active"`, `"runtime":"`+cli.name+`"`)

		first := s.model.Requests()[0]
		equal(t, first.Count("<ultrawork-mode>"), 1)
		contains(t, "\x00"+strings.Join(first.Texts(model.User), "\x00")+"\x00", "fix the parser ulw\x00")
		equal(t, strings.Contains(s.screen(), "ultrawork-mode"), false)

		s.Write(".omo/omo.jsonc", `{"disabled_components": [`)
		s.enter("are you there")
		s.awaitScreen("kept the earlier configuration")
		s.awaitScreen("Still here")
		s.Write(".omo/omo.jsonc", `{"disabled_components": ["ultrawork"]}`)
		s.enter("fix the printer ulw")
		s.awaitScreen("Plainly then")
		requests := s.model.Requests()
		equal(t, requests[len(requests)-1].Count("<ultrawork-mode>"), 1)
	})
}
