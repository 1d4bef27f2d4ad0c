package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// oldCommands is every command of the TypeScript overstory 0.6.1, with all its flags.
const oldCommands = `
init --force -q --quiet
sling --name n --capability scout --spec s --files a,b --parent p --depth 1 --skip-scout --force-hierarchy --task t --json
spec write --body b --agent a
prime --agent a --compact
stop --force --clean-worktree --json
status --verbose --agent a --all --watch --interval 2000 --json
dashboard --interval 2000 --all
inspect --follow --interval 2000 --limit 20 --no-tmux --json
agents discover --capability scout --all --json
coordinator start --attach --no-attach --watchdog --monitor --json
coordinator stop --json
coordinator status --json
supervisor start --task t --name n --parent p --depth 1 --json
supervisor stop --name n --json
supervisor status --name n --json
monitor start --attach --no-attach --json
monitor stop --json
monitor status --json
hooks install --force --json
hooks uninstall --json
hooks status --json
mail send --to a --subject s --body b --agent a --from a --type status --priority low --payload {} --json
mail check --agent a --inject --debounce 500 --json
mail list --from a --to a --unread --json
mail list --agent a
mail read --agent a
mail reply --body b --agent a --from a --json
mail purge --all --days 7 --agent a --json
nudge --from a --force --json
group create --skip-validation --json
group add --skip-validation --json
group remove --skip-validation --json
group status --skip-validation --json
group list --skip-validation --json
merge --branch b --all --into main --dry-run --json
worktree list --json
worktree clean --completed --all --force --json
clean --all --mail --sessions --metrics --logs --worktrees --branches --agents --specs --json
doctor --category config --verbose --json
watch --interval 30000 --background
log tool-start --agent a --stdin --tool-name Read
log tool-end --agent a --stdin --tool-name Read
log session-end --agent a --stdin --transcript t
logs --agent a --level warn --since 2026-01-02T03:04:05Z --until 2026-01-03T03:04:05Z --limit 5 --follow --json
trace --since 2026-01-02T03:04:05Z --until 2026-01-03T03:04:05Z --limit 5 --json
errors --agent a --run r --since 2026-01-02T03:04:05Z --until 2026-01-03T03:04:05Z --limit 5 --json
replay --agent a --run r --since 2026-01-02T03:04:05Z --until 2026-01-03T03:04:05Z --limit 5 --json
feed --follow --interval 1000 --agent a --run r --since 2026-01-02T03:04:05Z --limit 5 --json
feed -f
run --last 5 --json
run list --last 5 --json
run show --json
run complete --json
costs --live --self --agent a --run r --by-capability --last 5 --json
metrics --last 5 --json`

// Each line gets one more flag, which nothing has. That the command itself
// stumbles on this one shows that it took all the others, and keeps it from acting.
func TestEveryOldCommandTakesItsFlags(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	for line := range strings.Lines(strings.TrimSpace(oldCommands)) {
		command, _, _ := strings.Cut(line, " -")
		o := w.Try(append(strings.Fields(line), "--nonesuch")...)
		if want := "not defined: -nonesuch; see: overstory " + command + " --help"; !strings.Contains(o.String(), want) {
			t.Errorf("%s: %s", command, o)
		}
	}
}

// The fields of the shapes that several commands print. TASK is both beadId and taskId.
const (
	messageShape  = "id from to subject body type priority threadId payload read createdAt"
	groupShape    = "id name memberIssueIds status createdAt completedAt"
	progressShape = "group total completed inProgress blocked open"
	entryShape    = "branchName TASK agentName filesModified enqueuedAt status resolvedTier"
	resultShape   = "entry success tier conflictFiles errorMessage"
	sessionShape  = "id agentName capability worktreePath branchName TASK tmuxSession state pid parentAgent depth runId " +
		"startedAt lastActivity escalationLevel stalledSince"
)

func TestOldCommandsPrintTheirShapes(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init", "--gate", "true")
	one, two, three := w.Task("One"), w.Task("Two"), w.Task("Three")

	hasShape(t, ask[any](w, "sling", three, "--name", "cat", "--files", "c", "--run", "sleep 600"), "", "agentName capability TASK branch worktree tmuxSession pid")
	w.Run("sling", one, "--name", "ann", "--files", "a", "--run", "touch a")
	w.Run("sling", two, "--name", "bob", "--files", "b", "--run", "touch b")
	w.Await("ann", "completed")
	w.Await("bob", "completed")
	sent := ask[struct{ ID string }](w, "mail", "send", "--to", "cat", "--subject", "s", "--body", "b").ID

	for _, c := range []struct{ line, shapes string }{
		{"mail send --to bob --subject s --body b", ": id"},
		{"mail send --to @builders --subject s --body b", ": messageIds recipientCount"},
		{"mail reply " + sent + " --agent cat --body b", ": id"},
		{"mail list", "0: " + messageShape},
		{"mail check", "0: " + messageShape},
		{"mail purge --agent bob", ": purged"},
		{"group create g " + one, ": " + groupShape},
		{"group add g " + two, ": " + groupShape},
		{"group remove g " + two, ": " + groupShape},
		{"group status g", ": " + progressShape + "; group: " + groupShape},
		{"group status", "0: " + progressShape},
		{"group list", "0: " + groupShape},
		{"status --verbose", ": currentRunId unreadMailCount mergeQueueCount recentMetricsCount verboseDetails; agents.0: " + sessionShape +
			"; worktrees.0: path head branch; tmuxSessions.0: name pid"},
		{"worktree list", "0: path branch head agentName state TASK"},
		{"merge --all --dry-run", "0: " + entryShape},
		{"merge --dry-run --branch overstory/ann/" + one, ": " + entryShape},
		{"merge --branch overstory/ann/" + one, ": " + resultShape + "; entry: " + entryShape},
		{"merge --all", ": count successCount failCount; results.0: " + resultShape},
		{"merge --all", ": results count"},
		{"merge --all --dry-run", ": results count"},
		{"worktree clean", ": cleaned failed skipped pruned mailPurged"},
		{"trace ann", "0: agentName eventType level createdAt TASK"},
		{"metrics", "sessions.0: agentName capability TASK"},
	} {
		t.Run(c.line, func(t *testing.T) {
			value := ask[any](&world{testkit.Repo{T: t, Dir: w.Dir}, w.Env}, strings.Fields(c.line)...)
			for shape := range strings.SplitSeq(c.shapes, "; ") {
				path, fields, _ := strings.Cut(shape, ": ")
				hasShape(t, value, path, fields)
			}
		})
	}
	contains(t, w.Try("nudge", "ann", "--json").Out, `"agentName":"ann"`, `"delivered":false`, `"reason":`)
}

// hasShape checks that the object at a dotted path in value has the fields.
func hasShape(t *testing.T, value any, path, fields string) {
	t.Helper()
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if list, ok := value.([]any); ok && len(list) > 0 && step == "0" {
			value = list[0]
		} else {
			object, _ := value.(map[string]any)
			value = object[step]
		}
	}
	object, _ := value.(map[string]any)
	missing := slices.DeleteFunc(strings.Fields(strings.ReplaceAll(fields, "TASK", "beadId taskId")), func(field string) bool {
		_, ok := object[field]
		return ok
	})
	if len(missing) > 0 {
		t.Errorf("%q lacks %v: %v", path, missing, value)
	}
}
