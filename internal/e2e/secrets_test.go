package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// Careless agents, hooks, gates and set-up commands say a secret in every way
// that they can. It must not be kept, shown or passed on.
func TestNoSecretIsKeptOrShown(t *testing.T) {
	t.Parallel()
	const secret = "made-up-s3cret-" // and the characters that JSON escapes
	w, stuck := newWorld(t), newLatch(t)
	w.Env = w.Env.With("DEPLOY_TOKEN=" + secret + `<&>`)
	w.Write("plan.md", `- [ ] Talk
  - files: a
  - run: echo $DEPLOY_TOKEN; touch a; git add a; git commit -qm A; overstory task close t-2 --reason "did $DEPLOY_TOKEN"
- [ ] Give up
  - files: b
  - run: overstory task close t-3 --fail "not with $DEPLOY_TOKEN"
- [ ] Fail the gate
  - files: red
  - run: touch red
- [ ] Fail the hook
  - files: hooked
  - run: touch hooked; git add hooked; git commit -qnm Hooked
- [ ] Fail the hook at once
  - files: hooked-too
  - run: touch hooked-too
`)
	w.Commit("Plan")
	w.Write(".git/hooks/pre-commit", "#!/bin/sh\necho hook has $DEPLOY_TOKEN; ! ls hooked*\n")
	testkit.Must(t, os.Chmod(filepath.Join(w.Dir, ".git/hooks/pre-commit"), 0o755))
	w.Run("init", "--gate", "echo gate has $DEPLOY_TOKEN; test ! -e red")
	shown := map[string]string{"run": w.Refused("1 of 5", "run", "plan.md").String()}

	w.Run("sling", w.Task("Chatter"), "--name", "ann", "--files", "leak", "--run", `set -e; s=$DEPLOY_TOKEN; echo $s | tee leak
		overstory mail send --to orchestrator --type question --subject "Is $s right?" --body "$s" --payload "{\"key\": \"$s\"}"
		overstory mail send --to orchestrator --type escalation --subject Trouble --body Help --payload "{\"severity\": \"warning\", \"context\": \"$s\"}"
		overstory task comment t-7 "found $s"
		overstory task create "Rotate $s" --description "It is $s"
		overstory task request t-7 cancel --reason "$s is wrong"
		overstory checkpoint save --summary "read $s" --pending "use $s"
		`+stuck.Wait())
	stuck.AwaitReached()

	w.Run("config", "set", "worktrees.setup", "echo set-up has $DEPLOY_TOKEN; exit 3")
	shown["sling"] = w.Refused("set-up has [redacted]", "sling", w.Task("Cannot start"), "--name", "bob", "--run", "true").String()

	address, _ := w.serve()
	for _, path := range []string{"status", "agents/ann/screen", "agents/ann/diff"} {
		_, shown[path] = request(t, "GET", "http://"+address.Host+"/api/"+path+"?"+address.RawQuery, "", "Host", address.Host)
		contains(t, shown[path], "[redacted]")
	}
	for _, pid := range w.Processes() {
		args, _ := proc.Cmd{Args: []string{"ps", "-ww", "-o", "args=", "-p", strconv.Itoa(pid)}}.Output(t.Context()) // it may have ended
		shown["the arguments of the processes"] += string(args)
	}
	contains(t, shown["the arguments of the processes"], "overstory pane")
	shown["the commit messages"] = w.Git("log", "--all")
	testkit.Must(t, filepath.WalkDir(w.Dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && entry.Name() != "leak" {
			data, _ := os.ReadFile(path) // it may have been a temporary one
			shown[path] = string(data)
		}
		return nil
	}))
	for where, text := range shown {
		if at := strings.Index(text, secret); at >= 0 {
			t.Errorf("the secret is in %s: %q", where, text[max(0, at-80):at+len(secret)])
		}
	}
}
