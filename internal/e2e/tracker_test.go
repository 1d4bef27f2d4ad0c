package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

// tracked is a world whose project keeps its issues with the program cli.
type tracked struct {
	*world
	cli string
}

func track(w *world, cli string) tracked {
	bin, setup := testkit.SeedsAndMulch(w.T), "sd init"
	if cli == "bd" {
		bin, setup = testkit.Beads(w.T), "bd init --quiet --prefix p"
	}
	w.Env = w.Env.With("PATH=" + bin + ":" + w.Env.Get("PATH")).With(testkit.TrackerEnv...)
	p := tracked{w, cli}
	p.sh(setup + " && git add -A && git commit -qm 'Track issues'")
	return p
}

func eachTracker(t *testing.T, test func(*testing.T, tracked)) {
	for _, cli := range []string{"sd", "bd"} {
		t.Run(cli, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t)
			w.Run("init", "--gate", "test ! -e bad")
			test(t, track(w, cli))
		})
	}
}

func (p tracked) sh(script string) string {
	p.T.Helper()
	cmd := proc.Shell(p.Dir, script)
	cmd.Env = p.Env
	out, err := cmd.Output(p.T.Context())
	testkit.Must(p.T, err)
	return string(out)
}

func (p tracked) issue(title string) string {
	p.T.Helper()
	var created struct{ ID string }
	testkit.Must(p.T, json.Unmarshal([]byte(p.sh(p.cli+" create --json --description 'The details' --title "+proc.Quote(title))), &created))
	return created.ID
}

func (p tracked) is(id, status string) bool {
	p.T.Helper()
	return strings.Contains(p.sh(p.cli+" show --json "+proc.Quote(id)), `"status": "`+status+`"`)
}

func (p tracked) await(id, status string) {
	p.T.Helper()
	testkit.Eventually(p.T, id+" is "+status, func() bool { return p.is(id, status) })
}

func (p tracked) groupStatus(name string) string {
	p.T.Helper()
	return ask[struct{ Group struct{ Status string } }](p.world, "group", "status", name).Group.Status
}

func TestAnIssueIsClaimedWhenSlungAndClosedWhenItLands(t *testing.T) {
	t.Parallel()
	eachTracker(t, func(t *testing.T, p tracked) {
		greet, nothing, byHand := p.issue("Greet"), p.issue("Look only"), p.issue("Done by hand")
		p.Refused("has no issue", "sling", "p-nosuch", "--name", "lost", "--run", "true")
		contains(t, p.Run("task", "show", greet), "Greet", "The details")
		p.Run("group", "create", "batch", greet, nothing, byHand)

		// The tracker's file has changed in the checkout, and changes on the branch too.
		p.Run("sling", greet, "--name", "greeter", "--files", "hello", "--run",
			`echo hello > hello; for f in .seeds .beads; do [ ! -d $f ] || echo >> $f/issues.jsonl; done`)
		equal(t, p.is(greet, "in_progress"), true)
		p.Await("greeter", "completed")
		equal(t, p.is(greet, "in_progress"), true)
		p.Run("merge", "--all")
		equal(t, p.is(greet, "closed"), true)
		equal(t, p.Git("diff", "--name-only", "main^", "main"), "hello")

		p.Run("sling", nothing, "--name", "looker", "--run", "true")
		p.await(nothing, "closed")
		equal(t, p.groupStatus("batch"), "active")
		p.sh(p.cli + " close " + proc.Quote(byHand))
		equal(t, p.groupStatus("batch"), "completed")
		p.Refused("done", "sling", byHand, "--name", "late", "--run", "true")

		p.sh(p.cli + " update --status open " + proc.Quote(greet))
		p.Run("sling", greet, "--name", "again", "--run", "exit 3")
		p.Await("again", "exited")
		p.await(greet, "open")
	})
}

func TestAnIssueIsReopenedWhenItsWorkDoesNotLand(t *testing.T) {
	t.Parallel()
	eachTracker(t, func(t *testing.T, p tracked) {
		id := p.issue("Break it")
		p.Run("sling", id, "--name", "breaker", "--run", "touch bad; "+p.cli+" close "+proc.Quote(id))
		p.Await("breaker", "completed")
		p.sh(p.cli + " close " + proc.Quote(id)) // its claim may have come after its worker's close
		p.Refused("Not landed", "merge", "--all")
		equal(t, p.is(id, "closed"), false)
		equal(t, p.groupStatus("workers of orchestrator"), "active")
	})
}

