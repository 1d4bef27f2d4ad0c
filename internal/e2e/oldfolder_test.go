package e2e

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/testkit"
)

// summary is what a folder of the TypeScript overstory holds, in the form of the
// expected.json that comes with each sample.
type summary struct {
	Messages, Unread, Sessions, Runs, Groups, QueueEntries, Events, MetricsSessions int

	UnreadPerAgent, MessagesPerType         map[string]int
	SessionStates, GroupStatus, QueueStatus map[string]string
	Checkpoints                             []string
	SampleMessages                          []message
}

type message struct {
	ID, From, To, Subject, Body, Type, Priority, CreatedAt string
	ThreadID, Payload                                      *string
	Read                                                   bool
}

// oldPrompt stands for the prompts that the tool copies into a project.
const oldPrompt = "# Builder\n\nSend your report with a command that is long gone.\n"

// writeOldFolder leaves a project as the tool would in the middle of a run: ann
// has been merged, bob has committed and is editing on, and cat leads them.
// Releases before 0.6.1 call the task's column bead_id.
func writeOldFolder(w *world, taskColumn string) summary {
	w.T.Helper()
	for name, content := range map[string]string{
		".gitignore":            "*\n!.gitignore\n!config.yaml\n!agent-manifest.json\n!groups.json\n!agent-defs/\n!agent-defs/**\n",
		"config.yaml":           "project:\n  name: shop\n  root: /elsewhere\n  qualityGates:\n    - name: Tests\n      command: 'true'\nagents:\n  staggerDelayMs: 2000\nmodels:\n",
		"agent-defs/builder.md": oldPrompt,
		"agent-defs/writer.md":  "You write the manual.\n",
		"agent-manifest.json": `{"agents": {"builder": {"file": "builder.md", "model": "sonnet", "tools": ["Write"]},
			"docs": {"file": "writer.md", "model": "haiku", "tools": ["Read", "Write"], "constraints": []}}}`,
		"groups.json": `[{"id": "group-00000001", "name": "first", "memberIssueIds": ["shop-1"], "status": "completed",
			"createdAt": "2026-01-02T03:00:00.000Z", "completedAt": "2026-01-02T03:30:00.000Z"},
			{"id": "group-00000002", "name": "zweite Größe", "memberIssueIds": ["shop-2"], "status": "active",
			"createdAt": "2026-01-02T03:01:00.000Z", "completedAt": null}]`,
		"agents/bob/checkpoint.json": `{"agentName": "bob", "beadId": "shop-2", "pendingWork": "Add the prices"}`,
	} {
		w.Write(".overstory/"+name, content)
	}
	w.Commit("Set overstory up")
	for agent, task := range map[string]string{"bob": "shop-2", "cat": "shop-3"} {
		w.Git("worktree", "add", "-q", "-b", "overstory/"+agent+"/"+task, ".overstory/worktrees/"+agent)
	}
	bob := w.In(".overstory/worktrees/bob")
	bob.Write("list.txt", "apples\n")
	bob.Commit("List the goods")
	bob.Write("prices.txt", "half written\n")
	bob.Write(".claude/CLAUDE.md", "The old overlay\n")
	bob.Write(".claude/settings.local.json", "{}\n")

	for file, script := range oldDatabases {
		db, err := sql.Open("sqlite3", filepath.Join(w.Dir, ".overstory", file))
		testkit.Must(w.T, err)
		// It stays open, so that the rows are in the write-ahead log only, as after a crash.
		w.T.Cleanup(func() { _ = db.Close() })
		_, err = db.Exec("PRAGMA journal_mode = WAL;" + strings.ReplaceAll(script, "TASK", taskColumn))
		testkit.Must(w.T, err)
	}
	return summary{
		Messages: 3, Unread: 2, Sessions: 4, Runs: 1, Groups: 2, QueueEntries: 2, Events: 2, MetricsSessions: 1,
		UnreadPerAgent: map[string]int{"bob": 1, "cat": 1}, MessagesPerType: map[string]int{"question": 2, "worker_done": 1},
		SessionStates: map[string]string{"ann": "completed", "bob": "working", "cat": "booting", "coordinator": "zombie"},
		GroupStatus:   map[string]string{"group-00000001": "completed", "group-00000002": "active"},
		QueueStatus:   map[string]string{"overstory/ann/shop-1": "merged", "overstory/bob/shop-2": "pending"},
		Checkpoints:   []string{"bob"},
		SampleMessages: []message{
			{"msg-000000000002", "cat", "bob", "Re: Währung?", "€\t\"only\"\n", "question", "high", "2026-01-02T03:11:00.000Z", new("msg-000000000001"), nil, false},
			{"msg-000000000003", "ann", "cat", "Done", "", "worker_done", "normal", "2026-01-02T03:12:00.500Z", nil, new(`{"beadId":"shop-1"}`), false},
		},
	}
}

