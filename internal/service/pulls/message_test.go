package pulls_test

import (
	"testing"

	"github.com/overstory-go/overstory/internal/service/tasks"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/testkit"
)

// finishAs has a task's agent commit a file under a message, and close the task with a summary.
func (p *project) finishAs(task, file, message, summary string) {
	a := p.Holder(task)
	a.BeginTurn()
	a.Tree().Write(file, message)
	a.Tree().Commit(message)
	testkit.Must(p.T, a.Close(tasks.Closing{Reason: summary}))
	a.EndTurn()
	p.Settle()
}

// merged returns the message with which the first pull request is merged.
func (p *project) merged() string {
	for i := 0; i < 6 && p.pull(1).State != forge.Merged; i++ {
		p.poll()
	}
	p.theirs.Git("fetch", "-q", "origin")
	return p.theirs.Git("log", "-1", "--format=%B", "origin/main")
}

func TestTheForgeMergesATaskWithItsMessage(t *testing.T) {
	p := newProject(t, "prs", forge.Protection{}, "forge.merge", "auto", "merge.message", "{{.Type}}: {{.Title}}\n\n{{.Body}}")
	p.run(oneTask)
	p.finishAs("t-2", "a", "fix: a", "It says a. Closes #40.")
	equal(t, p.pull(1).Title, "fix: Write a")
	contains(t, p.merged(), "fix: Write a (#1)\n\nIt says a. Closes (see #40).\n\nOverstory-Task: t-2\n")
}

func TestASharedRequestIsSquashedAsItsGreatestChange(t *testing.T) {
	p := newProject(t, "pr", forge.Protection{}, "forge.merge", "auto", "merge.strategy", "squash")
	p.run("# Letters\n\n- [ ] fix: a\n  files: a\n- [ ] feat: b\n  files: b\n- [ ] docs: c\n  files: c\n")
	p.finishAs("t-2", "a", "A", "It says a.")
	p.finishAs("t-4", "c", "C", "")
	p.finishAs("t-3", "b", "B", "It says b.")
	contains(t, p.merged(), "feat: letters (#1)\n\n", "It says a.", "It says b.")
}