func TestTheCardOfADeletedIssueIsCancelled(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init")
	p := track(w, "bd")
	id := p.issue("Not needed")
	p.Run("task", "show", id)
	p.sh("bd delete --force " + proc.Quote(id))
	p.Run("watch") // one pass, since no agent runs
	contains(t, p.Run("task", "list", "--all", "--json"), `"status":"cancelled"`)
}

func TestTheLoopTellsTheTrackerWhatACommandCouldNot(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init")
	p := track(w, "sd")
	id, broken := p.issue("Close me"), t.TempDir()
	p.Run("task", "show", id)

	testkit.Must(t, os.WriteFile(filepath.Join(broken, "sd"), []byte("#!/bin/sh\necho 'the disk is full' >&2; exit 1"), 0o755))
	o := (&world{w.Repo, w.Env.With("PATH=" + broken + ":" + w.Env.Get("PATH"))}).Try("task", "close", id)
	equal(t, o.Status, 0)
	contains(t, o.Err, "warning", "the disk is full")
	equal(t, p.is(id, "open"), true)

	p.Run("watch", "--background")
	p.await(id, "closed")
}

func TestADispatchFindsTheIssueThatItNames(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.Run("init")
	p := track(w, "sd")
	p.sh("sed -i.old 's/^project:.*/project: shop/' .seeds/config.yaml") // an id with a space is not one word
	first, next := p.issue("First batch"), p.issue("Next batch")
	p.Run("sling", first, "--name", "sup", "--capability", "supervisor", "--run", "sleep 600")
	p.As("sup").Run("task", "close", first)
	p.Run("mail", "send", "--to", "sup", "--type", "dispatch", "--subject", "Take on "+next, "--body", "Go.")
	equal(t, p.Agent("sup").TaskID, next)
	equal(t, p.is(first, "closed") && p.is(next, "in_progress"), true)
}

// knows reports whether text is in an agent's instructions or its conversation.
func knows(server *model.Server, agent, text string) bool {
	return server.Heard(text, agent) || slices.ContainsFunc(server.Requests(agent), func(r model.Request) bool { return strings.Contains(r.System, text) })
}

func TestAWorkerMayCloseOnlyItsIssueAndIsGivenExpertise(t *testing.T) {
	t.Parallel()
	const closeIt = `sd close "$OVERSTORY_TASK_ID" --reason done`
	w, server := newModelWorld(t, model.Team(map[string]model.Script{
		"tidy":   model.Steps(model.Write("a.txt", "a\n"), model.Bash("git add -A && git commit -qm A && "+closeIt)),
		"sloppy": model.Steps(model.Write("b.txt", "b\n"), model.Bash(closeIt)).On("uncommitted changes", finish("B")),
		"boss":   model.Steps(model.Say("Waiting.")),
	}), "true", "claude")
	p := track(w, "sd")
	p.sh("mulch init && mulch add text && mulch record text --type pattern --name brevity --description 'one letter a file' --files a.txt")
	a, b := p.issue("Write a"), p.issue("Write b")
	p.Run("sling", a, "--name", "tidy", "--files", "a.txt")
	p.Run("sling", b, "--name", "sloppy", "--files", "b.txt")
	p.Run("sling", p.issue("Lead"), "--name", "boss", "--capability", "lead")
	p.Await("tidy", "completed")
	p.Await("sloppy", "completed")
	p.Run("merge", "--all")
	equal(t, p.Read("a.txt")+p.Read("b.txt"), "a\nb\n")
	equal(t, p.is(a, "closed") && p.is(b, "closed"), true)

	p.Await("boss", "idle")
	for text, agent := range map[string]string{"one letter a file": "tidy", "mulch search": "sloppy", `sd create --title "`: "boss"} {
		if !knows(server, agent, text) {
			t.Errorf("%s was never told %q", agent, text)
		}
	}
	equal(t, knows(server, "sloppy", "one letter a file"), false)
	equal(t, server.Heard("Your task is not finished", "tidy"), false)
}
