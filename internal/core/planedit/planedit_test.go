package planedit

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/plan"
)

// parse reads a plan in which | ends a line and > indents one. A line that begins with
// a box is a row.
func parse(text string) plan.Plan {
	return plan.Parse([]byte(strings.NewReplacer("|[", "\n- [", "|", "\n", ">", "\n  ").Replace("|" + text)))
}

// run returns a plan as a run has it. Its tasks stand as the letters say: waiting,
// started, parked, being landed (g), landed, or done with no change.
func run(text, stages string) Known {
	p := parse(text)
	k := Known{Title: p.Title, Context: p.Context}
	for i, row := range rowsOf(p) {
		row.ID = board.ID(i + 1)
		card := map[byte]board.Card{
			'w': {Status: board.StatusPlanned},
			's': {Status: board.StatusDoing, HeldBy: "b", WorkedBy: "b"},
			'p': {Status: board.StatusTodo, Parked: "red", WorkedBy: "b"},
			'g': {Status: board.StatusDoing, HeldBy: "b", WorkedBy: "b", Lane: &board.Lane{LandedSHA: "abc"}},
			'l': {Status: board.StatusDone, WorkedBy: "b", Lane: &board.Lane{LandedSHA: "abc"}},
			'n': {Status: board.StatusDone, WorkedBy: "b"},
		}[stages[i]]
		k.Tasks = append(k.Tasks, Task{Row: row, Card: card})
	}
	return k
}

// after returns k once it has taken rows in.
func (k Known) after(rows []Row) Known {
	next := Known{Title: k.Title}
	for i, row := range rows {
		task := Task{Row: row}
		if j := slices.IndexFunc(k.Tasks, func(t Task) bool { return t.ID == row.ID }); j >= 0 {
			task.Card = k.Tasks[j].Card
		} else {
			task.ID = board.ID(100 + i)
		}
		next.Tasks = append(next.Tasks, task)
	}
	return next
}

// verdicts returns what is due for each edit, such as "B still, C word".
func verdicts(edits []Edit) string {
	var words []string
	for _, e := range edits {
		if e.Why != "" {
			words = append(words, e.Name()+" "+map[Due]string{AtOnce: "now", WhenStill: "still", OnWord: "word"}[e.Due])
		}
	}
	return strings.Join(words, ", ")
}

