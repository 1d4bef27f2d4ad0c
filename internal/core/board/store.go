// Package board keeps a project's epics, stories and subtasks, and the rules
// by which agents propose work, the owner approves it and the loop runs it.
//
// Each rule is checked inside the transaction of the write that it guards, and
// a refused write changes nothing. A write reads only the cards that it
// concerns: containers carry counts of what lies under them, so its cost does
// not grow with the board. The package knows nothing of git or tmux; callers
// supply commits, branches and evidence.
//
// A ref names a card as t-12, #12, 12, or by its Key.
package board

import (
	"context"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// The board's own refusals, beside the codes that fault declares. The refs of
// a refusal list the cards or items in the way.
const (
	CodeGuardOpenItems   fault.Code = "guard_open_items"  // the checklist is not ticked
	CodeGuardBlocked     fault.Code = "guard_blocked"     // the blocked flag is set
	CodeGuardBlockers    fault.Code = "guard_blockers"    // a blocker is open
	CodeNotHeld          fault.Code = "not_held"          // the agent does not hold the card
	CodeReadOnly         fault.Code = "read_only"         // the card is unassigned
	CodeUnconfirmed      fault.Code = "unconfirmed"       // work cannot start on a proposal
	CodeInProgress       fault.Code = "in_progress"       // a started subtask keeps its plan
	CodeRunOwned         fault.Code = "run_owned"         // an approved epic starts its own subtasks
	CodeStale            fault.Code = "stale"             // the cards changed since they were shown
	CodeNotReady         fault.Code = "not_ready"         // something holds it back, or no slot is free
	CodeLanding          fault.Code = "landing"           // a landing is under way
	CodeRevertRunning    fault.Code = "revert_running"    // an attempt is building on what would be reverted
	CodeAcceptanceBusy   fault.Code = "acceptance_busy"   // for callers: no turn to run the command came
	CodeAcceptanceFailed fault.Code = "acceptance_failed" // for callers: the command failed
	CodeImportBusy       fault.Code = "import_busy"       // the source kept changing
	CodeImportSchema     fault.Code = "import_schema"     // the source has another version
)

// MaxLanes is the default of Options.MaxLanes.
const MaxLanes = 4

// Options configure a Store. The zero value works.
type Options struct {
	Now      func() time.Time
	MaxLanes int // subtasks that all runs together may have in progress
}

// Store is the board. Any number of goroutines and processes may use one file.
type Store struct {
	db   *sqlite.DB
	opts Options
	memo memo
}

// Open opens the board in the database at path, creating what is missing.
func Open(ctx context.Context, path string, opts Options) (*Store, error) {
	if opts.Now == nil {
		opts.Now = time.Now
	}
	if opts.MaxLanes <= 0 {
		opts.MaxLanes = MaxLanes
	}
	db, err := sqlite.Open(ctx, path, sqlite.Schema{Owner: "board", Steps: []string{schema, reopenedLandings, doneIndexes}})
	if err != nil {
		return nil, err
	}
	return &Store{db: db, opts: opts, memo: memo{cards: map[ID]*Card{}}}, nil
}

// Close closes the store.
func (s *Store) Close() error { return s.db.Close() }

const schema = `
CREATE TABLE board (revision INTEGER NOT NULL, settings TEXT NOT NULL);
INSERT INTO board VALUES (0, '{"acceptParallel":1}');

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
CREATE TABLE purged_cards (id INTEGER PRIMARY KEY, revision INTEGER NOT NULL);

CREATE TABLE card_links (
	blocker INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
	blocked INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
	PRIMARY KEY (blocked, blocker)
) WITHOUT ROWID;
CREATE INDEX card_links_blocker ON card_links (blocker);

CREATE TABLE card_comments (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	card INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
	author TEXT, subagent TEXT, body TEXT, automatic INTEGER, closes INTEGER, created_at TEXT
);
CREATE INDEX card_comments_card ON card_comments (card);

CREATE TABLE holds (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	card INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
	agent TEXT, attempt INTEGER, epic INTEGER, baseline TEXT, waited_on TEXT, failures INTEGER,
	branch TEXT, landed_sha TEXT, reverted_sha TEXT, started_at TEXT, ended_at TEXT, end_reason TEXT
);
CREATE UNIQUE INDEX holds_open ON holds (card) WHERE ended_at IS NULL;
CREATE INDEX holds_card   ON holds (card);
CREATE INDEX holds_agent  ON holds (agent);
CREATE INDEX holds_branch ON holds (branch);

CREATE TABLE requests (
	id INTEGER PRIMARY KEY AUTOINCREMENT,
	card INTEGER NOT NULL REFERENCES cards ON DELETE CASCADE,
	agent TEXT, subagent TEXT, kind TEXT, comment TEXT, payload BLOB, evidence BLOB, flags TEXT,
	wait TEXT, base_revision INTEGER, status TEXT, created_at TEXT,
	decided_at TEXT, decision_comment TEXT, decided_by TEXT, revision INTEGER
);
CREATE INDEX requests_card     ON requests (card);
CREATE INDEX requests_pending  ON requests (id) WHERE status = 'pending';
CREATE INDEX requests_revision ON requests (revision);

CREATE TABLE agent_scopes (agent TEXT PRIMARY KEY, container INTEGER, purpose TEXT, lane INTEGER);
CREATE TABLE imported (source TEXT PRIMARY KEY, card INTEGER NOT NULL, seen TEXT NOT NULL);
`

// reopenedLandings marks the attempts whose commit was left on the target when their subtask
// was opened again. Before the column, only a comment said so.
const reopenedLandings = `
ALTER TABLE holds ADD COLUMN reopened INTEGER NOT NULL DEFAULT 0;
UPDATE holds SET reopened = 1 WHERE landed_sha != '' AND EXISTS (
	SELECT 1 FROM card_comments c WHERE c.card = holds.card AND c.automatic AND c.body LIKE 'reopened: ' || landed_sha || ' %');
`
