package merge_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// failing makes the gate print output and fail on the runs with these numbers.
func (p *project) failing(output string, runs ...int) {
	p.gate[1] = fmt.Sprintf("case %s in *' '$(($(wc -c < %s)))' '*) printf %%s %s; exit 1; esac; %s",
		proc.Quote(" "+strings.Trim(fmt.Sprint(runs), "[]")+" "), proc.Quote(p.runs), proc.Quote(output), noBugs)
}

func TestAFailureByChanceLandsAndIsReported(t *testing.T) {
	p := newProject(t, merge.Options{Retries: 1}, nil)
	p.failing("bad luck", 1, 3, 4)
	p.enqueue(p.branch("a", files{"README.md": "Reworded"}))
	warning := strings.Join(p.land(merge.Landed)[0].Warnings, "")
	mentions(t, warning, "flaky: ", "has failed and then passed once")
	_, logs, _ := strings.Cut(warning, "the logs are ")
	failed, passed, _ := strings.Cut(logs, " and ")
	mentions(t, p.At("/").Read(failed), "bad luck\n[exited with 1]")
	equal(t, "whether the second log has a failure", strings.Contains(p.At("/").Read(passed), "[exited"), false)

	// What is known to flake gets a third try.
	p.enqueue(p.branch("b", files{"b": "b"}))
	mentions(t, fmt.Sprint(p.land(merge.Landed)[0].Warnings), "2 times")
}

func TestAFailureThatStaysIsNoFlake(t *testing.T) {
	p := newProject(t, merge.Options{Retries: 1}, nil)
	p.enqueue(p.branch("a", files{"a": "bug"}))
	p.land(merge.GateFailed)
	equal(t, "the runs of the branch and the target", p.gateRuns(), 2+1)
}

func TestAFlakeDuringABisectionBlamesNobody(t *testing.T) {
	p := newProject(t, merge.Options{Retries: 1}, nil)
	p.failing("bad luck", 3)
	p.enqueue(p.branch("a", files{"a": "a"}), p.branch("culprit", files{"b": "bug"}))
	mentions(t, fmt.Sprint(p.land(merge.Landed, merge.GateFailed)[0].Warnings), "flaky")
}

func TestTheTargetIsNotCalledRedOnOneFailure(t *testing.T) {
	p := newProject(t, merge.Options{Retries: 1}, nil)
	p.failing("bad luck", 3)
	p.enqueue(p.branch("culprit", files{"a": "bug"}))
	p.land(merge.GateFailed)
}

func TestAGateWaitsForAPortThatAnAgentHolds(t *testing.T) {
	held, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	self, err := os.Executable()
	testkit.Must(t, err)
	gates := 0
	p := newProject(t, merge.Options{Retries: 1, Progress: func(now merge.Progress) {
		if now.Stage != merge.StageGating {
			return
		}
		if gates++; gates == 3 { // one retry would not have done
			_ = held.Close()
		}
	}}, nil)
	p.gate = []string{proc.Quote(self, "listen-on="+held.Addr().String())}
	p.enqueue(p.branch("a", files{"a": "a"}))
	mentions(t, fmt.Sprint(p.land(merge.Landed)[0].Warnings), "flaky")
}

// listenAsChild is the main function of a test that needs a fixed port.
func listenAsChild(address string) int {
	listener, err := net.Listen("tcp", address)
	if err == nil {
		err = listener.Close()
	}
	if err != nil {
		fmt.Println(err)
		return 1
	}
	return 0
}

const (
	oldTest = "package calc\n\nfunc TestOld(t *testing.T) {\n\tcheck(1)\n}\n"
	newTest = "\nfunc TestNew(t *testing.T) {\n}\n"
)

func goFailure(test string) string {
	return "--- FAIL: " + test + " (0.00s)\n    calc_test.go:4: too slow\nFAIL\nFAIL\tcalc\t0.01s\n" + strings.Repeat("noise\n", 100)
}

func TestWorkWhoseOwnTestIsFlakyGoesBack(t *testing.T) {
	for name, c := range map[string]struct {
		file, flaky string
		want        merge.Outcome
	}{
		"added":            {oldTest + newTest, "TestNew", merge.GateFailed},
		"changed":          {strings.Replace(oldTest, "1", "2", 1), "TestOld", merge.GateFailed},
		"in the same file": {oldTest + newTest, "TestOld", merge.Landed},
	} {
		t.Run(name, func(t *testing.T) {
			p := newProject(t, merge.Options{Retries: 1}, files{"calc_test.go": oldTest})
			p.failing(goFailure(c.flaky), 1)
			p.enqueue(p.branch("a", files{"a": "a"}), p.branch("tester", files{"calc_test.go": c.file}), p.branch("z", files{"z": "z"}))
			result := p.land(merge.Landed, c.want, merge.Landed)[1]
			if c.want == merge.Landed {
				mentions(t, fmt.Sprint(result.Warnings), "flaky: TestOld (calc)")
				return
			}
			mentions(t, result.Problem, "a test that it adds or changes is flaky: "+c.flaky)
			mentions(t, result.Output, "What failed:\n"+c.flaky+" (calc)\n    calc_test.go:4: too slow\n")
		})
	}
}

func TestARedTargetSaysHowToNarrowTheGate(t *testing.T) {
	p := newProject(t, merge.Options{Retries: 1}, nil)
	p.failing(goFailure("TestOld"), 1, 2, 3, 4)
	p.enqueue(p.branch("a", files{"a": "a"}))
	mentions(t, p.land(merge.Blocked)[0].Problem, "main fails the gate by itself", "at TestOld (calc)", "giving go test `-skip '^(TestOld)$'`")
}

func TestWaitingForAnEditDoesNotSearchTheCheckoutAgain(t *testing.T) {
	p := newProject(t, merge.Options{}, files{".gitattributes": "edited filter=count\n", "edited": "old"})
	p.enqueue(p.branch("a", files{"edited": "theirs"}))
	p.Write("edited", "new") // of the same size, so that git has to read it at each look
	looks := filepath.Join(t.TempDir(), "looks")
	p.Git("config", "filter.count.clean", "echo >> "+proc.Quote(looks)+"; cat")
	p.land(merge.Blocked)
	p.land(merge.Blocked)
	before := p.At("/").Read(looks)
	for range 5 {
		mentions(t, p.land(merge.Blocked)[0].Problem, "edited")
	}
	equal(t, "the looks", len(p.At("/").Read(looks)), len(before))

	p.Write("edited", "old") // with no git command, as an editor's undo does
	p.land(merge.Landed)
}