func equal(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestWhatAnEditMeans(t *testing.T) {
	const (
		labelled = "[ ] 1. A|[ ] 2. B|[ ] 3. C"
		bare     = "[ ] A|[ ] B|[ ] C"
		commands = "[ ] A|[ ] B>run: b>accept: t"
	)
	for _, c := range []struct{ name, was, stages, now, want, behind string }{
		{"nothing", labelled, "lsw", "[x] 1. A|[ ] 2. B|[ ] 3. C", "", ""},
		{"prose", labelled, "sww", "Be kind.|" + labelled, "", ""},
		{"a lost tick", labelled, "lsw", labelled, "", ""},
		{"blocked", labelled, "sww", "[ ] 1. A|[~] 2. B|[ ] 3. C", "2. B now", ""},
		{"unblocked", "[ ] 1. A|[~] 2. B|[ ] 3. C", "sww", labelled, "2. B still", "t-3"},
		{"removed", labelled, "sww", "[ ] 1. A|[ ] 3. C", "2. B still", ""},
		{"ticked by hand", labelled, "sww", "[ ] 1. A|[x] 2. B|[ ] 3. C", "2. B still", ""},
		{"new at the end", labelled, "sww", labelled + "|[ ] 4. D", "4. D still", ""},
		{"new in between", bare, "sww", "[ ] A|[ ] X|[ ] B|[ ] C", "X still", "t-2 t-3"},
		{"new on other files", "[ ] A>files: a", "w", "[ ] X>files: x|[ ] A>files: a", "X still", ""},
		{"new and waited for", "[ ] 1. A>files: a", "w", "[ ] 1. A>files: a>after: 2|[ ] 2. X>files: x", "2. X still", "t-1"},
		{"reworded", labelled, "sww", "[ ] 1. A|[ ] 2. Be|[ ] 3. C", "2. Be still", "t-3"},
		{"reworded without a label", bare, "sww", "[ ] A|[ ] Be|[ ] C", "Be still", "t-3"},
		{"described", bare, "sww", bare + ">With care.", "C still", ""},
		{"other files", bare, "sww", bare + ">files: c", "C still", ""},
		{"swapped", bare, "sww", "[ ] A|[ ] C|[ ] B", "C still, B still", ""},
		{"renumbered", labelled, "lsw", "[x] 1. A|[ ] 2. X|[ ] 3. B|[ ] 4. C", "2. X still, 4. C still", ""},

		{"a new command", bare, "sww", bare + "|[ ] D>run: d", "D word", ""},
		{"a new accept command", bare, "sww", "[ ] A|[ ] B>accept: t|[ ] C", "B word", "t-3"},
		{"another command", commands, "sw", "[ ] A|[ ] B>run: evil>accept: t", "B word", ""},
		{"one command fewer", commands, "sw", "[ ] A|[ ] B>run: b", "B word", ""},
		{"one command fewer, under new words", commands, "sw", "[ ] A|[ ] Be>run: b", "Be word", ""},
		{"new words for the same commands", commands, "sw", "[ ] A|[ ] Be>run: b>accept: t", "Be still", ""},
		{"leave to change tests", bare, "sww", bare + ">tests: change", "C word", ""},
		{"a role with rights", bare, "sww", bare + "|[ ] D>role: coordinator", "D word", ""},
		{"a reviewer", bare, "sww", bare + "|[ ] D>role: reviewer", "D still", ""},

		{"started, and blocked", labelled, "sww", "[~] 1. A|[ ] 2. B|[ ] 3. C", "1. A word", ""},
		{"started, and ticked", labelled, "sww", "[x] 1. A|[ ] 2. B|[ ] 3. C", "1. A word", ""},
		{"started, and removed", labelled, "sww", "[ ] 2. B|[ ] 3. C", "1. A word", ""},
		{"started, and given files", bare, "sww", "[ ] A>files: a|[ ] B|[ ] C", "A word", ""},
		{"started, and reworded without a label", bare, "sww", "[ ] Ah|[ ] B|[ ] C", "Ah word", ""},
		{"parked, and reworded", labelled, "pww", "[ ] 1. Ah|[ ] 2. B|[ ] 3. C", "1. Ah word", ""},
		{"ticked by its own landing", labelled, "gww", "[x] 1. A|[ ] 2. B|[ ] 3. C", "", ""},
		{"landed, and reworded", labelled, "lww", "[x] 1. Ah|[ ] 2. B|[ ] 3. C", "", ""},
		{"landed, reworded and open", labelled, "lww", "[ ] 1. Ah|[ ] 2. B|[ ] 3. C", "1. Ah word", "t-2 t-3"},
		{"landed, and tidied away", bare, "lsw", "[ ] B|[ ] C", "", ""},
		{"landed, and replaced", bare, "lsw", "[ ] X|[ ] B|[ ] C", "X still", "t-3"},
	} {
		t.Run(c.name, func(t *testing.T) {
			k, p := run(c.was, c.stages), parse(c.now)
			edits := k.Compare(p)
			equal(t, verdicts(edits), c.want)
			equal(t, Behind(edits, false), "["+c.behind+"]")

			// Time settles all that does not take the person's word, and nothing that does.
			asking := slices.DeleteFunc(slices.Clone(edits), func(e Edit) bool { return e.Due != OnWord })
			equal(t, verdicts(k.after(Apply(edits, WhenStill)).Compare(p)), verdicts(asking))
		})
	}
}

func TestNoDetourGetsACommandPastThePerson(t *testing.T) {
	for name, versions := range map[string][]string{
		"added while blocked":   {"[ ] 1. A|[ ] 2. B>accept: t|[~] 3. C>run: evil", "[ ] 1. A|[ ] 2. B>accept: t|[ ] 3. C>run: evil"},
		"changed while blocked": {"[ ] 1. A|[~] 2. B>run: evil", "[ ] 1. A|[ ] 2. B>run: evil"},
		"changed while ticked":  {"[ ] 1. A|[x] 2. B", "[ ] 1. A|[ ] 2. B"},
		"removed and put back":  {"[ ] 1. A", "[ ] 1. A|[ ] 2. B"},
	} {
		t.Run(name, func(t *testing.T) {
			k := run("[ ] 1. A|[ ] 2. B>accept: t", "sw")
			for _, version := range versions {
				k = k.after(Apply(k.Compare(parse(version)), WhenStill))
			}
			for _, task := range k.Tasks {
				equal(t, task.Job.Command, "")
			}
			equal(t, k.Tasks[1].Accept, "t")
			equal(t, Token(k.Compare(parse(versions[1]))) != "", true)
		})
	}
}

func TestWhichBoxesAreTicked(t *testing.T) {
	k := run("# Greet|[ ] 1. A>run: a|[ ] 2. B|[ ] 3. C", "llw")
	for text, want := range map[string]string{
		"# Greet|[ ] 1. A>run: a|[ ] 2. B|[ ] 3. C":          "1 2",
		"# Greet|[x] 1. A>run: a|[~] 2. B|[ ] 3. C":          "",
		"# Greet|[ ] 1. X|[ ] 2. A>run: a|[ ] 3. B|[ ] 4. C": "2 3",
		"# Greet|[ ] 1. A>run: b|[ ] 2. Be|[ ] 3. C":         "",
		"# Greet|[ ] 1. X|[ ] 2. Y":                          "",
		"# Other|[ ] 1. X|[ ] 2. B|[ ] 3. Z":                 "",
	} {
		equal(t, slices.Sorted(maps.Keys(k.Marks(parse(text)))), "["+want+"]")
	}
}

func TestWhatARerunDoesAgain(t *testing.T) {
	for _, c := range []struct {
		name, stages, now string
		older, asked      bool
		again             bool
	}{
		{"a lost tick", "lw", "[ ] 1. A>new|[ ] 2. B", false, false, false},
		{"newer words", "lw", "[ ] 1. A>newer|[ ] 2. B", false, false, true},
		{"older words", "lw", "[ ] 1. A>old|[ ] 2. B", true, false, false},
		{"an older title", "lw", "[ ] 1. First|[ ] 2. B", true, false, false},
		{"another title", "lw", "[ ] 1. X|[ ] 2. B", true, false, true},
		{"words that the person was asked about", "lw", "[ ] 1. A>old|[ ] 2. B", true, true, true},
		{"other words for what changed nothing", "nw", "[ ] 1. A>old|[ ] 2. B", true, false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			k := run("[ ] 1. A>new|[ ] 2. B", c.stages)
			k.Tasks[0].Former, k.Tasks[0].Older, k.Tasks[0].Asked = []string{"First"}, c.older, c.asked
			rows := Apply(k.Compare(parse(c.now)), OnRerun)
			equal(t, rows[0].ID == 0, c.again)
			equal(t, k.after(rows).Marks(parse(c.now))["1"], !c.again)
		})
	}
}

