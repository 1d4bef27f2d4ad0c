history: |
  blob
  mark :1
  original-oid 5a0b69ca53edf5e7e317889f3bc90c4ba76fa951
  data 12
  # A project

  reset refs/checkouts/4
  commit refs/checkouts/4
  mark :2
  original-oid 4e20d6f54bb5abb3e3508762a7822af1417ae696
  author Test <test@example.com> 1798510725 +0000
  committer Test <test@example.com> 1798510725 +0000
  data 13
  First commit
  M 100644 :1 README.md

  blob
  mark :3
  original-oid 78981922613b2afb6025042ff6bd878ac1994e85
  data 2
  a

  commit refs/checkouts/0
  mark :4
  original-oid 54428482286ec0bf8d3ac23885145587e3251a92
  author Test <test@example.com> 1798510726 +0000
  committer Test <test@example.com> 1798510726 +0000
  data 8
  Write a
  from :2
  M 100644 :3 a

  commit refs/checkouts/0
  mark :5
  original-oid ac99f8c328af312e8ba5c30dce11f8956fe242ee
  author Test <test@example.com> 1798510726 +0000
  committer Test <test@example.com> 1798510726 +0000
  data 84
  Write a

  Overstory-Task: t-2
  Overstory-Agent: builder-2
  Overstory-Tier: clean-merge
  from :2
  merge :4
  M 100644 :3 a

  blob
  mark :6
  original-oid 61780798228d17af2d34fce4cfbdf35556832472
  data 2
  b

  commit refs/checkouts/0
  mark :7
  original-oid a84e6753deaf5883820a4e44611cb6c25decade9
  author Test <test@example.com> 1798510727 +0000
  committer Test <test@example.com> 1798510727 +0000
  data 8
  Write b
  from :5
  M 100644 :6 b

  commit refs/checkouts/0
  mark :8
  original-oid c03cea8e022083b72bfb68398868d6a7e6809368
  author Test <test@example.com> 1798510727 +0000
  committer Test <test@example.com> 1798510727 +0000
  data 84
  Write b

  Overstory-Task: t-3
  Overstory-Agent: builder-3
  Overstory-Tier: clean-merge
  from :5
  merge :7
  M 100644 :6 b

  blob
  mark :9
  original-oid 975fbec8256d3e8a3797e7a3611380f27c49f4ac
  data 2
  y

  commit refs/checkouts/3
  mark :10
  original-oid b17d0bdab14d4316c6574acffcd771eb2f30d35a
  author Test <test@example.com> 1798510728 +0000
  committer Test <test@example.com> 1798510728 +0000
  data 8
  Write y
  from :8
  M 100644 :9 y

  blob
  mark :11
  original-oid 587be6b4c3f93f93c489c0111bba5596147a26cb
  data 2
  x

  commit refs/checkouts/2
  mark :12
  original-oid 03e757d1d7a65138114644879855d5fba4e5cf57
  author Test <test@example.com> 1798510728 +0000
  committer Test <test@example.com> 1798510728 +0000
  data 8
  Write x
  from :8
  M 100644 :11 x

  reset worktrees/landing/HEAD
  from :8

  reset refs/heads/overstory/dan/t-10
  from :8

  reset refs/heads/overstory/cat/t-9
  from :8

  reset refs/heads/overstory/builder-5/t-5
  from :2

  reset refs/heads/overstory/builder-4/t-4
  from :2

  reset refs/heads/overstory/bob/t-8
  from :10

  reset refs/heads/overstory/ann/t-7
  from :12

  reset refs/heads/main
  from :8

  reset refs/checkouts/7
  from :8

  reset refs/checkouts/6
  from :8

  reset refs/checkouts/5
  from :2

  reset refs/checkouts/1
  from :8
