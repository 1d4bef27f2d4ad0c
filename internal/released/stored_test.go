package released

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
)

const storedProject = "testdata/project.yaml"

var recordOnce sync.Once

// openStored returns a world with the project that the release wrote. Its cards are:
//
//	t-1       the run of plan.md, which was interrupted
//	t-2, t-3  landed
//	t-4       parked, with work in the worktree of builder-4
//	t-5       half done by builder-5, who has a checkpoint
//	t-6       waits for t-5
//	t-7, t-8  finished by ann and bob, in the queue and in the group letters
//	t-9       held by cat, who was stopped, and has asked to cancel it
//	t-10      done by dan, who has spent tokens
//	t-11      open, and waits for t-7
func openStored(t *testing.T) *world {
	t.Helper()
	if *update {
		recordOnce.Do(func() { recordProject(t) })
	}
	data, err := os.ReadFile(storedProject)
	testkit.Must(t, err)
	w := newWorld(t)
	w.restore(data)
	return w
}

// plan is the stored project's run. Its third and fourth tasks
// finish only once there is a file named go at home.
const plan = `# Letters

## TODOs
- [ ] 1. Write a
  - files: a
  - run: echo a > a
- [ ] 2. Write b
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
`

// meteredCLI stands in for Claude Code. It reports one tool call and one model
// call, which a shell task cannot, and finishes.
const meteredCLI = `#!/bin/sh
case $1 in
--version) echo 2.1.358; exit ;;
auth) echo '{"loggedIn": true}'; exit ;;
esac
echo '{"type": "assistant", "message": {"id": "m1", "model": "small", "usage": {"input_tokens": 1000, "output_tokens": 200, "cache_read_input_tokens": 30, "cache_creation_input_tokens": 4}}}' > "$HOME/talk.jsonl"
for event in session-start user-prompt-submit pre-tool-use post-tool-use; do
	echo "{\"session_id\": \"talk\", \"transcript_path\": \"$HOME/talk.jsonl\", \"tool_name\": \"Read\", \"tool_input\": {\"file_path\": \"README.md\"}}" |
		overstory hook $event > /dev/null
done
overstory task close t-10 --no-change --reason 'It is all there'
echo "{\"session_id\": \"talk\", \"transcript_path\": \"$HOME/talk.jsonl\"}" | overstory hook stop > /dev/null
`

// recordProject writes storedProject, unless it is there: each recording has
// other ids and times, and so changes every answer.
func recordProject(t *testing.T) {
	_, err := os.Stat(storedProject)
	if err == nil {
		return
	}
	began := time.Now()
	w := newWorld(t)
	w.firstCommit()
	w.run("overstory init --gate 'test ! -e broken'")
	w.interruptARun()
	w.leaveSlungWork()
	w.spendTokens()
	w.leaveNotes()
	w.run("overstory stop --all")

	data := w.save(began)
	restored := newWorld(t)
	restored.restore(data)
	if got, want := restored.gitState(), w.gitState(); got != want {
		t.Fatalf("the snapshot gives back:\n%s\ninstead of:\n%s", got, want)
	}
	testkit.Must(t, os.WriteFile(storedProject, data, 0o644))
}

// interruptARun presses Ctrl-C when two tasks have landed, one is parked, one is
// half done and one waits for that.
func (w *world) interruptARun() {
	w.Write("plan.md", plan)
	run := w.command(w.T.Context(), "exec overstory run plan.md --budget 20")
	testkit.Must(w.T, run.Start())
	w.await("overstory task show t-3 --json", `"landed":true`)
	w.await("overstory inspect t-4 --json", `"stage":"parked"`)
	w.await("overstory diff builder-5", "+half")
	testkit.Must(w.T, run.Process.Signal(os.Interrupt))
	if run.Wait() == nil {
		w.T.Fatal("the run came to its end")
	}
}

// leaveSlungWork leaves the work of ann and bob in the queue, and the request of
// cat with the owner.
func (w *world) leaveSlungWork() {
	w.runAll(`
		overstory task create 'Write x' --desc 'One line is enough.' --priority P1 --label letters --due 2030-01-02 --files x
		overstory task create 'Write y' --effort M --win 'It is there' --accept 'test -e y'
		overstory task create 'Write z' --item Draft --item Polish
		overstory task comment t-7 'Mind the newline'
		overstory task check t-9 1
		overstory group create letters t-7 t-8
		overstory spec write t-7 --body 'Write an x.'
		overstory sling t-7 --name ann --files x --spec .overstory/specs/t-7.md --run 'echo x > x'`)
	w.awaitPhase("ann", "finished")
	w.run("overstory sling t-8 --name bob --files y --run 'echo y > y'")
	w.awaitPhase("bob", "finished")
	w.run(`overstory sling t-9 --name cat --files z --run 'overstory task request t-9 cancel --reason "Nobody needs a z"; sleep 600'`)
	w.await("overstory task show t-9 --json", `"kind":"cancel"`)
	w.run("overstory stop cat")
}

// spendTokens has dan do t-10 with meteredCLI, which is gone afterwards.
func (w *world) spendTokens() {
	cli := filepath.Join(w.bin, "claude")
	testkit.Must(w.T, os.WriteFile(cli, []byte(meteredCLI), 0o755))
	w.At(w.home).Write(".claude.json", `{"hasCompletedOnboarding": true}`)
	w.runAll(`
		overstory init --trust
		overstory config set prices.small.input 2
		overstory config set prices.small.output 10
		overstory config set budget.maxUsd 50
		overstory task create 'Read the README'
		overstory sling t-10 --name dan --role scout`)
	w.awaitPhase("dan", "finished")
	testkit.Must(w.T, os.Remove(cli))
}

// leaveNotes leaves mail, a checkpoint, a task that nobody has, and the state of
// a person's own session.
func (w *world) leaveNotes() {
	w.Write("notes.md", "## TODOs\n- [x] 1. Think\n- [ ] 2. Write it down\n")
	w.run("overstory mail send --from ann --to orchestrator --type question --subject 'Which case?' --body 'x or X?'")
	w.findQuestion()
	w.runAll(`
		overstory mail reply $QUESTION --body 'Lower case.'
		overstory mail send --to bob --subject 'Größe' --body "It's \"fine\"." --priority high --payload '{"size": 1}'
		overstory checkpoint save builder-5 --summary 'Half of d' --pending 'The other half'
		overstory task create 'Write w' --after t-7
		overstory boulder start notes.md --session s1 --agent writer
		overstory boulder task 2 --start --session s2 --category quick
		overstory state write ralph '{"active": true, "iteration": 2, "max_iterations": 5}' --session s3
		overstory state write autopilot '{"active": false, "current_phase": "done"}'`)
}

// findQuestion returns the id of ann's question, and sets $QUESTION to it.
func (w *world) findQuestion() string {
	var questions [1]struct{ ID string }
	testkit.Must(w.T, json.Unmarshal([]byte(w.run("overstory mail list --type question --from ann --json")), &questions))
	w.env = append(w.env, "QUESTION="+questions[0].ID)
	return questions[0].ID
}

// gitState returns the refs, and the commit and the changes of each checkout.
func (w *world) gitState() string {
	state := w.Git("for-each-ref")
	for _, dir := range w.checkouts() {
		state += "\n" + w.hidePaths(dir) + "\n" + w.At(dir).Git("status", "--porcelain=v2", "--branch", "--ignored")
	}
	return state
}