func TestOnlyAnEditRestartsTheWait(t *testing.T) {
	k, start := run("[ ] 1. A|[ ] 2. B", "lw"), time.Date(2030, 1, 1, 9, 0, 0, 0, time.UTC)
	var state board.PlanEdits
	for _, step := range []struct {
		second int
		text   string
		want   Due
	}{
		{0, "[ ] 1. A|[ ] 2. B|[ ] 3. Ha", Unchanged},
		{20, "[ ] 1. A|[ ] 2. B|[ ] 3. Half", Unchanged},
		{40, "[x] 1. A|[ ] 2. B|[ ] 3. Half", Unchanged},
		{49, "[x] 1. A|[ ] 2. B|[ ] 3. Half", Unchanged},
		{50, "[x] 1. A|[ ] 2. B|[ ] 3. Half", WhenStill},
		{-3600, "[x] 1. A|[ ] 2. B|[ ] 3. Half", Unchanged}, // the clock was set back
		{-3570, "[x] 1. A|[ ] 2. B|[ ] 3. Half", WhenStill},
	} {
		o := k.Follow(Look{Plan: parse(step.text)}, state, false, start.Add(time.Duration(step.second)*time.Second))
		equal(t, fmt.Sprint(step.second, o.Due), fmt.Sprint(step.second, step.want))
		state = o.State
	}
}