files:
  - path: .git/HEAD
    mode: "644"
    text: |
      ref: refs/heads/main
  - path: .git/config
    mode: "644"
    text: |
      [core]
      	repositoryformatversion = 0
      	filemode = true
      	bare = false
      	logallrefupdates = true
      [user]
      	name = Test
      	email = test@example.com
  - path: .git/overstory/
    mode: "700"
  - path: .git/overstory/agents/
    mode: "700"
  - path: .git/overstory/agents/ann/
    mode: "700"
  - path: .git/overstory/agents/bob/
    mode: "700"
  - path: .git/overstory/agents/builder-4/
    mode: "700"
  - path: .git/overstory/agents/builder-5/
    mode: "700"
  - path: .git/overstory/agents/cat/
    mode: "700"
  - path: .git/overstory/agents/dan/claude-settings.json
    mode: "600"
    text: |-
      {
        "claudeMdExcludes": [
          "@ROOT@/.claude/CLAUDE.md"
        ],
        "disableAllHooks": false,
        "env": {
          "CLAUDE_CODE_SAFE_MODE": "",
          "CLAUDE_CODE_SHELL_PREFIX": "",
          "CLAUDE_CODE_SIMPLE": "",
          "OVERSTORY_AGENT_NAME": "dan",
          "OVERSTORY_CAPABILITY": "scout",
          "OVERSTORY_MARK": "6e4452fee92b/dan",
          "OVERSTORY_PROJECT_ROOT": "@ROOT@",
          "OVERSTORY_SESSION_ID": "session-1798510729095-dan",
          "OVERSTORY_TASK_ID": "t-10",
          "OVERSTORY_WORKTREE_PATH": "@ROOT@/.overstory/worktrees/dan"
        },
        "hooks": {
          "Notification": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook notification --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "PermissionRequest": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook permission-request --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "PostToolUse": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook post-tool-use --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "PostToolUseFailure": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook post-tool-use-failure --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "PreCompact": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook pre-compact --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "PreToolUse": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook pre-tool-use --runtime claude || { echo 'the overstory guard failed, so the call is refused' \u003e\u00262; exit 2; }",
                  "timeout": 120
                }
              ]
            }
          ],
          "SessionEnd": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook session-end --runtime claude || exit 1",
                  "timeout": 3
                }
              ]
            }
          ],
          "SessionStart": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook session-start --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "Stop": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook stop --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "StopFailure": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook stop-failure --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ],
          "UserPromptSubmit": [
            {
              "hooks": [
                {
                  "type": "command",
                  "command": "@PROGRAM@ hook user-prompt-submit --runtime claude || exit 1",
                  "timeout": 120
                }
              ]
            }
          ]
        },
        "permissions": {
          "additionalDirectories": [
            "@ROOT@/.overstory/specs",
            "@ROOT@/.overstory/agents"
          ]
        },
        "promptSuggestionEnabled": false
      }
  - path: .git/overstory/agents/dan/instructions.md
    mode: "600"
    text: |
      # Scout

      You answer a question about this repository so that another agent need not search for itself. You read and change nothing. Your assignment names the question and your parent. Nobody is watching this terminal: start at once.

      ## Work

      1. Read the assignment, and its spec if it names one.
      2. Search widely, then read closely. `git log` and `git blame` often say why the code is as it is.
      3. Stop when you can answer.
      4. Send the answer, finish, and end your turn:

      ```sh
      overstory mail send --to PARENT --type result --subject "The answer in one line" --body "Findings"
      overstory task close ID --reason "The answer in one line"
      ```

      Without a parent, write to `orchestrator`. Use that closing command whatever tracker the project has. If you cannot find out, finish with `overstory task close ID --fail "What you tried"`.

      ## A good answer

      Your reader has seen none of what you read. Lead with the answer. Then give the files and lines that matter, the conventions to follow, the tests that cover the area and the traps. Keep what you saw apart from what you infer. If the work can be split, say which files belong together.

      ## If the question is unclear

      ```sh
      overstory mail send --to PARENT --type question --subject "Which parser?" --body "The choices that you see"
      ```

      Then end your turn. Mail arrives by itself and wakes you, so never poll or sleep.
  - path: .git/overstory/bin/ov
    link: '@PROGRAM@'
  - path: .git/overstory/bin/overstory
    link: '@PROGRAM@'
  - path: .git/overstory/board.db
    mode: "600"
    sql: |
      PRAGMA user_version = 1;
      BEGIN;
      CREATE TABLE migrations (owner TEXT PRIMARY KEY, applied INTEGER NOT NULL);
      CREATE TABLE outbox (key TEXT NOT NULL UNIQUE, draft TEXT NOT NULL);
      CREATE TABLE delegates (
      	agent TEXT PRIMARY KEY,
      	task  TEXT NOT NULL,
      	lead  TEXT NOT NULL, -- the address that hears of it
      	name  TEXT NOT NULL, -- what the lead calls it
      	team  TEXT NOT NULL,
      	tools TEXT NOT NULL
      );
      CREATE TABLE trials (request TEXT PRIMARY KEY, verdict TEXT NOT NULL);
      CREATE TABLE warnings (key TEXT PRIMARY KEY);
      CREATE TABLE mirrors (key TEXT PRIMARY KEY, agreed TEXT NOT NULL) WITHOUT ROWID;
      CREATE TABLE imports (backup TEXT PRIMARY KEY);
      CREATE TABLE imported_runs (id TEXT PRIMARY KEY, status TEXT NOT NULL, started_at TEXT, completed_at TEXT, agents TEXT NOT NULL);
      CREATE TABLE imported_sittings (sitting TEXT PRIMARY KEY);
      CREATE TABLE agents (
      	name TEXT PRIMARY KEY, session TEXT NOT NULL, role TEXT NOT NULL, persistent INTEGER NOT NULL, read_only INTEGER NOT NULL,
      	parent TEXT NOT NULL, depth INTEGER NOT NULL, run TEXT NOT NULL,
      	task TEXT NOT NULL, spec TEXT NOT NULL, note TEXT NOT NULL, files TEXT NOT NULL, done INTEGER NOT NULL,
      	worktree TEXT NOT NULL, branch TEXT NOT NULL, target TEXT NOT NULL, cleared INTEGER NOT NULL, landed TEXT NOT NULL, merge_mark TEXT NOT NULL,
      	runtime TEXT NOT NULL, model TEXT NOT NULL, command TEXT NOT NULL, yolo INTEGER NOT NULL, guarded INTEGER NOT NULL,
      	site TEXT NOT NULL, node TEXT NOT NULL, tmux TEXT NOT NULL, pid INTEGER NOT NULL, launches INTEGER NOT NULL,
      	conversation TEXT NOT NULL, transcript TEXT NOT NULL, endpoint TEXT NOT NULL,
      	phase TEXT NOT NULL, detail TEXT NOT NULL, exit_code INTEGER NOT NULL,
      	started_at TEXT, launched_at TEXT, phase_at TEXT, active_at TEXT,
      	reminders INTEGER NOT NULL, nudges INTEGER NOT NULL, nudged_at TEXT
      );
      CREATE TABLE events (
      	id    INTEGER PRIMARY KEY AUTOINCREMENT,
      	at    TEXT NOT NULL,
      	kind  TEXT NOT NULL,
      	level TEXT NOT NULL,
      	agent TEXT NOT NULL,
      	task  TEXT NOT NULL,
      	run   TEXT NOT NULL,
      	tool  TEXT NOT NULL,
      	text  TEXT NOT NULL,
      	data  TEXT NOT NULL
      );
      CREATE TABLE groups (
      	id           TEXT PRIMARY KEY,
      	name         TEXT NOT NULL,
      	owner        TEXT NOT NULL,
      	members      TEXT NOT NULL,
      	implicit     INTEGER NOT NULL,
      	created_at   TEXT NOT NULL,
      	completed_at TEXT
      );
      CREATE TABLE board (revision INTEGER NOT NULL, settings TEXT NOT NULL);
      CREATE TABLE cards (
      	id INTEGER PRIMARY KEY AUTOINCREMENT,
      	key TEXT, plan_row TEXT, former_row TEXT, ticked INTEGER, unassigned INTEGER,
      	kind TEXT, parent INTEGER, rank INTEGER,
      	title TEXT, title_key TEXT, description TEXT, win_condition TEXT, prio INTEGER, due TEXT, effort TEXT,
      	labels TEXT, checklist TEXT, paths TEXT, accept_cmd TEXT, job TEXT,
      	status TEXT, below TEXT, blocked INTEGER, paused TEXT, parked TEXT,
      	expires_at TEXT, pinned_sha TEXT, cascade_id TEXT, run TEXT,
      	held_by TEXT, worked_by TEXT, lane TEXT, pending TEXT, request TEXT, pending_requests INTEGER,
      	created_by TEXT, revision INTEGER, created_at TEXT, updated_at TEXT, moved_at TEXT,
      	CHECK (kind != 'subtask' OR (status = 'doing') = (held_by != ''))
      );
      CREATE TABLE purged_cards (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL);
      CREATE TABLE card_links (
      	blocker INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
      	blocked INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
      	PRIMARY KEY (blocked, blocker)
      ) WITHOUT ROWID;
      CREATE TABLE card_comments (
      	id INTEGER PRIMARY KEY AUTOINCREMENT,
      	card INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
      	author TEXT, subagent TEXT, body TEXT, automatic INTEGER, closes INTEGER, created_at TEXT
      );
      CREATE TABLE holds (
      	id INTEGER PRIMARY KEY AUTOINCREMENT,
      	card INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
      	agent TEXT, attempt INTEGER, epic INTEGER, baseline TEXT, waited_on TEXT, failures INTEGER,
      	branch TEXT, landed_sha TEXT, reverted_sha TEXT, started_at TEXT, ended_at TEXT, end_reason TEXT
      );
      CREATE TABLE requests (
      	id INTEGER PRIMARY KEY AUTOINCREMENT,
      	card INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
      	agent TEXT, subagent TEXT, kind TEXT, comment TEXT, payload BLOB, evidence BLOB, flags TEXT,
      	wait TEXT, base_revision INTEGER, status TEXT, created_at TEXT,
      	decided_at TEXT, decision_comment TEXT, decided_by TEXT, revision INTEGER
      );
      CREATE TABLE agent_scopes (agent TEXT PRIMARY KEY, container INTEGER, purpose TEXT, lane INTEGER);
      CREATE TABLE imported (source TEXT PRIMARY KEY, card INTEGER NOT NULL, seen TEXT NOT NULL);
      CREATE TABLE spend_totals (
      	id    INTEGER PRIMARY KEY,
      	agent TEXT NOT NULL,
      	task  TEXT NOT NULL,
      	run   TEXT NOT NULL,
      	role  TEXT NOT NULL,
      	model TEXT NOT NULL,
      	calls            INTEGER NOT NULL DEFAULT 0,
      	input            INTEGER NOT NULL DEFAULT 0,
      	output           INTEGER NOT NULL DEFAULT 0,
      	cache_read       INTEGER NOT NULL DEFAULT 0,
      	cache_write      INTEGER NOT NULL DEFAULT 0,
      	cache_write_hour INTEGER NOT NULL DEFAULT 0,
      	UNIQUE (agent, task, run, role, model)
      );
      CREATE TABLE spend_calls (
      	id               TEXT PRIMARY KEY,
      	total            INTEGER NOT NULL REFERENCES spend_totals,
      	input            INTEGER NOT NULL,
      	output           INTEGER NOT NULL,
      	cache_read       INTEGER NOT NULL,
      	cache_write      INTEGER NOT NULL,
      	cache_write_hour INTEGER NOT NULL
      ) WITHOUT ROWID;
      CREATE TABLE spend_cursors (session TEXT PRIMARY KEY, cursor TEXT NOT NULL);
      CREATE TABLE merge_queue (
      	id       INTEGER PRIMARY KEY AUTOINCREMENT,
      	branch   TEXT NOT NULL,
      	status   TEXT NOT NULL CHECK (status IN ('pending', 'merging', 'merged', 'conflict', 'failed')),
      	result   TEXT NOT NULL,
      	work     TEXT NOT NULL
      );
      CREATE TABLE merge_passes (id INTEGER PRIMARY KEY, run TEXT NOT NULL UNIQUE);
      INSERT INTO "migrations" VALUES ('outbox', 1);
      INSERT INTO "migrations" VALUES ('delegates', 1);
      INSERT INTO "migrations" VALUES ('trials', 1);
      INSERT INTO "migrations" VALUES ('warnings', 1);
      INSERT INTO "migrations" VALUES ('mirror', 1);
      INSERT INTO "migrations" VALUES ('import', 1);
      INSERT INTO "migrations" VALUES ('agents', 1);
      INSERT INTO "migrations" VALUES ('event', 1);
      INSERT INTO "migrations" VALUES ('group', 1);
      INSERT INTO "migrations" VALUES ('board', 1);
      INSERT INTO "migrations" VALUES ('spend', 1);
      INSERT INTO "migrations" VALUES ('merge', 1);
      INSERT INTO "agents" VALUES ('builder-2', 'session-1798510726523-builder-2', 'builder', 0, 0, '', 0, 't-1', 't-2', '', '', '["a"]', 1, '@ROOT@/.overstory/worktrees/builder-2', 'overstory/builder-2/t-2', 'main', 1, '54428482286ec0bf8d3ac23885145587e3251a92', '', 'shell', '', 'echo a > a', 0, 0, '', '', 'overstory-my_project-builder-2', 24065, 1, '', '', '', 'finished', '', 0, '2020-01-01T12:00:01.523Z', '2020-01-01T12:00:01.681Z', '2020-01-01T12:00:01.773Z', '2020-01-01T12:00:01.681Z', 0, 0, NULL);
      INSERT INTO "agents" VALUES ('builder-3', 'session-1798510726996-builder-3', 'builder', 0, 0, '', 0, 't-1', 't-3', '', '', '["b"]', 1, '@ROOT@/.overstory/worktrees/builder-3', 'overstory/builder-3/t-3', 'main', 1, 'a84e6753deaf5883820a4e44611cb6c25decade9', '', 'shell', '', 'echo b > b', 0, 0, '', '', 'overstory-my_project-builder-3', 24177, 1, '', '', '', 'finished', '', 0, '2020-01-01T12:00:01.996Z', '2020-01-01T12:00:02.139Z', '2020-01-01T12:00:02.224Z', '2020-01-01T12:00:02.139Z', 0, 0, NULL);
      INSERT INTO "agents" VALUES ('dan', 'session-1798510729095-dan', 'scout', 0, 1, '', 0, '', 't-10', '', '', 'null', 1, '@ROOT@/.overstory/worktrees/dan', 'overstory/dan/t-10', 'main', 0, '', '', 'claude', '', '', 0, 1, '', '', 'overstory-my_project-dan', 24694, 1, 'talk', '@HOME@/talk.jsonl', '', 'finished', '', 0, '2020-01-01T12:00:04.095Z', '2020-01-01T12:00:04.176Z', '2020-01-01T12:00:04.396Z', '2020-01-01T12:00:04.318Z', 0, 0, NULL);
      INSERT INTO "agents" VALUES ('ann', 'session-1798510728235-ann', 'builder', 0, 0, '', 0, '', 't-7', '@ROOT@/.overstory/specs/t-7.md', '', '["x"]', 1, '@ROOT@/.overstory/worktrees/ann', 'overstory/ann/t-7', 'main', 0, '', '', 'shell', '', 'echo x > x', 0, 0, '', '', 'overstory-my_project-ann', 24415, 1, '', '', '', 'finished', '', 0, '2020-01-01T12:00:03.235Z', '2020-01-01T12:00:03.305Z', '2020-01-01T12:00:03.397Z', '2020-01-01T12:00:04.459Z', 0, 0, NULL);
      INSERT INTO "agents" VALUES ('builder-4', 'session-1798510726449-builder-4', 'builder', 0, 0, '', 0, 't-1', 't-4', '', 'An earlier attempt was given up: its command exited with status 1', '["c"]', 0, '@ROOT@/.overstory/worktrees/builder-4', 'overstory/builder-4/t-4', 'main', 0, '', '', 'shell', '', 'echo draft > c; test -e "$HOME/go" && echo c > c', 0, 0, '', '', 'overstory-my_project-builder-4', 24044, 1, '', '', '', 'exited', 'its command exited with status 1', 1, '2020-01-01T12:00:01.449Z', '2020-01-01T12:00:01.675Z', '2020-01-01T12:00:01.706Z', '2020-01-01T12:00:01.675Z', 0, 0, NULL);
      INSERT INTO "agents" VALUES ('builder-5', 'session-1798510726471-builder-5', 'builder', 0, 0, '', 0, 't-1', 't-5', '', '', '["d","README.md"]', 0, '@ROOT@/.overstory/worktrees/builder-5', 'overstory/builder-5/t-5', 'main', 0, '', '', 'shell', '', 'echo edited >> README.md; echo half > d; test -e "$HOME/go" || sleep 600; echo d > d', 0, 0, '', '', 'overstory-my_project-builder-5', 24046, 1, '', '', '', 'stopped', 'its run has ended', 0, '2020-01-01T12:00:01.471Z', '2020-01-01T12:00:01.651Z', '2020-01-01T12:00:02.739Z', '2020-01-01T12:00:01.651Z', 0, 0, NULL);
      INSERT INTO "agents" VALUES ('bob', 'session-1798510728468-bob', 'builder', 0, 0, '', 0, '', 't-8', '', '', '["y"]', 1, '@ROOT@/.overstory/worktrees/bob', 'overstory/bob/t-8', 'main', 0, '', '', 'shell', '', 'echo y > y', 0, 0, '', '', 'overstory-my_project-bob', 24500, 1, '', '', '', 'finished', '', 0, '2020-01-01T12:00:03.468Z', '2020-01-01T12:00:03.514Z', '2020-01-01T12:00:03.599Z', '2020-01-01T12:00:03.514Z', 0, 0, NULL);
      INSERT INTO "agents" VALUES ('cat', 'session-1798510728719-cat', 'builder', 0, 0, '', 0, '', 't-9', '', '', '["z"]', 0, '@ROOT@/.overstory/worktrees/cat', 'overstory/cat/t-9', 'main', 0, '', '', 'shell', '', 'overstory task request t-9 cancel --reason "Nobody needs a z"; sleep 600', 0, 0, '', '', 'overstory-my_project-cat', 24576, 1, '', '', '', 'stopped', 'by orchestrator', 0, '2020-01-01T12:00:03.719Z', '2020-01-01T12:00:03.793Z', '2020-01-01T12:00:03.901Z', '2020-01-01T12:00:03.793Z', 0, 0, NULL);
      INSERT INTO "events" VALUES (1, '2020-01-01T12:00:01.651Z', 'spawn', 'info', 'builder-5', 't-5', 't-1', '', 'builder on shell', 'null');
      INSERT INTO "events" VALUES (2, '2020-01-01T12:00:01.676Z', 'spawn', 'info', 'builder-4', 't-4', 't-1', '', 'builder on shell', 'null');
      INSERT INTO "events" VALUES (3, '2020-01-01T12:00:01.682Z', 'spawn', 'info', 'builder-2', 't-2', 't-1', '', 'builder on shell', 'null');
      INSERT INTO "events" VALUES (4, '2020-01-01T12:00:01.706Z', 'session_end', 'error', 'builder-4', 't-4', 't-1', '', 'exited: its command exited with status 1', 'null');
      INSERT INTO "events" VALUES (5, '2020-01-01T12:00:01.716Z', 'parked', 'error', 'builder-4', 't-4', 't-1', '', 'its command exited with status 1', 'null');
      INSERT INTO "events" VALUES (6, '2020-01-01T12:00:01.770Z', 'done', 'info', 'builder-2', 't-2', 't-1', '', 'Write a', 'null');
      INSERT INTO "events" VALUES (7, '2020-01-01T12:00:01.774Z', 'session_end', 'info', 'builder-2', 't-2', 't-1', '', 'finished', 'null');
      INSERT INTO "events" VALUES (8, '2020-01-01T12:00:01.865Z', 'gating', 'debug', 'builder-2', 't-2', 't-1', '', '', 'null');
      INSERT INTO "events" VALUES (9, '2020-01-01T12:00:01.968Z', 'landed', 'info', 'builder-2', 't-2', 't-1', '', 'ac99f8c on main', 'null');
      INSERT INTO "events" VALUES (10, '2020-01-01T12:00:02.139Z', 'spawn', 'info', 'builder-3', 't-3', 't-1', '', 'builder on shell', 'null');
      INSERT INTO "events" VALUES (11, '2020-01-01T12:00:02.220Z', 'done', 'info', 'builder-3', 't-3', 't-1', '', 'Write b', 'null');
      INSERT INTO "events" VALUES (12, '2020-01-01T12:00:02.224Z', 'session_end', 'info', 'builder-3', 't-3', 't-1', '', 'finished', 'null');
      INSERT INTO "events" VALUES (13, '2020-01-01T12:00:02.339Z', 'gating', 'debug', 'builder-3', 't-3', 't-1', '', '', 'null');
      INSERT INTO "events" VALUES (14, '2020-01-01T12:00:02.377Z', 'gating', 'debug', 'builder-3', 't-3', 't-1', '', '', 'null');
      INSERT INTO "events" VALUES (15, '2020-01-01T12:00:02.461Z', 'landed', 'info', 'builder-3', 't-3', 't-1', '', 'c03cea8 on main', 'null');
      INSERT INTO "events" VALUES (16, '2020-01-01T12:00:02.781Z', 'session_end', 'info', 'builder-5', 't-5', 't-1', '', 'stopped: its run has ended', 'null');
      INSERT INTO "events" VALUES (17, '2020-01-01T12:00:03.305Z', 'spawn', 'info', 'ann', 't-7', '', '', 'builder on shell', 'null');
      INSERT INTO "events" VALUES (18, '2020-01-01T12:00:03.383Z', 'done', 'info', 'ann', 't-7', '', '', 'Write x', 'null');
      INSERT INTO "events" VALUES (19, '2020-01-01T12:00:03.383Z', 'mail_sent', 'info', 'ann', 't-7', '', '', 'to orchestrator: Done: t-7 Write x', 'null');
      INSERT INTO "events" VALUES (20, '2020-01-01T12:00:03.397Z', 'session_end', 'info', 'ann', 't-7', '', '', 'finished', 'null');
      INSERT INTO "events" VALUES (21, '2020-01-01T12:00:03.514Z', 'spawn', 'info', 'bob', 't-8', '', '', 'builder on shell', 'null');
      INSERT INTO "events" VALUES (22, '2020-01-01T12:00:03.581Z', 'done', 'info', 'bob', 't-8', '', '', 'Write y', 'null');
      INSERT INTO "events" VALUES (23, '2020-01-01T12:00:03.581Z', 'mail_sent', 'info', 'bob', 't-8', '', '', 'to orchestrator: Done: t-8 Write y', 'null');
      INSERT INTO "events" VALUES (24, '2020-01-01T12:00:03.599Z', 'session_end', 'info', 'bob', 't-8', '', '', 'finished', 'null');
      INSERT INTO "events" VALUES (25, '2020-01-01T12:00:03.794Z', 'spawn', 'info', 'cat', 't-9', '', '', 'builder on shell', 'null');
      INSERT INTO "events" VALUES (26, '2020-01-01T12:00:03.832Z', 'mail_sent', 'info', 'cat', 't-9', '', '', 'to orchestrator: A cancel request on t-9', 'null');
      INSERT INTO "events" VALUES (27, '2020-01-01T12:00:03.922Z', 'session_end', 'info', 'cat', 't-9', '', '', 'stopped: by orchestrator', 'null');
      INSERT INTO "events" VALUES (28, '2020-01-01T12:00:04.176Z', 'spawn', 'info', 'dan', 't-10', '', '', 'scout on claude', 'null');
      INSERT INTO "events" VALUES (29, '2020-01-01T12:00:04.198Z', 'session_start', 'debug', 'dan', 't-10', '', '', '', 'null');
      INSERT INTO "events" VALUES (30, '2020-01-01T12:00:04.240Z', 'turn_start', 'debug', 'dan', 't-10', '', '', '', 'null');
      INSERT INTO "events" VALUES (31, '2020-01-01T12:00:04.284Z', 'tool_start', 'debug', 'dan', 't-10', '', 'Read', 'Read README.md', 'null');
      INSERT INTO "events" VALUES (32, '2020-01-01T12:00:04.319Z', 'tool_end', 'debug', 'dan', 't-10', '', 'Read', 'Read README.md', 'null');
      INSERT INTO "events" VALUES (33, '2020-01-01T12:00:04.356Z', 'landed', 'info', 'dan', 't-10', '', '', 'nothing to land', 'null');
      INSERT INTO "events" VALUES (34, '2020-01-01T12:00:04.360Z', 'mail_sent', 'info', 'dan', 't-10', '', '', 'to orchestrator: Done: t-10 Read the README', 'null');
      INSERT INTO "events" VALUES (35, '2020-01-01T12:00:04.383Z', 'turn_end', 'debug', 'dan', 't-10', '', '', '', 'null');
      INSERT INTO "events" VALUES (36, '2020-01-01T12:00:04.426Z', 'session_end', 'info', 'dan', 't-10', '', '', 'finished', 'null');
      INSERT INTO "events" VALUES (37, '2020-01-01T12:00:04.460Z', 'mail_sent', 'info', 'ann', 't-7', '', '', 'to orchestrator: Which case?', 'null');
      INSERT INTO "events" VALUES (38, '2020-01-01T12:00:04.484Z', 'mail_sent', 'info', 'orchestrator', '', '', '', 'to ann: Re: Which case?', 'null');
      INSERT INTO "events" VALUES (39, '2020-01-01T12:00:04.502Z', 'mail_sent', 'info', 'orchestrator', '', '', '', 'to bob: Größe', 'null');
      INSERT INTO "events" VALUES (40, '2020-01-01T12:00:04.644Z', 'halt', 'debug', '', '', '', '', '', 'null');
      INSERT INTO "events" VALUES (41, '2020-01-01T12:00:04.718Z', 'halt', 'debug', '', '', '', '', '', 'null');
      INSERT INTO "groups" VALUES ('group-d9fe2605', 'letters', 'orchestrator', '["t-7","t-8"]', 0, '2020-01-01T12:00:03.147Z', NULL);
      INSERT INTO "groups" VALUES ('group-72e891a8', 'workers of orchestrator', 'orchestrator', '["t-9","t-10"]', 1, '2020-01-01T12:00:03.719Z', NULL);
      INSERT INTO "board" VALUES (30, '{"acceptParallel":1}');
      INSERT INTO "cards" VALUES (1, '', '', '', 0, 0, 'epic', 0, 0, 'Letters', '', '', '', 3, '', 'S', '[]', '[]', '[]', NULL, '{}', 'doing', '{"live":5,"done":2,"held":1,"lanes":1,"started":3}', 0, 'owner', '', NULL, '', '', '{"parallel":4,"target":"main","gate":["test ! -e broken"],"plan":"plan.md","budgetUsd":20,"approvedAt":"2020-01-01T12:00:01.397Z"}', '', '', 'null', '', '', 0, 'owner', 13, '2020-01-01T12:00:01.397Z', '2020-01-01T12:00:02.726Z', '2020-01-01T12:00:01.443Z');
      INSERT INTO "cards" VALUES (2, '', '1', '', 0, 0, 'subtask', 1, 0, 'Write a', '', '', '', 3, '', 'S', '[]', '[]', '["a"]', NULL, '{"command":"echo a \u003e a"}', 'done', '{}', 0, '', '', NULL, '', '', 'null', '', 'builder-2', '{"branch":"overstory/builder-2/t-2","landedSha":"ac99f8c328af312e8ba5c30dce11f8956fe242ee"}', '', '', 0, 'owner', 8, '2020-01-01T12:00:01.397Z', '2020-01-01T12:00:01.952Z', '2020-01-01T12:00:01.952Z');
      INSERT INTO "cards" VALUES (3, '', '2', '', 0, 0, 'subtask', 1, 1, 'Write b', '', '', '', 3, '', 'S', '[]', '[]', '["b"]', 'test -e a', '{"command":"echo b \u003e b"}', 'done', '{}', 0, '', '', NULL, '', '', 'null', '', 'builder-3', '{"branch":"overstory/builder-3/t-3","landedSha":"c03cea8e022083b72bfb68398868d6a7e6809368"}', '', '', 0, 'owner', 12, '2020-01-01T12:00:01.397Z', '2020-01-01T12:00:02.460Z', '2020-01-01T12:00:02.460Z');
      INSERT INTO "cards" VALUES (4, '', '3', '', 0, 0, 'subtask', 1, 2, 'Write c', '', '', '', 3, '', 'S', '[]', '[]', '["c"]', NULL, '{"command":"echo draft \u003e c; test -e \"$HOME/go\" \u0026\u0026 echo c \u003e c"}', 'todo', '{}', 0, 'overstory', 'its command exited with status 1', NULL, '', '', 'null', '', 'builder-4', '{"branch":"overstory/builder-4/t-4"}', '', '', 0, 'owner', 5, '2020-01-01T12:00:01.397Z', '2020-01-01T12:00:01.706Z', '2020-01-01T12:00:01.706Z');
      INSERT INTO "cards" VALUES (5, '', '4', '', 0, 0, 'subtask', 1, 3, 'Write d', '', '', '', 3, '', 'S', '[]', '[]', '["d","README.md"]', NULL, '{"command":"echo edited \u003e\u003e README.md; echo half \u003e d; test -e \"$HOME/go\" || sleep 600; echo d \u003e d"}', 'doing', '{}', 0, '', '', NULL, '', '', 'null', 'builder-5', 'builder-5', '{"branch":"overstory/builder-5/t-5"}', '', '', 0, 'owner', 3, '2020-01-01T12:00:01.397Z', '2020-01-01T12:00:01.470Z', '2020-01-01T12:00:01.470Z');
      INSERT INTO "cards" VALUES (6, '', '5', '', 0, 0, 'subtask', 1, 4, 'Write e', '', '', '', 3, '', 'S', '[]', '[]', '["e"]', NULL, '{"command":"echo e \u003e e"}', 'planned', '{}', 0, '', '', NULL, '', '', 'null', '', '', 'null', '', '', 0, 'owner', 1, '2020-01-01T12:00:01.397Z', '2020-01-01T12:00:01.397Z', '2020-01-01T12:00:01.397Z');
      INSERT INTO "cards" VALUES (7, '', '', '', 0, 0, 'subtask', 0, 1, 'Write x', 'write x', 'One line is enough.', '', 1, '2030-01-02', 'S', '["letters"]', '[]', '["x"]', NULL, '{}', 'doing', '{}', 0, '', '', NULL, 'c03cea8e022083b72bfb68398868d6a7e6809368', '', 'null', 'ann', 'ann', '{"branch":"overstory/ann/t-7"}', 'done', 'r-3', 1, 'owner', 30, '2020-01-01T12:00:02.869Z', '2020-01-01T12:00:04.555Z', '2020-01-01T12:00:03.234Z');
      INSERT INTO "cards" VALUES (8, '', '', '', 0, 0, 'subtask', 0, 2, 'Write y', 'write y', '', 'It is there', 3, '', 'M', '[]', '[]', '[]', 'test -e y', '{}', 'doing', '{}', 0, '', '', NULL, 'c03cea8e022083b72bfb68398868d6a7e6809368', '', 'null', 'bob', 'bob', '{"branch":"overstory/bob/t-8"}', 'done', 'r-4', 1, 'owner', 22, '2020-01-01T12:00:02.914Z', '2020-01-01T12:00:03.578Z', '2020-01-01T12:00:03.467Z');
      INSERT INTO "cards" VALUES (9, '', '', '', 0, 0, 'subtask', 0, 3, 'Write z', 'write z', '', '', 3, '', 'S', '[]', '[{"text":"Draft","done":true},{"text":"Polish","done":false}]', '[]', NULL, '{}', 'doing', '{}', 0, '', '', NULL, 'c03cea8e022083b72bfb68398868d6a7e6809368', '', 'null', 'cat', 'cat', '{"branch":"overstory/cat/t-9"}', '', '', 1, 'owner', 24, '2020-01-01T12:00:02.973Z', '2020-01-01T12:00:03.830Z', '2020-01-01T12:00:03.713Z');
      INSERT INTO "cards" VALUES (10, '', '', '', 0, 0, 'subtask', 0, 4, 'Read the README', 'read the readme', '', '', 3, '', 'S', '[]', '[]', '[]', NULL, '{}', 'done', '{}', 0, '', '', NULL, 'c03cea8e022083b72bfb68398868d6a7e6809368', '', 'null', '', 'dan', '{"branch":"overstory/dan/t-10"}', '', '', 0, 'owner', 28, '2020-01-01T12:00:04.063Z', '2020-01-01T12:00:04.355Z', '2020-01-01T12:00:04.355Z');
      INSERT INTO "cards" VALUES (11, '', '', '', 0, 0, 'subtask', 0, 5, 'Write w', 'write w', '', '', 3, '', 'S', '[]', '[]', '[]', NULL, '{}', 'planned', '{}', 0, '', '', NULL, 'c03cea8e022083b72bfb68398868d6a7e6809368', '', 'null', '', '', 'null', '', '', 0, 'owner', 30, '2020-01-01T12:00:04.554Z', '2020-01-01T12:00:04.555Z', '2020-01-01T12:00:04.554Z');
      INSERT INTO "card_links" VALUES (2, 3);
      INSERT INTO "card_links" VALUES (5, 6);
      INSERT INTO "card_links" VALUES (7, 11);
      INSERT INTO "card_comments" VALUES (1, 4, 'overstory', '', 'parked: its command exited with status 1', 0, 0, '2020-01-01T12:00:01.706Z');
      INSERT INTO "card_comments" VALUES (2, 2, 'agent:builder-2', '', 'Write a', 0, 1, '2020-01-01T12:00:01.952Z');
      INSERT INTO "card_comments" VALUES (3, 2, 'overstory', '', 'landed on main as ac99f8c328af312e8ba5c30dce11f8956fe242ee', 1, 0, '2020-01-01T12:00:01.952Z');
      INSERT INTO "card_comments" VALUES (4, 3, 'agent:builder-3', '', 'Write b', 0, 1, '2020-01-01T12:00:02.460Z');
      INSERT INTO "card_comments" VALUES (5, 3, 'overstory', '', 'landed on main as c03cea8e022083b72bfb68398868d6a7e6809368', 1, 0, '2020-01-01T12:00:02.460Z');
      INSERT INTO "card_comments" VALUES (6, 7, 'owner', '', 'Mind the newline', 0, 0, '2020-01-01T12:00:03.032Z');
      INSERT INTO "card_comments" VALUES (7, 10, 'agent:dan', '', 'It is all there', 0, 1, '2020-01-01T12:00:04.355Z');
      INSERT INTO "card_comments" VALUES (8, 10, 'overstory', '', 'done with nothing to land', 1, 0, '2020-01-01T12:00:04.355Z');
      INSERT INTO "holds" VALUES (1, 4, 'builder-4', 1, 1, '{"head":"4e20d6f54bb5abb3e3508762a7822af1417ae696"}', '', 0, 'overstory/builder-4/t-4', '', '', '2020-01-01T12:00:01.443Z', '2020-01-01T12:00:01.706Z', 'rejected');
      INSERT INTO "holds" VALUES (2, 5, 'builder-5', 1, 1, '{"head":"4e20d6f54bb5abb3e3508762a7822af1417ae696"}', '', 0, 'overstory/builder-5/t-5', '', '', '2020-01-01T12:00:01.470Z', NULL, '');
      INSERT INTO "holds" VALUES (3, 2, 'builder-2', 1, 1, '{"head":"4e20d6f54bb5abb3e3508762a7822af1417ae696"}', '', 0, 'overstory/builder-2/t-2', 'ac99f8c328af312e8ba5c30dce11f8956fe242ee', '', '2020-01-01T12:00:01.511Z', '2020-01-01T12:00:01.952Z', 'accepted');
      INSERT INTO "holds" VALUES (4, 3, 'builder-3', 1, 1, '{"head":"ac99f8c328af312e8ba5c30dce11f8956fe242ee"}', '2', 0, 'overstory/builder-3/t-3', 'c03cea8e022083b72bfb68398868d6a7e6809368', '', '2020-01-01T12:00:01.995Z', '2020-01-01T12:00:02.460Z', 'accepted');
      INSERT INTO "holds" VALUES (5, 7, 'ann', 1, 0, '{"head":"c03cea8e022083b72bfb68398868d6a7e6809368"}', '', 0, 'overstory/ann/t-7', '', '', '2020-01-01T12:00:03.234Z', NULL, '');
      INSERT INTO "holds" VALUES (6, 8, 'bob', 1, 0, '{"head":"c03cea8e022083b72bfb68398868d6a7e6809368"}', '', 0, 'overstory/bob/t-8', '', '', '2020-01-01T12:00:03.467Z', NULL, '');
      INSERT INTO "holds" VALUES (7, 9, 'cat', 1, 0, '{"head":"c03cea8e022083b72bfb68398868d6a7e6809368"}', '', 0, 'overstory/cat/t-9', '', '', '2020-01-01T12:00:03.713Z', NULL, '');
      INSERT INTO "holds" VALUES (8, 10, 'dan', 1, 0, '{"head":"c03cea8e022083b72bfb68398868d6a7e6809368"}', '', 0, 'overstory/dan/t-10', '', '', '2020-01-01T12:00:04.094Z', '2020-01-01T12:00:04.355Z', 'accepted');
      INSERT INTO "requests" VALUES (1, 2, 'builder-2', '', 'done', 'Write a', CAST('{}' AS BLOB), CAST('{"head":"54428482286ec0bf8d3ac23885145587e3251a92","files":["a"],"stat":" a | 1 +\n 1 file changed, 1 insertion(+)","commits":[{"sha":"54428482286ec0bf8d3ac23885145587e3251a92","subject":"Write a"}]}' AS BLOB), '[]', '', 4, 'accepted', '2020-01-01T12:00:01.766Z', '2020-01-01T12:00:01.952Z', '', 'overstory', 8);
      INSERT INTO "requests" VALUES (2, 3, 'builder-3', '', 'done', 'Write b', CAST('{}' AS BLOB), CAST('{"head":"a84e6753deaf5883820a4e44611cb6c25decade9","files":["b"],"stat":" b | 1 +\n 1 file changed, 1 insertion(+)","commits":[{"sha":"a84e6753deaf5883820a4e44611cb6c25decade9","subject":"Write b"}]}' AS BLOB), '[]', '', 9, 'accepted', '2020-01-01T12:00:02.219Z', '2020-01-01T12:00:02.460Z', '', 'overstory', 12);
      INSERT INTO "requests" VALUES (3, 7, 'ann', '', 'done', 'Write x', CAST('{}' AS BLOB), CAST('{"head":"03e757d1d7a65138114644879855d5fba4e5cf57","files":["x"],"stat":" x | 1 +\n 1 file changed, 1 insertion(+)","commits":[{"sha":"03e757d1d7a65138114644879855d5fba4e5cf57","subject":"Write x"}]}' AS BLOB), '[]', 'landing', 19, 'pending', '2020-01-01T12:00:03.381Z', NULL, '', '', 20);
      INSERT INTO "requests" VALUES (4, 8, 'bob', '', 'done', 'Write y', CAST('{}' AS BLOB), CAST('{"head":"b17d0bdab14d4316c6574acffcd771eb2f30d35a","files":["y"],"stat":" y | 1 +\n 1 file changed, 1 insertion(+)","commits":[{"sha":"b17d0bdab14d4316c6574acffcd771eb2f30d35a","subject":"Write y"}]}' AS BLOB), '[]', 'landing', 21, 'pending', '2020-01-01T12:00:03.578Z', NULL, '', '', 22);
      INSERT INTO "requests" VALUES (5, 9, 'cat', '', 'cancel', 'Nobody needs a z', CAST('{}' AS BLOB), NULL, '[]', '', 23, 'pending', '2020-01-01T12:00:03.830Z', NULL, '', '', 24);
      INSERT INTO "requests" VALUES (6, 10, 'dan', '', 'done', 'It is all there', CAST('{}' AS BLOB), CAST('{"files":null,"commits":null}' AS BLOB), '[]', '', 26, 'accepted', '2020-01-01T12:00:04.354Z', '2020-01-01T12:00:04.355Z', '', 'overstory', 28);
      INSERT INTO "agent_scopes" VALUES ('builder-4', 1, 'run', 1);
      INSERT INTO "agent_scopes" VALUES ('builder-5', 1, 'run', 1);
      INSERT INTO "agent_scopes" VALUES ('builder-2', 1, 'run', 1);
      INSERT INTO "agent_scopes" VALUES ('builder-3', 1, 'run', 1);
      INSERT INTO "agent_scopes" VALUES ('ann', 0, 'work', 1);
      INSERT INTO "agent_scopes" VALUES ('bob', 0, 'work', 1);
      INSERT INTO "agent_scopes" VALUES ('cat', 0, 'work', 1);
      INSERT INTO "agent_scopes" VALUES ('dan', 0, 'work', 1);
      INSERT INTO "spend_totals" VALUES (1, 'dan', 't-10', '', 'scout', 'small', 1, 1000, 200, 30, 4, 0);
      INSERT INTO "spend_calls" VALUES ('m1', 1, 1000, 200, 30, 4, 0);
      INSERT INTO "spend_cursors" VALUES ('dan', '{"@HOME@/talk.jsonl":185}');
      INSERT INTO "merge_queue" VALUES (1, 'overstory/builder-2/t-2', 'merged', '{"entry":{"id":1,"branchName":"overstory/builder-2/t-2","head":"54428482286ec0bf8d3ac23885145587e3251a92","target":"main","taskId":"t-2","agentName":"builder-2","title":"Write a","request":"r-1","auto":true,"scripted":true,"filesModified":["a"],"scope":["a"],"forbidden":[".claude/.gitignore",".claude/CLAUDE.md",".overstory/.gitignore",".overstory/agents",".overstory/specs"],"omit":["plan.md"],"gate":["test ! -e broken"],"status":"merged","resolvedTier":"clean-merge","commit":"ac99f8c328af312e8ba5c30dce11f8956fe242ee","log":"@ROOT@/.overstory/logs/gate/20261229-021846-ac99f8c3-1393900192.log","enqueuedAt":"2020-01-01T12:00:01.77Z","settledAt":"2020-01-01T12:00:01.952Z"},"outcome":"landed"}', '{"Revision":0,"Scratch":"","Resolved":"","Rounds":0,"Warnings":null}');
      INSERT INTO "merge_queue" VALUES (2, 'overstory/builder-3/t-3', 'merged', '{"entry":{"id":2,"branchName":"overstory/builder-3/t-3","head":"a84e6753deaf5883820a4e44611cb6c25decade9","target":"main","taskId":"t-3","agentName":"builder-3","title":"Write b","request":"r-2","auto":true,"scripted":true,"filesModified":["b"],"scope":["b"],"forbidden":[".claude/.gitignore",".claude/CLAUDE.md",".overstory/.gitignore",".overstory/agents",".overstory/specs"],"omit":["plan.md"],"gate":["test ! -e broken"],"accept":"test -e a","status":"merged","resolvedTier":"clean-merge","commit":"c03cea8e022083b72bfb68398868d6a7e6809368","log":"@ROOT@/.overstory/logs/gate/20261229-021847-c03cea8e-3597899675.log","enqueuedAt":"2020-01-01T12:00:02.22Z","settledAt":"2020-01-01T12:00:02.46Z"},"outcome":"landed"}', '{"Revision":0,"Scratch":"","Resolved":"","Rounds":0,"Warnings":null}');
      INSERT INTO "merge_queue" VALUES (3, 'overstory/ann/t-7', 'pending', '{"entry":{"id":0,"branchName":"overstory/ann/t-7","head":"03e757d1d7a65138114644879855d5fba4e5cf57","target":"main","taskId":"t-7","agentName":"ann","title":"Write x","description":"One line is enough.","request":"r-3","auto":false,"scripted":true,"filesModified":["x"],"scope":["x"],"forbidden":[".claude/.gitignore",".claude/CLAUDE.md",".overstory/.gitignore",".overstory/agents",".overstory/specs"],"gate":["test ! -e broken"],"status":"pending","enqueuedAt":"2020-01-01T12:00:03.383Z"},"outcome":""}', '{"Revision":0,"Scratch":"","Resolved":"","Rounds":0,"Warnings":null}');
      INSERT INTO "merge_queue" VALUES (4, 'overstory/bob/t-8', 'pending', '{"entry":{"id":0,"branchName":"overstory/bob/t-8","head":"b17d0bdab14d4316c6574acffcd771eb2f30d35a","target":"main","taskId":"t-8","agentName":"bob","title":"Write y","request":"r-4","auto":false,"scripted":true,"filesModified":["y"],"scope":["y"],"forbidden":[".claude/.gitignore",".claude/CLAUDE.md",".overstory/.gitignore",".overstory/agents",".overstory/specs"],"gate":["test ! -e broken"],"accept":"test -e y","status":"pending","enqueuedAt":"2020-01-01T12:00:03.58Z"},"outcome":""}', '{"Revision":0,"Scratch":"","Resolved":"","Rounds":0,"Warnings":null}');
      INSERT INTO "merge_passes" VALUES (1, '370c976e2dcf584855fc9b851e7523b2c468176533abd4edc312904d95b366fa');
      INSERT INTO "merge_passes" VALUES (2, '05b01b4d6ae21524c1f419dc14ec25e81c79d9186bde06ed9cd47e3d5be1c6a6');
      INSERT INTO "merge_passes" VALUES (3, 'dc5a25cf501b3484e83ccf5ae25b6f62e51d821eff1330330d6a25d4358c580d');
      INSERT INTO "merge_passes" VALUES (4, '763c0013c9a69265fa560714b2ca005619659f2eaa5c28d7631e502f81925da2');
      DELETE FROM sqlite_sequence;
      INSERT INTO "sqlite_sequence" VALUES ('cards', 11);
      INSERT INTO "sqlite_sequence" VALUES ('holds', 8);
      INSERT INTO "sqlite_sequence" VALUES ('events', 41);
      INSERT INTO "sqlite_sequence" VALUES ('card_comments', 8);
      INSERT INTO "sqlite_sequence" VALUES ('requests', 6);
      INSERT INTO "sqlite_sequence" VALUES ('merge_queue', 4);
      CREATE INDEX agents_running ON agents (started_at) WHERE phase NOT IN ('finished', 'stopped', 'exited', 'dead', 'suspended', 'inherited');
      CREATE INDEX agents_present ON agents (started_at) WHERE NOT cleared;
      CREATE INDEX agents_by_branch ON agents (branch);
      CREATE INDEX events_by_agent ON events (agent);
      CREATE INDEX events_by_task ON events (task);
      CREATE INDEX groups_open ON groups (created_at) WHERE completed_at IS NULL;
      CREATE UNIQUE INDEX cards_key ON cards (key) WHERE key != '';
      CREATE INDEX cards_rank     ON cards (parent, rank);
      CREATE INDEX cards_title    ON cards (parent, title_key) WHERE title_key != '';
      CREATE INDEX cards_waiting  ON cards (parent, prio, rank) WHERE kind = 'subtask' AND status IN ('planned', 'todo');
      CREATE INDEX cards_stories  ON cards (parent) WHERE kind = 'story';
      CREATE INDEX cards_expiry   ON cards (expires_at) WHERE expires_at IS NOT NULL AND cascade_id = '';
      CREATE INDEX cards_cascade  ON cards (cascade_id) WHERE cascade_id != '';
      CREATE INDEX cards_holder   ON cards (held_by) WHERE held_by != '';
      CREATE INDEX cards_run      ON cards (rank) WHERE run != 'null';
      CREATE INDEX cards_creator  ON cards (created_by);
      CREATE INDEX cards_revision ON cards (revision);
      CREATE INDEX card_links_blocker ON card_links (blocker);
      CREATE INDEX card_comments_card ON card_comments (card);
      CREATE UNIQUE INDEX holds_open ON holds (card) WHERE ended_at IS NULL;
      CREATE INDEX holds_card   ON holds (card);
      CREATE INDEX holds_agent  ON holds (agent);
      CREATE INDEX holds_branch ON holds (branch);
      CREATE INDEX requests_card     ON requests (card);
      CREATE INDEX requests_pending  ON requests (id) WHERE status = 'pending';
      CREATE INDEX requests_revision ON requests (revision);
      CREATE TRIGGER spend_call_added AFTER INSERT ON spend_calls BEGIN
      	UPDATE spend_totals SET
      		calls            = calls + 1,
      		input            = input + new.input,
      		output           = output + new.output,
      		cache_read       = cache_read + new.cache_read,
      		cache_write      = cache_write + new.cache_write,
      		cache_write_hour = cache_write_hour + new.cache_write_hour
      	WHERE id = new.total;
      END;
      CREATE TRIGGER spend_call_grew AFTER UPDATE ON spend_calls BEGIN
      	UPDATE spend_totals SET
      		input            = input + new.input - old.input,
      		output           = output + new.output - old.output,
      		cache_read       = cache_read + new.cache_read - old.cache_read,
      		cache_write      = cache_write + new.cache_write - old.cache_write,
      		cache_write_hour = cache_write_hour + new.cache_write_hour - old.cache_write_hour
      	WHERE id = new.total;
      END;
      CREATE UNIQUE INDEX merge_queue_open ON merge_queue (branch) WHERE status IN ('pending', 'merging');
      COMMIT;
      PRAGMA journal_mode = wal;
  - path: .git/overstory/board.db-changes/
    mode: "700"
  - path: .git/overstory/board.db-changes/bell
    mode: "600"
    text: |2+

  - path: .git/overstory/config/config.yaml
    mode: "644"
    text: |
      # overstory's settings for this project. Commit this file, and keep what is
      # yours alone in config.local.yaml beside it. To see every key and its value:
      #   overstory config get

      project:
        name: my project
        canonicalBranch: main
        # Work lands only when each of these commands passes on the merged result.
        qualityGates:
          - test ! -e broken

      run:
        parallel: 4 # tasks at a time

      worktrees:
        # Untracked files, such as .env, that a new worktree needs.
        copy: []
        # A command that makes a new worktree able to build.
        setup: ""
      prices:
        small:
          input: 2
          output: 10
      budget:
        maxUsd: 50
  - path: .git/overstory/locks/
    mode: "700"
  - path: .git/overstory/locks/alive-ann
    mode: "600"
  - path: .git/overstory/locks/alive-bob
    mode: "600"
  - path: .git/overstory/locks/alive-builder-2
    mode: "600"
  - path: .git/overstory/locks/alive-builder-3
    mode: "600"
  - path: .git/overstory/locks/alive-builder-4
    mode: "600"
  - path: .git/overstory/locks/alive-builder-5
    mode: "600"
  - path: .git/overstory/locks/alive-cat
    mode: "600"
  - path: .git/overstory/locks/alive-dan
    mode: "600"
  - path: .git/overstory/locks/busy-ann
    mode: "600"
  - path: .git/overstory/locks/busy-bob
    mode: "600"
  - path: .git/overstory/locks/busy-builder-2
    mode: "600"
  - path: .git/overstory/locks/busy-builder-3
    mode: "600"
  - path: .git/overstory/locks/busy-builder-4
    mode: "600"
  - path: .git/overstory/locks/busy-builder-5
    mode: "600"
  - path: .git/overstory/locks/busy-cat
    mode: "600"
  - path: .git/overstory/locks/busy-dan
    mode: "600"
  - path: .git/overstory/locks/import
    mode: "600"
  - path: .git/overstory/locks/loop
    mode: "600"
  - path: .git/overstory/locks/revert
    mode: "600"
  - path: .git/overstory/locks/scratch-landing
    mode: "600"
  - path: .git/overstory/locks/worktree-ann
    mode: "600"
  - path: .git/overstory/locks/worktree-bob
    mode: "600"
  - path: .git/overstory/locks/worktree-builder-2
    mode: "600"
  - path: .git/overstory/locks/worktree-builder-3
    mode: "600"
  - path: .git/overstory/locks/worktree-builder-4
    mode: "600"
  - path: .git/overstory/locks/worktree-builder-5
    mode: "600"
  - path: .git/overstory/locks/worktree-cat
    mode: "600"
  - path: .git/overstory/locks/worktree-dan
    mode: "600"
  - path: .git/overstory/loop.log
    mode: "600"
  - path: .git/overstory/mail.db
    mode: "600"
    sql: |
      PRAGMA user_version = 1;
      BEGIN;
      CREATE TABLE migrations (owner TEXT PRIMARY KEY, applied INTEGER NOT NULL);
      CREATE TABLE messages (
      	-- The TypeScript overstory drops a table whose text lacks one of these words:
      	-- CHECK worker_done worker_died decision_gate
      	id         TEXT PRIMARY KEY,
      	from_agent TEXT NOT NULL,
      	to_agent   TEXT NOT NULL,
      	subject    TEXT NOT NULL,
      	type       TEXT NOT NULL DEFAULT 'status',
      	priority   TEXT NOT NULL DEFAULT 'normal',
      	thread_id  TEXT,
      	read       INTEGER NOT NULL DEFAULT 0,
      	created_at TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ')),
      	send_key   TEXT,
      	unanswered INTEGER NOT NULL DEFAULT 0,
      	payload    TEXT,
      	body       TEXT NOT NULL
      );
      CREATE TABLE inboxes (agent TEXT PRIMARY KEY, unread INTEGER NOT NULL) WITHOUT ROWID;
      INSERT INTO "migrations" VALUES ('mail', 1);
      INSERT INTO "messages" VALUES ('msg-emwxrhpqzzeq', 'ann', 'orchestrator', 'Done: t-7 Write x', 'worker_done', 'normal', NULL, 0, '2020-01-01T12:00:03.391Z', 'IGDZWJN62ZRP2EDOH2VJ6NV3YR', 0, '{"beadId":"t-7","branch":"overstory/ann/t-7","exitCode":0,"filesModified":["x"],"taskId":"t-7"}', 'Write x');
      INSERT INTO "messages" VALUES ('msg-lqs5hthktwdl', 'bob', 'orchestrator', 'Done: t-8 Write y', 'worker_done', 'normal', NULL, 0, '2020-01-01T12:00:03.594Z', 'HPPLXEVN4QF6QKLCHRPDNY33VA', 0, '{"beadId":"t-8","branch":"overstory/bob/t-8","exitCode":0,"filesModified":["y"],"taskId":"t-8"}', 'Write y');
      INSERT INTO "messages" VALUES ('msg-jou4oj2zpyzz', 'cat', 'orchestrator', 'A cancel request on t-9', 'status', 'normal', NULL, 0, '2020-01-01T12:00:03.839Z', 'QYFZ7PATPVKAVPRBJPSWJ2V2KS', 0, NULL, 'Nobody needs a z

      The owner or the coordinator decides it. See: overstory board inbox');
      INSERT INTO "messages" VALUES ('msg-4jzcntquz6zg', 'dan', 'orchestrator', 'Done: t-10 Read the README', 'worker_done', 'normal', NULL, 0, '2020-01-01T12:00:04.364Z', 'YFIW6BQXB3DO43E7RXLJS6TZPQ', 0, '{"beadId":"t-10","branch":"overstory/dan/t-10","exitCode":0,"filesModified":[],"taskId":"t-10"}', 'It is all there');
      INSERT INTO "messages" VALUES ('msg-pyo7ru4v5klu', 'ann', 'orchestrator', 'Which case?', 'question', 'normal', NULL, 0, '2020-01-01T12:00:04.452Z', NULL, 0, NULL, 'x or X?');
      INSERT INTO "messages" VALUES ('msg-gnjuyayks7ep', 'orchestrator', 'ann', 'Re: Which case?', 'question', 'normal', 'msg-pyo7ru4v5klu', 0, '2020-01-01T12:00:04.482Z', NULL, 0, NULL, 'Lower case.');
      INSERT INTO "messages" VALUES ('msg-t6jtfyafimov', 'orchestrator', 'bob', 'Größe', 'status', 'high', NULL, 0, '2020-01-01T12:00:04.500Z', NULL, 0, '{"size":1}', 'It''s "fine".');
      INSERT INTO "inboxes" VALUES ('ann', 1);
      INSERT INTO "inboxes" VALUES ('bob', 1);
      INSERT INTO "inboxes" VALUES ('orchestrator', 5);
      CREATE INDEX by_recipient ON messages (to_agent);
      CREATE INDEX by_sender ON messages (from_agent);
      CREATE INDEX by_type ON messages (type);
      CREATE INDEX by_thread ON messages (thread_id) WHERE thread_id IS NOT NULL;
      CREATE UNIQUE INDEX by_key ON messages (send_key) WHERE send_key IS NOT NULL;
      CREATE INDEX unread ON messages (to_agent) WHERE read = 0;
      CREATE INDEX all_unread ON messages (read) WHERE read = 0;
      CREATE INDEX unanswered ON messages (unanswered) WHERE unanswered = 1;
      CREATE TRIGGER count_sent AFTER INSERT ON messages WHEN new.read = 0 BEGIN
      	INSERT INTO inboxes VALUES (new.to_agent, 1) ON CONFLICT DO UPDATE SET unread = unread + 1;
      END;
      CREATE TRIGGER count_read AFTER UPDATE OF read ON messages BEGIN
      	UPDATE inboxes SET unread = unread + old.read - new.read WHERE agent = new.to_agent;
      END;
      CREATE TRIGGER count_purged AFTER DELETE ON messages WHEN old.read = 0 BEGIN
      	UPDATE inboxes SET unread = unread - 1 WHERE agent = old.to_agent;
      END;
      COMMIT;
      PRAGMA journal_mode = wal;
  - path: .git/overstory/mail.db-changes/
    mode: "700"
  - path: .git/overstory/mail.db-changes/bell
    mode: "600"
    text: |2+

  - path: .git/overstory/place.json
    mode: "600"
    text: '{"Root":"@ROOT@","State":"@ROOT@/.git/overstory","Checkout":"@ROOT@"}'
  - path: .git/overstory/tmux.conf
    mode: "600"
    text: |
      # Written by overstory for its own tmux server. Edits are overwritten.
      set -g default-shell /bin/sh
      set -g history-limit 10000
      set -g escape-time 10
      set -g focus-events on
      set -g mouse on
      set -g status-style reverse
      set -g status-left-length 80
      set -g status-left ' #S '
      set -g window-status-current-format ''
      set -g status-right ' Ctrl-Q leaves; the agent keeps running '

      # One key, which also works inside a person's own tmux.
      bind -n C-q detach-client
  - path: .git/overstory-underway/
    mode: "700"
  - path: .git/refs/heads/main
    mode: "644"
    text: |
      c03cea8e022083b72bfb68398868d6a7e6809368
  - path: .git/refs/heads/overstory/ann/t-7
    mode: "644"
    text: |
      03e757d1d7a65138114644879855d5fba4e5cf57
  - path: .git/refs/heads/overstory/bob/t-8
    mode: "644"
    text: |
      b17d0bdab14d4316c6574acffcd771eb2f30d35a
  - path: .git/refs/heads/overstory/builder-4/t-4
    mode: "644"
    text: |
      4e20d6f54bb5abb3e3508762a7822af1417ae696
  - path: .git/refs/heads/overstory/builder-5/t-5
    mode: "644"
    text: |
      4e20d6f54bb5abb3e3508762a7822af1417ae696
  - path: .git/refs/heads/overstory/cat/t-9
    mode: "644"
    text: |
      c03cea8e022083b72bfb68398868d6a7e6809368
  - path: .git/refs/heads/overstory/dan/t-10
    mode: "644"
    text: |
      c03cea8e022083b72bfb68398868d6a7e6809368
  - path: .git/refs/tags/
    mode: "755"
  - path: .git/worktrees/ann/HEAD
    mode: "644"
    text: |
      ref: refs/heads/overstory/ann/t-7
  - path: .git/worktrees/ann/commondir
    mode: "644"
    text: |
      ../..
  - path: .git/worktrees/ann/gitdir
    mode: "644"
    text: |
      @ROOT@/.overstory/worktrees/ann/.git
  - path: .git/worktrees/ann/overstory-branch
    mode: "644"
    text: overstory/ann/t-7
  - path: .git/worktrees/ann/overstory-generated
    mode: "644"
    text: "\0.overstory/specs\0.overstory/agents\0.overstory/.gitignore\0\0.claude/CLAUDE.md\0.claude/.gitignore\0"
  - path: .git/worktrees/ann/overstory-project
    mode: "644"
    text: ../../..
  - path: .git/worktrees/bob/HEAD
    mode: "644"
    text: |
      ref: refs/heads/overstory/bob/t-8
  - path: .git/worktrees/bob/commondir
    mode: "644"
    text: |
      ../..
  - path: .git/worktrees/bob/gitdir
    mode: "644"
    text: |
      @ROOT@/.overstory/worktrees/bob/.git
  - path: .git/worktrees/bob/overstory-branch
    mode: "644"
    text: overstory/bob/t-8
  - path: .git/worktrees/bob/overstory-generated
    mode: "644"
    text: "\0.overstory/specs\0.overstory/agents\0.overstory/.gitignore\0\0.claude/CLAUDE.md\0.claude/.gitignore\0"
  - path: .git/worktrees/bob/overstory-project
    mode: "644"
    text: ../../..
  - path: .git/worktrees/builder-4/HEAD
    mode: "644"
    text: |
      ref: refs/heads/overstory/builder-4/t-4
  - path: .git/worktrees/builder-4/commondir
    mode: "644"
    text: |
      ../..
  - path: .git/worktrees/builder-4/gitdir
    mode: "644"
    text: |
      @ROOT@/.overstory/worktrees/builder-4/.git
  - path: .git/worktrees/builder-4/overstory-branch
    mode: "644"
    text: overstory/builder-4/t-4
  - path: .git/worktrees/builder-4/overstory-generated
    mode: "644"
    text: "\0.overstory/specs\0.overstory/agents\0.overstory/.gitignore\0\0.claude/CLAUDE.md\0.claude/.gitignore\0"
  - path: .git/worktrees/builder-4/overstory-project
    mode: "644"
    text: ../../..
  - path: .git/worktrees/builder-5/HEAD
    mode: "644"
    text: |
      ref: refs/heads/overstory/builder-5/t-5
  - path: .git/worktrees/builder-5/commondir
    mode: "644"
    text: |
      ../..
  - path: .git/worktrees/builder-5/gitdir
    mode: "644"
    text: |
      @ROOT@/.overstory/worktrees/builder-5/.git
  - path: .git/worktrees/builder-5/overstory-branch
    mode: "644"
    text: overstory/builder-5/t-5
  - path: .git/worktrees/builder-5/overstory-generated
    mode: "644"
    text: "\0.overstory/specs\0.overstory/agents\0.overstory/.gitignore\0\0.claude/CLAUDE.md\0.claude/.gitignore\0"
  - path: .git/worktrees/builder-5/overstory-project
    mode: "644"
    text: ../../..
  - path: .git/worktrees/cat/HEAD
    mode: "644"
    text: |
      ref: refs/heads/overstory/cat/t-9
  - path: .git/worktrees/cat/commondir
    mode: "644"
    text: |
      ../..
  - path: .git/worktrees/cat/gitdir
    mode: "644"
    text: |
      @ROOT@/.overstory/worktrees/cat/.git
  - path: .git/worktrees/cat/overstory-branch
    mode: "644"
    text: overstory/cat/t-9
  - path: .git/worktrees/cat/overstory-generated
    mode: "644"
    text: "\0.overstory/specs\0.overstory/agents\0.overstory/.gitignore\0\0.claude/CLAUDE.md\0.claude/.gitignore\0"
  - path: .git/worktrees/cat/overstory-project
    mode: "644"
    text: ../../..
  - path: .git/worktrees/dan/HEAD
    mode: "644"
    text: |
      ref: refs/heads/overstory/dan/t-10
  - path: .git/worktrees/dan/commondir
    mode: "644"
    text: |
      ../..
  - path: .git/worktrees/dan/gitdir
    mode: "644"
    text: |
      @ROOT@/.overstory/worktrees/dan/.git
  - path: .git/worktrees/dan/overstory-branch
    mode: "644"
    text: overstory/dan/t-10
  - path: .git/worktrees/dan/overstory-generated
    mode: "644"
    text: "\0.overstory/specs\0.overstory/agents\0.overstory/.gitignore\0\0.claude/CLAUDE.md\0.claude/.gitignore\0"
  - path: .git/worktrees/dan/overstory-project
    mode: "644"
    text: ../../..
  - path: .git/worktrees/landing/HEAD
    mode: "644"
    text: |
      c03cea8e022083b72bfb68398868d6a7e6809368
  - path: .git/worktrees/landing/commondir
    mode: "644"
    text: |
      ../..
  - path: .git/worktrees/landing/gitdir
    mode: "644"
    text: |
      @ROOT@/.overstory/scratch/landing/.git
  - path: .git/worktrees/landing/overstory-prepared
    mode: "644"
    text: '{"Commit":"4e20d6f54bb5abb3e3508762a7822af1417ae696","Left":[]}'
  - path: .git/worktrees/landing/overstory-project
    mode: "644"
    text: ../../..
  - path: .omc/state/.gitignore
    mode: "644"
    text: |
      *
  - path: .omc/state/autopilot-state.json
    mode: "600"
    text: |
      {
        "_meta": {
          "mode": "autopilot",
          "sessionId": null,
          "updatedAt": "2020-01-01T12:00:04.624Z",
          "updatedBy": "state_write"
        },
        "active": false,
        "current_phase": "done"
      }
  - path: .omc/state/sessions/s3/ralph-state.json
    mode: "600"
    text: |
      {
        "_meta": {
          "mode": "ralph",
          "sessionId": "s3",
          "updatedAt": "2020-01-01T12:00:04.608Z",
          "updatedBy": "state_write"
        },
        "active": true,
        "iteration": 2,
        "max_iterations": 5
      }
  - path: .omo/.gitignore
    mode: "644"
    text: |
      *
      !/rules/
      !/rules/**
  - path: .omo/boulder.json
    mode: "644"
    text: |
      {
        "active_plan": "@ROOT@/notes.md",
        "active_work_id": "notes-40bb0b27",
        "agent": "writer",
        "plan_name": "notes",
        "schema_version": 2,
        "session_ids": [
          "claude:s1"
        ],
        "session_origins": {
          "claude:s1": "direct"
        },
        "started_at": "2020-01-01T12:00:04.576Z",
        "status": "active",
        "task_sessions": {
          "todo:2": {
            "category": "quick",
            "session_id": "claude:s2",
            "started_at": "2020-01-01T12:00:04.594Z",
            "status": "running",
            "task_key": "todo:2",
            "task_label": "2",
            "task_title": "Write it down",
            "updated_at": "2020-01-01T12:00:04.594Z"
          }
        },
        "updated_at": "2020-01-01T12:00:04.594Z",
        "works": {
          "notes-40bb0b27": {
            "active_plan": "@ROOT@/notes.md",
            "agent": "writer",
            "plan_name": "notes",
            "session_ids": [
              "claude:s1"
            ],
            "session_origins": {
              "claude:s1": "direct"
            },
            "started_at": "2020-01-01T12:00:04.576Z",
            "status": "active",
            "task_sessions": {
              "todo:2": {
                "category": "quick",
                "session_id": "claude:s2",
                "started_at": "2020-01-01T12:00:04.594Z",
                "status": "running",
                "task_key": "todo:2",
                "task_label": "2",
                "task_title": "Write it down",
                "updated_at": "2020-01-01T12:00:04.594Z"
              }
            },
            "updated_at": "2020-01-01T12:00:04.594Z",
            "work_id": "notes-40bb0b27"
          },
          "plan-211ae6b4": {
            "active_plan": "@ROOT@/plan.md",
            "agent": "overstory",
            "plan_name": "plan",
            "session_ids": [],
            "session_origins": {},
            "started_at": "2020-01-01T12:00:01.405Z",
            "status": "active",
            "task_sessions": {},
            "updated_at": "2020-01-01T12:00:02.799Z",
            "work_id": "plan-211ae6b4"
          }
        }
      }
  - path: .overstory/.gitignore
    mode: "644"
    text: |
      *
      !/config.yaml
      !/agent-defs/
      !/agent-defs/**
  - path: .overstory/agents/ann/output.log
    mode: "600"
  - path: .overstory/agents/ann/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: ann
      - Role: builder
      - Task: t-7
      - Title: Write x
      - Spec: @ROOT@/.overstory/specs/t-7.md
      - Worktree: @ROOT@/.overstory/worktrees/ann
      - Branch: overstory/ann/t-7
      - Target: main

      ## Task

      One line is enough.

      ## Files

      You may change these:

      - x

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-7 --reason "SUMMARY"`.
  - path: .overstory/agents/bob/output.log
    mode: "600"
  - path: .overstory/agents/bob/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: bob
      - Role: builder
      - Task: t-8
      - Title: Write y
      - Worktree: @ROOT@/.overstory/worktrees/bob
      - Branch: overstory/bob/t-8
      - Target: main

      ## Task

      It is done when: It is there

      ## Files

      You may change these:

      - y

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      test -e y
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-8 --reason "SUMMARY"`.
  - path: .overstory/agents/builder-2/output.log
    mode: "600"
  - path: .overstory/agents/builder-2/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: builder-2
      - Role: builder
      - Task: t-2
      - Title: Write a
      - Worktree: @ROOT@/.overstory/worktrees/builder-2
      - Branch: overstory/builder-2/t-2
      - Target: main

      ## Files

      You may change these:

      - a

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-2 --reason "SUMMARY"`.
  - path: .overstory/agents/builder-3/output.log
    mode: "600"
  - path: .overstory/agents/builder-3/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: builder-3
      - Role: builder
      - Task: t-3
      - Title: Write b
      - Worktree: @ROOT@/.overstory/worktrees/builder-3
      - Branch: overstory/builder-3/t-3
      - Target: main

      ## Files

      You may change these:

      - b

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      test -e a
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-3 --reason "SUMMARY"`.
  - path: .overstory/agents/builder-4/output.log
    mode: "600"
  - path: .overstory/agents/builder-4/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: builder-4
      - Role: builder
      - Task: t-4
      - Title: Write c
      - Worktree: @ROOT@/.overstory/worktrees/builder-4
      - Branch: overstory/builder-4/t-4
      - Target: main

      ## Files

      You may change these:

      - c

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-4 --reason "SUMMARY"`.
  - path: .overstory/agents/builder-5/checkpoint.json
    mode: "644"
    text: |
      {
      	"activeWorkerIds": [],
      	"agentName": "builder-5",
      	"beadId": "t-5",
      	"currentBranch": "overstory/builder-5/t-5",
      	"filesModified": [
      		"README.md",
      		"d"
      	],
      	"mulchDomains": [],
      	"pendingWork": "The other half",
      	"progressSummary": "Half of d",
      	"sessionId": "session-1798510726471-builder-5",
      	"taskGroupId": "",
      	"taskId": "t-5",
      	"timestamp": "2020-01-01T12:00:04.534Z"
      }
  - path: .overstory/agents/builder-5/output.log
    mode: "600"
  - path: .overstory/agents/builder-5/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: builder-5
      - Role: builder
      - Task: t-5
      - Title: Write d
      - Worktree: @ROOT@/.overstory/worktrees/builder-5
      - Branch: overstory/builder-5/t-5
      - Target: main

      ## Files

      You may change these:

      - d
      - README.md

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-5 --reason "SUMMARY"`.
  - path: .overstory/agents/cat/checkpoint.json
    mode: "644"
    text: |
      {
      	"activeWorkerIds": [],
      	"agentName": "cat",
      	"beadId": "t-9",
      	"currentBranch": "overstory/cat/t-9",
      	"filesModified": [],
      	"mulchDomains": [],
      	"pendingWork": "By the board: Polish; finish and close t-9 (Write z)",
      	"progressSummary": "",
      	"sessionId": "session-1798510728719-cat",
      	"taskGroupId": "",
      	"taskId": "t-9",
      	"timestamp": "2020-01-01T12:00:03.937Z"
      }
  - path: .overstory/agents/cat/output.log
    mode: "600"
    text: |
      Asked the owner (r-5) about t-9: Write z
  - path: .overstory/agents/cat/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: cat
      - Role: builder
      - Task: t-9
      - Title: Write z
      - Worktree: @ROOT@/.overstory/worktrees/cat
      - Branch: overstory/cat/t-9
      - Target: main

      ## Task

      Checklist:
      (1) Draft
      (2) Polish

      Tick each item when it is done: overstory task check t-9 NUMBER

      ## Files

      You may change these:

      - z

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-9 --reason "SUMMARY"`.
  - path: .overstory/agents/dan/checkpoint.json
    mode: "644"
    text: |
      {
      	"activeWorkerIds": [],
      	"agentName": "dan",
      	"beadId": "t-10",
      	"currentBranch": "overstory/dan/t-10",
      	"filesModified": [],
      	"mulchDomains": [],
      	"pendingWork": "",
      	"progressSummary": "",
      	"sessionId": "session-1798510729095-dan",
      	"taskGroupId": "",
      	"taskId": "t-10",
      	"timestamp": "2020-01-01T12:00:04.429Z"
      }
  - path: .overstory/agents/dan/output.log
    mode: "600"
    text: |
      Closed t-10
  - path: .overstory/agents/dan/overlay.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: dan
      - Role: scout
      - Task: t-10
      - Title: Read the README
      - Worktree: @ROOT@/.overstory/worktrees/dan
      - Branch: overstory/dan/t-10
      - Target: main

      ## Files

      You read the repository and do not change it.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      When you are done, run `overstory task close t-10 --reason "SUMMARY"`.
  - path: .overstory/board.db
    link: ../.git/overstory/board.db
  - path: .overstory/config.yaml
    mode: "644"
    text: |
      # overstory's settings for this project. Commit this file, and keep what is
      # yours alone in config.local.yaml beside it. To see every key and its value:
      #   overstory config get

      project:
        name: my project
        canonicalBranch: main
        # Work lands only when each of these commands passes on the merged result.
        qualityGates:
          - test ! -e broken

      run:
        parallel: 4 # tasks at a time

      worktrees:
        # Untracked files, such as .env, that a new worktree needs.
        copy: []
        # A command that makes a new worktree able to build.
        setup: ""
      prices:
        small:
          input: 2
          output: 10
      budget:
        maxUsd: 50
  - path: .overstory/logs/gate/.gitignore
    mode: "644"
    text: |
      *
  - path: .overstory/logs/gate/20261229-021846-4e20d6f5-2034504296.log
    mode: "600"
    text: |
      $ test ! -e broken
  - path: .overstory/logs/gate/20261229-021846-ac99f8c3-1393900192.log
    mode: "600"
    text: |
      $ test ! -e broken
  - path: .overstory/logs/gate/20261229-021847-c03cea8e-2315800277.log
    mode: "600"
    text: |
      $ test -e a
  - path: .overstory/logs/gate/20261229-021847-c03cea8e-3597899675.log
    mode: "600"
    text: |
      $ test ! -e broken
  - path: .overstory/mail.db
    link: ../.git/overstory/mail.db
  - path: .overstory/scratch/.gitignore
    mode: "644"
    text: |
      *
  - path: .overstory/scratch/landing/.git
    mode: "644"
    text: |
      gitdir: @ROOT@/.git/worktrees/landing
  - path: .overstory/scratch/landing/README.md
    mode: "644"
    text: |
      # A project
  - path: .overstory/scratch/landing/a
    mode: "644"
    text: |
      a
  - path: .overstory/scratch/landing/b
    mode: "644"
    text: |
      b
  - path: .overstory/specs/t-7.md
    mode: "644"
    text: |
      Write an x.
  - path: .overstory/worktrees/.gitignore
    mode: "644"
    text: |
      *
  - path: .overstory/worktrees/ann/.claude/.gitignore
    mode: "644"
    text: |
      /CLAUDE.md
      /.gitignore
  - path: .overstory/worktrees/ann/.claude/CLAUDE.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: ann
      - Role: builder
      - Task: t-7
      - Title: Write x
      - Spec: @ROOT@/.overstory/specs/t-7.md
      - Worktree: @ROOT@/.overstory/worktrees/ann
      - Branch: overstory/ann/t-7
      - Target: main

      ## Task

      One line is enough.

      ## Files

      You may change these:

      - x

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-7 --reason "SUMMARY"`.
  - path: .overstory/worktrees/ann/.git
    mode: "644"
    text: |
      gitdir: @ROOT@/.git/worktrees/ann
  - path: .overstory/worktrees/ann/.overstory/.gitignore
    mode: "644"
    text: |
      /specs
      /agents
      /.gitignore
  - path: .overstory/worktrees/ann/.overstory/agents
    link: '@ROOT@/.overstory/agents'
  - path: .overstory/worktrees/ann/.overstory/specs
    link: '@ROOT@/.overstory/specs'
  - path: .overstory/worktrees/ann/README.md
    mode: "644"
    text: |
      # A project
  - path: .overstory/worktrees/ann/a
    mode: "644"
    text: |
      a
  - path: .overstory/worktrees/ann/b
    mode: "644"
    text: |
      b
  - path: .overstory/worktrees/ann/x
    mode: "644"
    text: |
      x
  - path: .overstory/worktrees/bob/.claude/.gitignore
    mode: "644"
    text: |
      /CLAUDE.md
      /.gitignore
  - path: .overstory/worktrees/bob/.claude/CLAUDE.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: bob
      - Role: builder
      - Task: t-8
      - Title: Write y
      - Worktree: @ROOT@/.overstory/worktrees/bob
      - Branch: overstory/bob/t-8
      - Target: main

      ## Task

      It is done when: It is there

      ## Files

      You may change these:

      - y

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      test -e y
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-8 --reason "SUMMARY"`.
  - path: .overstory/worktrees/bob/.git
    mode: "644"
    text: |
      gitdir: @ROOT@/.git/worktrees/bob
  - path: .overstory/worktrees/bob/.overstory/.gitignore
    mode: "644"
    text: |
      /specs
      /agents
      /.gitignore
  - path: .overstory/worktrees/bob/.overstory/agents
    link: '@ROOT@/.overstory/agents'
  - path: .overstory/worktrees/bob/.overstory/specs
    link: '@ROOT@/.overstory/specs'
  - path: .overstory/worktrees/bob/README.md
    mode: "644"
    text: |
      # A project
  - path: .overstory/worktrees/bob/a
    mode: "644"
    text: |
      a
  - path: .overstory/worktrees/bob/b
    mode: "644"
    text: |
      b
  - path: .overstory/worktrees/bob/y
    mode: "644"
    text: |
      y
  - path: .overstory/worktrees/builder-4/.claude/.gitignore
    mode: "644"
    text: |
      /CLAUDE.md
      /.gitignore
  - path: .overstory/worktrees/builder-4/.claude/CLAUDE.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: builder-4
      - Role: builder
      - Task: t-4
      - Title: Write c
      - Worktree: @ROOT@/.overstory/worktrees/builder-4
      - Branch: overstory/builder-4/t-4
      - Target: main

      ## Files

      You may change these:

      - c

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-4 --reason "SUMMARY"`.
  - path: .overstory/worktrees/builder-4/.git
    mode: "644"
    text: |
      gitdir: @ROOT@/.git/worktrees/builder-4
  - path: .overstory/worktrees/builder-4/.overstory/.gitignore
    mode: "644"
    text: |
      /specs
      /agents
      /.gitignore
  - path: .overstory/worktrees/builder-4/.overstory/agents
    link: '@ROOT@/.overstory/agents'
  - path: .overstory/worktrees/builder-4/.overstory/specs
    link: '@ROOT@/.overstory/specs'
  - path: .overstory/worktrees/builder-4/README.md
    mode: "644"
    text: |
      # A project
  - path: .overstory/worktrees/builder-4/c
    mode: "644"
    text: |
      draft
  - path: .overstory/worktrees/builder-5/.claude/.gitignore
    mode: "644"
    text: |
      /CLAUDE.md
      /.gitignore
  - path: .overstory/worktrees/builder-5/.claude/CLAUDE.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: builder-5
      - Role: builder
      - Task: t-5
      - Title: Write d
      - Worktree: @ROOT@/.overstory/worktrees/builder-5
      - Branch: overstory/builder-5/t-5
      - Target: main

      ## Files

      You may change these:

      - d
      - README.md

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-5 --reason "SUMMARY"`.
  - path: .overstory/worktrees/builder-5/.git
    mode: "644"
    text: |
      gitdir: @ROOT@/.git/worktrees/builder-5
  - path: .overstory/worktrees/builder-5/.overstory/.gitignore
    mode: "644"
    text: |
      /specs
      /agents
      /.gitignore
  - path: .overstory/worktrees/builder-5/.overstory/agents
    link: '@ROOT@/.overstory/agents'
  - path: .overstory/worktrees/builder-5/.overstory/specs
    link: '@ROOT@/.overstory/specs'
  - path: .overstory/worktrees/builder-5/README.md
    mode: "644"
    text: |
      # A project
      edited
  - path: .overstory/worktrees/builder-5/d
    mode: "644"
    text: |
      half
  - path: .overstory/worktrees/cat/.claude/.gitignore
    mode: "644"
    text: |
      /CLAUDE.md
      /.gitignore
  - path: .overstory/worktrees/cat/.claude/CLAUDE.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: cat
      - Role: builder
      - Task: t-9
      - Title: Write z
      - Worktree: @ROOT@/.overstory/worktrees/cat
      - Branch: overstory/cat/t-9
      - Target: main

      ## Task

      Checklist:
      (1) Draft
      (2) Polish

      Tick each item when it is done: overstory task check t-9 NUMBER

      ## Files

      You may change these:

      - z

      and, like every agent, **/go.mod, **/go.sum, **/go.work, **/go.work.sum, **/package.json, **/package-lock.json, **/npm-shrinkwrap.json, **/pnpm-lock.yaml, **/yarn.lock, **/bun.lock, **/bun.lockb, **/Cargo.toml, **/Cargo.lock, **/pyproject.toml, **/requirements*.txt, **/uv.lock, **/poetry.lock, **/Pipfile, **/Pipfile.lock, **/Gemfile, **/Gemfile.lock, **/composer.json, **/composer.lock.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      Commit your work, then run `overstory task close t-9 --reason "SUMMARY"`.
  - path: .overstory/worktrees/cat/.git
    mode: "644"
    text: |
      gitdir: @ROOT@/.git/worktrees/cat
  - path: .overstory/worktrees/cat/.overstory/.gitignore
    mode: "644"
    text: |
      /specs
      /agents
      /.gitignore
  - path: .overstory/worktrees/cat/.overstory/agents
    link: '@ROOT@/.overstory/agents'
  - path: .overstory/worktrees/cat/.overstory/specs
    link: '@ROOT@/.overstory/specs'
  - path: .overstory/worktrees/cat/README.md
    mode: "644"
    text: |
      # A project
  - path: .overstory/worktrees/cat/a
    mode: "644"
    text: |
      a
  - path: .overstory/worktrees/cat/b
    mode: "644"
    text: |
      b
  - path: .overstory/worktrees/dan/.claude/.gitignore
    mode: "644"
    text: |
      /CLAUDE.md
      /.gitignore
  - path: .overstory/worktrees/dan/.claude/CLAUDE.md
    mode: "644"
    text: |
      # Your assignment

      - Agent: dan
      - Role: scout
      - Task: t-10
      - Title: Read the README
      - Worktree: @ROOT@/.overstory/worktrees/dan
      - Branch: overstory/dan/t-10
      - Target: main

      ## Files

      You read the repository and do not change it.

      ## Checks

      Work lands only if these pass:

      ```sh
      test ! -e broken
      ```

      ## Finishing

      When you are done, run `overstory task close t-10 --reason "SUMMARY"`.
  - path: .overstory/worktrees/dan/.git
    mode: "644"
    text: |
      gitdir: @ROOT@/.git/worktrees/dan
  - path: .overstory/worktrees/dan/.overstory/.gitignore
    mode: "644"
    text: |
      /specs
      /agents
      /.gitignore
  - path: .overstory/worktrees/dan/.overstory/agents
    link: '@ROOT@/.overstory/agents'
  - path: .overstory/worktrees/dan/.overstory/specs
    link: '@ROOT@/.overstory/specs'
  - path: .overstory/worktrees/dan/README.md
    mode: "644"
    text: |
      # A project
  - path: .overstory/worktrees/dan/a
    mode: "644"
    text: |
      a
  - path: .overstory/worktrees/dan/b
    mode: "644"
    text: |
      b
  - path: README.md
    mode: "644"
    text: |
      # A project
  - path: a
    mode: "644"
    text: |
      a
  - path: b
    mode: "644"
    text: |
      b
  - path: notes.md
    mode: "644"
    text: |
      ## TODOs
      - [x] 1. Think
      - [ ] 2. Write it down
  - path: plan.md
    mode: "644"
    text: |
      # Letters

      ## TODOs
      - [x] 1. Write a
        - files: a
        - run: echo a > a
      - [x] 2. Write b
        - after: 1
        - files: b
        - accept: test -e a
        - run: echo b > b
      - [ ] 3. Write c
        - files: c
        - run: echo draft > c; test -e "$HOME/go" && echo c > c
      - [ ] 4. Write d
        - files: d, README.md
        - run: echo edited >> README.md; echo half > d; test -e "$HOME/go" || sleep 600; echo d > d
      - [ ] 5. Write e
        - after: 4
        - files: e
        - run: echo e > e
