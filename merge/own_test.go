package merge_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// Shell functions for the scripts of these tests: agent runs a script in the second
// checkout, and put writes a file and commits it.
const verbs = `set -e; agent() { (cd ../side; eval "$1"); }; put() { printf "$2" > "$1"; git add -f "$1"; git commit -qm "Write $1"; }; `

// begin starts the branch a on main in the second checkout, runs script, and returns a's entry.
func (p *project) begin(script string) merge.Entry {
	p.T.Helper()
	e := merge.Entry{Branch: "a", Target: "main", Start: p.tip(), Task: "t-1", Agent: "ann", Title: "Do it", Gate: p.gate}
	p.side.Git("switch", "-qc", "a", "main")
	p.sh(verbs + script)
	return e
}

// history returns every version of every file that main has had.
func (p *project) history() string { return p.Git("log", "-p", "-m", "main") }

func TestOnlyATasksOwnChangeLands(t *testing.T) {
	const work = `agent 'put own work'; `
	const catchUp = `agent 'git merge -q --no-edit main'; `
	const drop = `git reset -q --hard HEAD~1; `
	for name, c := range map[string]struct{ before, script, warning string }{
		"reset":                     {`put key SECRET`, work + drop, ""},
		"amended":                   {`put key SECRET`, work + `echo fine > key; git commit -qa --amend --no-edit`, ""},
		"amended, and merged again": {`put key SECRET`, work + `echo fine > key; git commit -qa --amend --no-edit; agent 'git merge -q -X theirs --no-edit main'`, ""},
		"reset, and merged again":   {`put key SECRET`, work + drop + `put later l; ` + catchUp, ""},
		"the first commit amended":  {`echo SECRET > key; git add key; git commit -q --amend -m First`, work + `git rm -q key; git commit -q --amend -m First`, ""},
		"merged in, then dropped":   {`true`, work + `put key SECRET; ` + catchUp + drop, ""},
		"taken by a fast-forward":   {`true`, `put key SECRET; ` + catchUp + work + drop, ""},
		"rebased on, then dropped":  {`true`, work + `put key SECRET; agent 'git rebase -q main'; ` + drop, ""},
		"the target rebased":        {`git branch upstream; put mine m`, work + `git switch -q upstream; put theirs t; git switch -q main; git rebase -q upstream`, ""},
		"another branch merged":     {`git switch -qc wip; put key SECRET; git switch -q main`, work + `agent 'git merge -q --no-edit wip'`, "took in from wip"},
		"rebased on another branch": {`git switch -qc wip; put key SECRET; git switch -q main`, work + `agent 'git rebase -q wip'`, "took in from wip"},
		"begun on another branch":   {`git switch -qc wip; put key SECRET; git switch -q main`, `agent 'git reset -q --hard wip'; ` + work, "took in from wip"},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{}, nil)
			p.sh(verbs + c.before)
			e := p.begin(c.script)
			e.Scope = []string{"own"}
			before := p.tip()
			prediction, err := p.Predict(t.Context(), e)
			testkit.Must(t, err)
			equal(t, "the tier foreseen", prediction.Tier, merge.TierClean)

			p.enqueue(e)
			result := p.land(merge.Landed)[0]
			equal(t, "what landed", p.Git("diff", "--name-only", before, "main"), "own")
			equal(t, "main has had the secret", strings.Contains(p.history(), "SECRET"), false)
			equal(t, "it warns", len(result.Warnings) > 0, c.warning != "")
			mentions(t, strings.Join(result.Warnings, "\n"), c.warning)

			p.enqueue(e)
			p.land(merge.Unchanged)
		})
	}
}

func TestWorkIsATasksOwnWhereverItWasDone(t *testing.T) {
	for name, script := range map[string]string{
		"on a branch of its own":    `agent 'git switch -qc try; put one 1; git switch -q a; git merge -q try; put two 2'`,
		"rebased, and looked at":    `agent 'put one 1; put two 2'; put mine m; agent 'git rebase -q main'; git branch look a; git tag half a~1`,
		"landed by hand, and reset": `agent 'put one 1; put two 2'; git merge -q a; git reset -q --hard HEAD~2`,
		"a branch that it names":    `git switch -qc upstream/v2; put one 1; git switch -q main; agent 'put two 2; git merge -q --no-edit upstream/v2'`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{}, nil)
			e := p.begin(script)
			e.Description = "Bring in upstream/v2."
			p.enqueue(e)
			equal(t, "files", strings.Join(p.land(merge.Landed)[0].Files, " "), "one two")
			equal(t, "the second parent", p.Git("rev-parse", "main^2"), p.Git("rev-parse", "a"))
		})
	}
}

func TestABranchWithOnlyOthersWorkIsRefused(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	p.enqueue(p.begin(`git switch -qc wip; put key SECRET; git switch -q main; agent 'git merge -q wip'`))
	mentions(t, p.land(merge.Refused)[0].Problem, "the work of wip")
}

