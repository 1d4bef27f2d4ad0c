package released

import (
	"encoding/json"
	"os"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit"
)

// openForChanges returns the answers of the stored project for a test that
// changes it. How many revisions a change takes is not promised.
func openForChanges(t *testing.T, name string) *answers {
	t.Helper()
	a := newAnswers(openStored(t), name)
	a.ignoreValues("revision", "baseRevision", "cascadeId")
	return a
}

func TestTheStoredProjectShowsAllThatItDid(t *testing.T) {
	t.Parallel()
	a := newAnswers(openStored(t), "stored")
	a.ignoreValues("pass") // how many checks doctor has
	a.checkCommands(`
		overstory status --all --verbose
		overstory run list
		overstory run show t-1
		overstory run plan.md --dry-run
		overstory plan status plan.md
		overstory inspect builder-5
		overstory inspect t-4
		overstory inspect dan
		overstory diff builder-5
		overstory diff ann --stat
		overstory agents --all
		overstory worktree list
		overstory checkpoint show builder-5
		overstory costs
		overstory costs --by model
		overstory metrics
		overstory logs
		overstory feed --limit 2
		overstory errors
		overstory trace t-4
		overstory replay --run t-1 --limit 2
		overstory board --all
		overstory board settings
		overstory board export t-1
		overstory board changes --since 27
		overstory task list --all
		overstory task show t-3
		overstory task show t-7
		overstory task show t-9
		overstory task ready
		overstory task similar 'Write x'
		overstory task labels
		overstory mail list
		overstory group list
		overstory group status
		overstory group status letters
		overstory merge --all --dry-run
		overstory revert t-2 --dry-run
		overstory state read ralph --session s3
		overstory state list-active
		overstory state status
		overstory doctor --verbose`)
	a.ignoreValues("elapsed_ms")
	a.checkCommands(`
		overstory boulder status
		overstory boulder list --all`)
}

func TestTasksAndTheBoard(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "board")
	a.checkCommands(`
		overstory board inbox
		overstory board reject t-9 --reason 'We do need it'
		overstory task release t-9 --reason Later
		! overstory task close t-9
		overstory task check t-9 2 --add Ship
		overstory task split t-9 'Sign it'
		overstory task create Digits --kind epic
		overstory task create One --parent t-16 --files one --run 'echo 1 > one'
		overstory task create Two --parent t-16 --files two --run 'echo 2 > two'
		! overstory task create Two --parent t-16
		overstory task update t-17 --priority P2 --desc 'The first'
		overstory task link t-17 t-18
		! overstory task link t-18 t-17
		! overstory task close t-18
		overstory board approve t-16 --dry-run
		overstory task unlink t-17 t-18
		overstory task comment t-17 'No zero'
		overstory task pause t-17
		overstory board resume t-17
		overstory task claim t-17
		overstory task close t-17 --reason 'By hand'
		overstory task reopen t-17 --reason 'Not yet'
		overstory task cancel t-18 --reason 'One is enough'
		overstory task restore t-18 --reason 'It is not'
		OVERSTORY_AGENT_NAME=eve overstory task create Idea --kind epic
		overstory task confirm t-19
		OVERSTORY_AGENT_NAME=eve overstory task create Whim --kind epic
		overstory task dismiss t-20
		overstory task sync
		overstory board settings --accept true
		overstory board purge
		overstory spec write t-11 --body 'Write a w.'
		overstory board accept t-7
		overstory board unassign --yes`)
}

func TestMailAndGroups(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "mail")
	a.findQuestion()
	a.checkCommands(`
		overstory mail read $QUESTION
		overstory mail check
		overstory mail check
		overstory mail wait --agent bob
		! overstory mail wait --agent bob --timeout 1ms
		overstory mail send --to ann --subject Hello --body There
		overstory mail reply $QUESTION --body 'As I said.'
		overstory mail list --thread $QUESTION
		overstory mail purge --agent ann
		! overstory nudge ann
		overstory group create rest t-9
		overstory group add rest t-11
		overstory group remove rest t-9`)
}

