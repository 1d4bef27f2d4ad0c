package recap

import (
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/failure"
	"github.com/overstory-go/overstory/internal/core/lifecycle"
	"github.com/overstory-go/overstory/merge"
)

// Failure is why a task was parked.
type Failure struct {
	Why    string   `json:"why"`
	Tests  []string `json:"tests,omitempty"`  // that failed, if their runner is one whose output is understood
	Output string   `json:"output,omitempty"` // the lines that say most
	Log    string   `json:"log,omitempty"`    // the file with all that the gate printed
}

const outputLines = 12

// FailureOf reads the reason that a card was parked with.
func FailureOf(parked string) Failure {
	why, output, _ := strings.Cut(parked, "\n\n")
	why, log, _ := strings.Cut(why, "\n"+lifecycle.GateLogIs)
	return Failure{Why: why, Log: log}.withOutput(output)
}

func (f Failure) withOutput(output string) Failure {
	f.Tests = failure.Listed(output)
	if len(f.Tests) == 0 { // a command's output is as it printed it
		tests := failure.Read(output)
		f.Tests, output = failure.Names(tests), failure.Report(tests, output)
	}
	f.Output = failure.Shorten(output, outputLines)
	return f
}

// failure returns why the task is parked. If its agent gave up after the gate had sent the
// work back, that gate's output is what it gave up on.
func (r record) failure() Failure {
	f := FailureOf(r.Card.Parked)
	if f.Output != "" || len(r.results) == 0 {
		return f
	}
	last := r.results[len(r.results)-1]
	if last.Outcome != merge.GateFailed || slices.ContainsFunc(r.Requests, func(later board.Request) bool {
		return later.Kind == board.RequestDone && later.CreatedAt.After(last.SettledAt)
	}) {
		return f
	}
	f.Log = last.Log
	return f.withOutput(last.Output)
}
