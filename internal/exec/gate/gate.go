// Package gate runs the commands that judge work, and keeps their output.
package gate

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/exec/sandbox"
	"github.com/overstory-go/overstory/internal/exec/treeenv"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// How much of the end of a failed command's output a Verdict holds, and how much is
// searched for tests.
const (
	OutputLines   = 80
	outputBytes   = 8 << 10
	searchedBytes = 8 << 20
)

// Runner runs commands in a folder.
type Runner struct {
	Dir     string
	Env     proc.Env      // from treeenv.For
	Timeout time.Duration // for each command
}

// Verdict is how commands fared. The zero Verdict is a pass.
type Verdict struct {
	Command  string // the one that failed
	How      string // in a few words
	Tests    []failure.Test
	Output   string // a failure.Report of those and its output
	TimedOut bool
	// NotRun says that the command could not be started, which says nothing of the work.
	NotRun bool
}

// Passed reports whether every command did.
func (v Verdict) Passed() bool { return v.How == "" }

// Problem says in a line what failed, or is "".
func (v Verdict) Problem() string {
	if v.Command == "" {
		return v.How
	}
	problem := fmt.Sprintf("`%s` %s", strings.Join(strings.Fields(v.Command), " "), v.How)
	if len(v.Tests) > 0 {
		problem += ", at " + text.SomeOf(slices.Compact(failure.Names(v.Tests)), 3)
	}
	return problem
}

// Run runs commands until one fails, and writes all that they print to log.
func (r Runner) Run(ctx context.Context, commands []string, log io.Writer) Verdict {
	via := sandbox.Via(sandbox.Gate, r.Dir)
	for _, command := range commands {
		fmt.Fprintf(log, "$ %s\n", command)
		cmd := proc.Shell(r.Dir, treeenv.Command(command, r.Env))
		cmd.Env, cmd.Via = r.Env.With("PWD="+r.Dir), via
		if v := r.runOne(ctx, command, cmd, log); !v.Passed() {
			fmt.Fprintf(log, "\n[%s]\n", v.How)
			return v
		}
	}
	return Verdict{}
}

func (r Runner) runOne(ctx context.Context, command string, cmd proc.Cmd, log io.Writer) Verdict {
	ctx, cancel := proc.WithAwakeTimeout(ctx, r.Timeout)
	defer cancel()
	output := proc.NewTail(searchedBytes)
	err := cmd.Log(ctx, io.MultiWriter(log, output))

	v := Verdict{Command: command}
	switch code := proc.ExitCode(err); {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		v.How, v.TimedOut = fmt.Sprintf("did not finish in %s", r.Timeout), true
	case code < 0:
		v.How, v.NotRun = fmt.Sprintf("could not run: %v", err), ctx.Err() == nil
	case code > 0:
		v.How = fmt.Sprintf("exited with %d", code)
	default:
		return Verdict{}
	}
	printed := r.relative(output.String())
	end := strings.ToValidUTF8(printed[max(0, len(printed)-outputBytes):], "")
	v.Tests = failure.Read(printed)
	v.Output = failure.Report(v.Tests, proc.LastLines(end, OutputLines))
	return v
}

// relative returns output with its paths from the top of the tree. The folder that the
// commands ran in is not the one in which their reader can mend anything.
func (r Runner) relative(output string) string {
	for _, dir := range []string{safefile.Resolve(r.Dir), r.Dir} { // the first may end in the second
		output = strings.NewReplacer("file://"+dir+"/", "", dir+"/", "").Replace(output)
	}
	return output
}