func TestStartingAndStoppingAgents(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "agents")
	a.run("overstory task create Wait")
	a.checkCommands("overstory sling t-12 --name eve --files w --run 'echo w > w; sleep 600'")
	a.awaitPhase("eve", "busy")
	a.await("overstory diff eve", "+w")
	a.checkCommands(`
		overstory agents
		overstory scope add eve v
		! overstory scope add eve x
		overstory checkpoint save eve --summary Begun --pending Rest
		overstory checkpoint clear eve
		overstory mail send --to @builders --subject Hello --body There
		! OVERSTORY_AGENT_NAME=eve overstory task close t-12
		! OVERSTORY_AGENT_NAME=eve overstory sling t-11 --name fay --run true
		overstory stop eve
		overstory resume eve`)
	a.await("overstory diff eve", "+w")
	a.ignoreValues("savedRef") // the same work, saved again within a second, gets the same ref
	a.checkCommands(`
		overstory stop eve --clean-worktree
		overstory coordinator status
		overstory coordinator start --no-attach --run 'sleep 600'`)
	a.awaitPhase("coordinator", "busy")
	a.checkCommands(`
		overstory coordinator status
		overstory coordinator stop
		overstory supervisor status
		overstory monitor status
		overstory stop --all`)
	a.ignoreValues("archive", "logs")
	a.checkCommands("overstory clean --all")

	var roles []any
	testkit.Must(t, json.Unmarshal([]byte(a.run("overstory agents roles --json")), &roles))
	a.check("overstory agents roles", marshal(t, byName(roles, "name")))
}

func TestMergingAndReverting(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "merge")
	for branch, file := range map[string]string{"red": "broken", "clash": "x"} {
		a.Git("switch", "-q", "-c", branch, "main")
		a.Write(file, "mine\n")
		a.Git("add", file)
		a.Git("commit", "-q", "-m", "Add "+file)
		a.Git("switch", "-q", "main")
	}
	a.Write(".overstory/config.local.yaml", "merge: {autoResolveEnabled: false, aiResolveEnabled: false}")
	a.checkCommands(`
		overstory merge --branch overstory/ann/t-7 --dry-run
		overstory merge --branch overstory/ann/t-7
		overstory merge --branch clash --dry-run
		! overstory merge --branch clash
		! overstory merge --branch red
		overstory merge --all
		overstory merge --all
		overstory group status letters
		overstory worktree clean
		! overstory revert t-2
		overstory revert t-2 --yes --reason 'Wrong letter'`)
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "refusals")
	a.checkCommands(`
		! overstory stauts
		! overstory status --nonesuch
		! overstory mail send --subject Lost
		! overstory task show t-99
		! overstory inspect nobody
		! overstory mail read msg-none
		! overstory mail send --to ann --subject s --body b --type rumour
		! overstory group status none
		! overstory merge --branch none
		! overstory run none.md
		! overstory run plan.md --gate false
		! overstory config set run.paralel 2
		! overstory task update t-5 --title Other
		! overstory sling t-11 --name ann --run true
		! overstory sling t-11 --name 'no name' --run true
		! overstory sling t-7 --name eve --run true
		! overstory sling t-11 --name eve --files x --run true
		! overstory sling t-11 --name eve --files v --parent ann --run true
		! overstory sling t-11 --name eve --files v
		! OVERSTORY_AGENT_NAME=ann overstory board approve t-1 --yes
		! OVERSTORY_AGENT_NAME=ann overstory task close t-11
		! overstory status --project "$HOME"`)
}

func TestAPersonsOwnSessions(t *testing.T) {
	t.Parallel()
	a := openForChanges(t, "sessions")
	a.ignoreValues("elapsed_ms", "reason")
	a.checkCommands(`
		echo '{"session_id": "s1"}' | overstory hook stop
		echo '{"session_id": "s3"}' | overstory hook stop
		overstory boulder task 2 --end --session s2
		overstory boulder resume --session s4
		overstory boulder complete --session s1
		overstory boulder clear
		overstory boulder start notes.md --session s5
		overstory state read ralph --session s3
		overstory state write team '{"active": true}'
		overstory state clear team
		overstory hooks install --runtime claude
		overstory hooks status
		overstory hooks uninstall --runtime claude
		overstory --version`)
}

func TestTheKeysOfTheConfiguration(t *testing.T) {
	t.Parallel()
	a := newAnswers(newWorld(t), "config")
	a.firstCommit()
	a.checkCommands(`
		overstory init --gate true
		overstory config get
		overstory config set run.parallel 8
		overstory config get run.parallel`)

	everyKey, err := os.ReadFile("testdata/config.yaml")
	testkit.Must(t, err)
	a.Write(".overstory/config.yaml", string(everyKey))
	a.checkCommands("overstory config get")
}

func marshal(t testing.TB, value any) string {
	data, err := json.Marshal(value)
	testkit.Must(t, err)
	return string(data)
}