func TestAResolverIsGivenOnlyTheTasksOwnChange(t *testing.T) {
	p := newProject(t, merge.Options{Resolver: resolver{resolve: runs(`test ! -e key && echo ours theirs > line`)}}, files{"line": "old\n"})
	p.sh(verbs + `put key SECRET`)
	p.enqueue(p.begin(`agent 'put line "theirs\n"'; git reset -q --hard HEAD~1; put line 'ours\n'`))
	equal(t, "tier", p.land(merge.Landed)[0].Tier, merge.TierAI)
	equal(t, "the line", p.Read("line"), "ours theirs\n")
	equal(t, "main has had the secret", strings.Contains(p.history(), "SECRET"), false)
}

func TestALaterTaskOnABranchDoesNotBringBackAnEarlierOne(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	e := p.begin(`agent 'put first 1'`)
	p.enqueue(e)
	p.land(merge.Landed)
	p.sh(verbs + `git reset -q --hard HEAD~1; agent 'put second 2'`)
	e.Task = "t-2"
	p.enqueue(e)
	equal(t, "files", strings.Join(p.land(merge.Landed)[0].Files, " "), "second")
	equal(t, "first is back", exists(p.Dir+"/first"), false)
}

func TestWorkThatUndoesTheTargetsIsRefused(t *testing.T) {
	const tidy = `agent 'git reset -q --soft main; git commit -qm Tidy'`
	const list = `one\ntwo\nthree\nfour\nfive\n`
	for name, c := range map[string]struct{ script, undone string }{
		"a new file":            {`agent 'put own w'; put mine m; ` + tidy, "mine"},
		"a deletion":            {`agent 'put own w'; git rm -q list; git commit -qm Remove; ` + tidy, "list"},
		"another line":          {`agent 'put list "ONE\ntwo\nthree\nfour\nfive\n"'; put list 'one\ntwo\nthree\nfour\nFIVE\n'; ` + tidy, "list"},
		"lines at one place":    {`agent 'put list "` + list + `by the task\n"'; put list '` + list + `by the user\n'; ` + tidy, "list"},
		"its own side taken":    {`agent 'put list "` + list + `by the task\n"'; put list '` + list + `by the user\n'; agent 'git merge -q -X ours --no-edit main'`, "list"},
		"the second of two":     {`put mine 1; agent 'git merge -q main; put own w'; put mine 2; ` + tidy, "mine"},
		"what was taken off":    {`put key SECRET; agent 'git merge -q main; put own w'; git reset -q --hard HEAD~1; ` + tidy, "key"},
		"a line that both edit": {`agent 'put list "1\ntwo\nthree\nfour\nfive\n"'; put list 'I\ntwo\nthree\nfour\nfive\n'; ` + tidy, "list"},
		"built on":              {`put mine 'call(a, b, c)\n'; agent 'git merge -q main; put mine "call(a, b, c, d)\nmore\n"'`, ""},
		"one line, two values":  {`agent 'put list "1\ntwo\nthree\nfour\nfive\n"'; put list 'I\ntwo\nthree\nfour\nfive\n'; agent 'git merge -q -X ours --no-edit main'`, ""},
		"older than its start":  {`put mine m; agent 'git merge -q main; put list "one\n"'`, ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{}, files{"list": strings.ReplaceAll(list, `\n`, "\n")})
			e := p.begin(c.script)
			_, err := p.Verify(t.Context(), e)
			equal(t, "the files undone", strings.Join(fault.RefsOf(err), " "), c.undone)
			if c.undone == "" {
				testkit.Must(t, err)
				return
			}
			equal(t, "code", fault.CodeOf(err), merge.CodeUndoes)
			p.enqueue(e)
			p.land(merge.Refused)
		})
	}
}

func TestToUndoATaskMustOwnTheFileAndSaySo(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	e := p.begin(`put mine m; agent 'git merge -q main; git rm -q mine; git commit -qm Tidy'`)
	allowed := func(title string, scope ...string) bool {
		e.Title, e.Scope = title, scope
		_, err := p.Verify(t.Context(), e)
		return err == nil
	}
	equal(t, "owning it will do", allowed("Edit mine", "mine"), false)
	equal(t, "saying so will do", allowed("Remove mine"), false)
	equal(t, "both will do", allowed("Remove mine", "mine"), true)
	p.side.Git("commit", "-q", "--amend", "-m", "Tidy\n\nOverstory-Undoes: mine")
	equal(t, "a commit's word will do", allowed("Edit mine"), false)
	equal(t, "that and owning it will do", allowed("Edit mine", "mine"), true)
}