func oldSession(name, role, branch, task, state, parent string) string {
	return fmt.Sprintf(`INSERT INTO sessions VALUES ('session-1-%[1]s', '%[1]s', '%s', '/elsewhere/%[1]s', '%[3]s', '%s', '%s', 1, nullif('%s', ''), 1,
		'run-1', '2026-01-02T03:00:00.000Z', '2026-01-02T03:20:00.000Z');`, name, role, branch, task, state, parent)
}

var oldDatabases = map[string]string{
	"mail.db": `CREATE TABLE messages (id, from_agent, to_agent, subject, body, type, priority, thread_id, payload, read, created_at);
		INSERT INTO messages VALUES
		('msg-000000000001', 'bob', 'cat', 'Währung?', 'Which?', 'question', 'high', NULL, NULL, 1, '2026-01-02T03:10:00.000Z'),
		('msg-000000000002', 'cat', 'bob', 'Re: Währung?', '€' || char(9) || '"only"' || char(10), 'question', 'high', 'msg-000000000001', NULL, 0, '2026-01-02 03:11:00'),
		('msg-000000000003', 'ann', 'cat', 'Done', '', 'worker_done', 'normal', NULL, '{"beadId":"shop-1"}', 0, '2026-01-02T03:12:00.500Z')`,
	"sessions.db": `CREATE TABLE runs (id, started_at, completed_at, agent_count, status);
		INSERT INTO runs VALUES ('run-1', '2026-01-02T03:00:00.000Z', NULL, 0, 'active');
		CREATE TABLE sessions (id, agent_name, capability, worktree_path, branch_name, TASK, state, pid, parent_agent, depth, run_id, started_at, last_activity);` +
		oldSession("ann", "builder", "overstory/ann/shop-1", "shop-1", "completed", "cat") +
		oldSession("bob", "builder", "overstory/bob/shop-2", "shop-2", "in_turn", "cat") +
		oldSession("cat", "lead", "overstory/cat/shop-3", "shop-3", "booting", "") +
		oldSession("coordinator", "coordinator", "main", "", "zombie", ""),
	"merge-queue.db": `CREATE TABLE merge_queue (id INTEGER PRIMARY KEY, branch_name, TASK, agent_name, files_modified, enqueued_at, status, resolved_tier);
		INSERT INTO merge_queue VALUES
		(1, 'overstory/ann/shop-1', 'shop-1', 'ann', '["a"]', '2026-01-02T03:13:00.000', 'merged', 'clean-merge'),
		(2, 'overstory/bob/shop-2', 'shop-2', 'bob', '["list.txt"]', '2026-01-02T03:14:00.000Z', 'merging', NULL)`,
	"events.db": `CREATE TABLE events (id INTEGER PRIMARY KEY, run_id, agent_name, event_type, tool_name, tool_duration_ms, level, data, created_at);
		INSERT INTO events VALUES
		(1, 'run-1', 'bob', 'tool_start', 'Read', 12, 'info', '{"summary":"read: list.txt"}', '2026-01-02T03:15:00.000'),
		(2, NULL, 'bob', 'error', NULL, NULL, 'error', 'not JSON', '2026-01-02T03:16:00.000')`,
	"metrics.db": `CREATE TABLE sessions (agent_name, TASK, capability, started_at, completed_at, input_tokens, output_tokens, model_used, run_id);
		INSERT INTO sessions VALUES ('ann', 'shop-1', 'builder', '2026-01-02T03:00:00.000Z', '2026-01-02T03:12:00.000Z', 1200, 340, 'claude-sonnet-4-5', 'run-1')`,
}
