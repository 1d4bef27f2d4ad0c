package checks

import (
	"fmt"

	"github.com/overstory-go/overstory/merge"
)

// This file holds the rules. They are pure.

// The values of merge.weakenedTests, beside review.
const (
	policyHold = "hold"
	policyWarn = "warn"
)

// topic is something that a reviewer or the owner can be asked about a version.
type topic string

const (
	aboutTests topic = "tests" // does the task call for these changes to the tests?
	aboutTask  topic = "task"  // does the work do what the task says?
)

// answer is what a reviewer or the owner has said on a topic.
type answer struct {
	Passed bool   `json:"passed,omitempty"`
	By     string `json:"by,omitempty"` // "" if no reviewer gave a verdict; Reason says why
	Reason string `json:"reason,omitempty"`
}

// byOwner is the By of the owner's answers. No agent's name has a space.
const byOwner = "the owner"

// work is one version of a task's work, and the terms that it lands on.
type work struct {
	record
	policy       string
	byModel      bool // and not by a command or a person
	changesTests bool // its task says that it may
	agentReview  bool
	readByOwner  bool // under --review
}

// judge returns the hardest of the checks' verdicts, and the topics that have it.
func (w work) judge() (merge.Verdict, []topic) {
	tests, task := w.judgeTests(), w.judgeTask()
	verdict, open := tests, []topic{aboutTests}
	if task.Decision > tests.Decision {
		verdict, open = task, []topic{aboutTask}
	} else if task.Decision == tests.Decision {
		open = append(open, aboutTask)
	}
	verdict.TestsKnown = w.changesTests || w.Weakened != nil || w.Answers[aboutTests].By == byOwner
	return verdict, open
}

func (w work) judgeTests() merge.Verdict {
	if w.changesTests || w.Weakened == nil {
		return merge.Verdict{}
	}
	finding := w.Weakened.String()
	switch {
	case w.Answers[aboutTests].By == byOwner, w.readByOwner && w.policy != policyHold:
		return merge.Verdict{Reason: finding + ", which the owner accepted"}
	case w.policy == policyHold:
		return merge.Verdict{Decision: merge.Wait, Reason: finding, Output: w.Weakened.Failing}
	case w.policy == policyWarn, !w.byModel:
		return merge.Verdict{Reason: finding}
	}
	verdict := w.reviewersVerdict(aboutTests)
	verdict.Reason, verdict.Output = finding+", and "+verdict.Reason, w.Weakened.Failing
	return verdict
}

func (w work) judgeTask() merge.Verdict {
	if !w.agentReview || w.Answers[aboutTask].Passed {
		return merge.Verdict{}
	}
	return w.reviewersVerdict(aboutTask)
}

// reviewersVerdict leaves to the owner what a reviewer has failed to answer.
func (w work) reviewersVerdict(t topic) merge.Verdict {
	switch a, asked := w.Answers[t]; {
	case !asked:
		return merge.Verdict{Decision: merge.Review}
	case a.By == "":
		return merge.Verdict{Decision: merge.Wait, Reason: "no reviewer gave a verdict (" + a.Reason + ")"}
	case a.Passed:
		return merge.Verdict{Reason: fmt.Sprintf("%s passed it: %s", a.By, a.Reason)}
	default:
		return merge.Verdict{Decision: merge.SendBack, Reason: fmt.Sprintf("%s sent it back: %s", a.By, a.Reason)}
	}
}