func TestWhatMayNotLandIsInNoCommitOfTheTarget(t *testing.T) {
	for name, script := range map[string]string{
		"in a commit": `agent 'put go.work SECRET; put own w'`,
		"in a merge":  `agent 'put own w'; put mine m; agent 'git merge -q --no-commit main; put go.work SECRET'`,
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{SharedFiles: []string{"go.work"}}, nil)
			e := p.begin(script)
			e.Denied = []string{"go.work"}
			_, err := p.Verify(t.Context(), e)
			equal(t, "code", fault.CodeOf(err), merge.CodeOutOfScope)
			_, hint, _ := strings.Cut(err.Error(), "and commit: ")
			p.sh(verbs + "agent " + proc.Quote(hint+"; git commit -qm 'Put it back'"))
			p.enqueue(e)
			mentions(t, p.land(merge.Landed)[0].Warnings[0], "without its commits")
			equal(t, "main has had the secret", strings.Contains(p.history(), "SECRET"), false)
			equal(t, "the work", p.Read("own"), "w")
		})
	}
}

func TestWhatNobodyMeansToCommitIsRefused(t *testing.T) {
	const conflict = `"<<<<<<< HEAD\r\na\r\n=======\r\nb\r\n>>>>>>> main\r\n"`
	for name, c := range map[string]struct{ script, problem, naming string }{
		"conflict markers":  {`put README.md ` + conflict, "README.md has conflict markers", "Show conflict markers in README.md."},
		"in a new file":     {`put sample.txt ` + conflict, "sample.txt has conflict markers", "Add `sample.txt`"},
		"a huge file":       {`head -c 52428801 /dev/zero > dump; git add dump; git commit -qm Dump`, "dump has 50 MB", "Add dump"},
		"an absolute link":  {`ln -s /etc/hosts hosts; git add hosts; git commit -qm Link`, "links to /etc/hosts", "Link to /etc/hosts"},
		"a link out":        {`ln -s ../lib lib; git add lib; git commit -qm Link`, "links to ../lib", "Link to ../lib"},
		"its worktree":      {`put run.sh "cd $(pwd -P)/src"`, "run.sh has the path", "Use TREE/src"},
		"a manifest's home": {`put go.mod "replace x => /home/someone/x"`, "go.mod has the path /home/someone", "Use /home/someone/x"},
		"an underline":      {`put notes.md "Title\n=======\n<<<<<<< a\n"`, "", ""},
		"a link within":     {`mkdir d; ln -s ../README.md d/link; git add d; git commit -qm Link`, "", ""},
		"home in a page":    {`put notes.md "/home/someone/x"`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{SharedFiles: []string{"go.mod"}, Env: []string{"HOME=/home/someone"}}, nil)
			e := p.begin("agent " + proc.Quote(c.script))
			e.Scope = []string{"README.md", "**"}
			if c.problem != "" {
				p.enqueue(e)
				mentions(t, p.land(merge.Refused)[0].Problem, c.problem)
			}
			e.Description = strings.ReplaceAll(c.naming, "TREE", p.side.Dir)
			_, err := p.Verify(t.Context(), e)
			testkit.Must(t, err)
		})
	}
}

func TestWhatTheTargetHasAlreadyMayBeMoved(t *testing.T) {
	p := newProject(t, merge.Options{}, files{"old/sample": "<<<<<<< a\n=======\n>>>>>>> b\n"})
	p.sh(`head -c 52428801 /dev/zero > old/dump; ln -s /etc/hosts old/hosts; ln -s ../README.md old/readme; git add old; git commit -qm Old`)
	e := p.begin(`agent 'git mv old new; git commit -qm Move'`)
	_, err := p.Verify(t.Context(), e)
	testkit.Must(t, err)

	p.sh(verbs + `agent 'git mv new/readme .; git commit -qm Move'`)
	_, err = p.Verify(t.Context(), e)
	equal(t, "the links that now lead out", strings.Join(fault.RefsOf(err), " "), "readme")
}

func TestWhatACommandNamesIsNamedByItsTask(t *testing.T) {
	for command, before := range map[string]string{
		"git merge -q --no-edit wip":                     "",
		"git pull -q --no-rebase origin wip":             "git clone -q --bare . ../origin; git remote add origin ../origin; git branch -qD wip",
		"ln -s /etc/hosts h; git add h; git commit -qmL": "",
	} {
		t.Run(command, func(t *testing.T) {
			p := newProject(t, merge.Options{}, nil)
			p.sh(verbs + `git switch -qc wip; put one 1; git switch -q main; ` + before)
			e := p.begin("agent " + proc.Quote(command))
			_, err := p.Verify(t.Context(), e)
			equal(t, "it is refused unnamed", fault.Refused(err), true)
			e.Script = command
			p.enqueue(e)
			p.land(merge.Landed)
		})
	}
}

func TestAnAcceptCommandRunsEvenIfNothingChanges(t *testing.T) {
	p := newProject(t, merge.Options{}, nil)
	e := p.begin("true")
	e.Accept = "echo >> " + proc.Quote(p.runs) + "; test -e wanted"
	p.enqueue(e)
	mentions(t, p.land(merge.GateFailed)[0].Problem, "it changes nothing", "test -e wanted")
	commit(p.Repo, "Want", files{"wanted": ""})
	for range 2 {
		p.enqueue(e)
		p.land(merge.Unchanged)
	}
	equal(t, "runs", p.gateRuns(), 3)
}
