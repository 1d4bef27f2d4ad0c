package released

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/overstory-go/overstory/internal/testkit"
)

// answers compares what the program answers in one test with what the release
// answered to the same questions, in the same order.
type answers struct {
	*world
	released []txtar.File
	today    []txtar.File
	varying  []string // the fields of which only the type is compared
}

// newAnswers reads testdata/answers/NAME.txtar or, with -update, writes it.
func newAnswers(w *world, name string) *answers {
	path := filepath.Join("testdata", "answers", name+".txtar")
	a := &answers{world: w, varying: []string{"message", "advice", "pid", "version"}}
	if *update {
		w.T.Cleanup(func() {
			if !w.T.Failed() {
				testkit.Must(w.T, os.WriteFile(path, txtar.Format(&txtar.Archive{Files: a.today}), 0o644))
			}
		})
		return a
	}
	archive, err := txtar.ParseFile(path)
	testkit.Must(w.T, err)
	a.released = archive.Files
	w.T.Cleanup(func() {
		if !w.T.Failed() && len(a.today) < len(a.released) {
			w.T.Errorf("%s has answers that were not asked for, from %q on", path, a.released[len(a.today)].Name)
		}
	})
	return a
}

// ignoreValues compares only the types of these fields from here on.
func (a *answers) ignoreValues(fields ...string) { a.varying = append(a.varying, fields...) }

// checkCommands runs each line of a script with --json, and checks its exit
// status and the values that it prints. A line that is to fail starts with a !,
// so that no mistake is recorded as an answer.
func (a *answers) checkCommands(script string) {
	a.T.Helper()
	for _, line := range lines(script) {
		command, fails := strings.CutPrefix(line, "! ")
		o := a.try(command + " --json")
		if (o.status != 0) != fails {
			a.T.Errorf("%s exited with %d:\n%s%s", line, o.status, o.out, o.errOut)
		}
		a.check(command, fmt.Sprintf(`{"exit": %d, "stdout": [%s]}`, o.status, strings.Join(lines(o.out), ",")))
	}
}

// check compares an answer, which is JSON, with the release's next.
func (a *answers) check(question, answer string) {
	a.T.Helper()
	var today any
	err := json.Unmarshal([]byte(answer), &today)
	if err != nil {
		a.T.Fatalf("%s: %v in: %s", question, err, answer)
	}
	today = a.normalize("", today)
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	testkit.Must(a.T, encoder.Encode(today))
	next := len(a.today)
	a.today = append(a.today, txtar.File{Name: question, Data: []byte(text.String())})
	if *update {
		return
	}

	if next >= len(a.released) || a.released[next].Name != question {
		a.T.Fatalf("the release's answer to %q is not recorded at this place; run: scripts/record-release CHECKOUT", question)
	}
	var released any
	testkit.Must(a.T, json.Unmarshal(a.released[next].Data, &released))
	broken := differences("", released, today)
	if len(broken) > 0 {
		a.T.Errorf("%s\n%s\nthe whole answer: %.2000s", question, strings.Join(broken, "\n"), answer)
	}
}

// generated matches what the program makes up anew each time.
var generated = []struct {
	pattern *regexp.Regexp
	mask    string
}{
	{regexp.MustCompile(`\d{8}-\d{6}-[0-9a-f]+-\d+\.log`), "@LOG@"},
	{regexp.MustCompile(`session-\d{13}`), "session-@ID@"},
	{regexp.MustCompile(`\bmsg-[0-9a-z]{12}\b`), "msg-@ID@"},
	{regexp.MustCompile(`\b[0-9a-f]{40}\b`), "@COMMIT@"},
	{regexp.MustCompile(`\b[0-9a-f]{7}\b`), "@SHORT-COMMIT@"},
	{regexp.MustCompile(`-[0-9a-f]{8}\b`), "-@ID@"},
}

// utcTime matches a time as the program prints it.
var utcTime = regexp.MustCompile(timestamp.String() + `(\.\d+)?Z`)

// mask replaces the paths in a text, and the ids and times that were made
// during the test. Those of the stored project stay, and so have to be the same.
func (a *answers) mask(text string) string {
	text = utcTime.ReplaceAllStringFunc(a.hidePaths(text), func(at string) string {
		if strings.HasPrefix(at, storedAt.Format("2006-")) || strings.HasPrefix(at, "0001-") {
			return at
		}
		return "@TIME@"
	})
	for _, g := range generated {
		text = g.pattern.ReplaceAllStringFunc(text, func(id string) string {
			if strings.Contains(a.stored, id) {
				return id
			}
			return g.mask
		})
	}
	return text
}

// catalogues are the lists that a later release may add to, with the field that
// names an item.
var catalogues = map[string]string{"checks": "name", "parts": "name", "runtimes": "runtime"}

// normalize masks the strings in a field's value, replaces the values of the
// varying fields by their types, and turns each catalogue into an object.
func (a *answers) normalize(field string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			value[name] = a.normalize(name, member)
		}
	case []any:
		for i, item := range value {
			value[i] = a.normalize("", item)
		}
		if catalogues[field] != "" {
			return byName(value, catalogues[field])
		}
	case string:
		if slices.Contains(a.varying, field) && value != "" {
			return "@STRING@"
		}
		return a.mask(value)
	case float64:
		if slices.Contains(a.varying, field) {
			return "@NUMBER@"
		}
	}
	return value
}

func byName(items []any, field string) map[string]any {
	named := map[string]any{}
	for _, item := range items {
		object, _ := item.(map[string]any)
		named[fmt.Sprint(object[field])] = item
	}
	return named
}

// differences says where today does not keep to released. An object may have
// more fields; all else is the same.
func differences(path string, released, today any) []string {
	var found []string
	switch released := released.(type) {
	case map[string]any:
		today, ok := today.(map[string]any)
		if !ok {
			break
		}
		for _, name := range slices.Sorted(maps.Keys(released)) {
			member, present := today[name]
			if !present {
				found = append(found, path+"."+name+" is gone")
				continue
			}
			found = append(found, differences(path+"."+name, released[name], member)...)
		}
		return found
	case []any:
		today, ok := today.([]any)
		if !ok {
			break
		}
		if len(today) != len(released) {
			return []string{fmt.Sprintf("%s had %d items, and has %d", path, len(released), len(today))}
		}
		for i := range released {
			found = append(found, differences(fmt.Sprintf("%s[%d]", path, i), released[i], today[i])...)
		}
		return found
	default:
		if released == today {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %#v, and is %#v", path, released, today)}
}

func TestWhichChangesBreakAnAnswer(t *testing.T) {
	const released = `{"id": "msg-aaaaaaaaaaaa", "new": "msg-bbbbbbbbbbbb", "at": "2020-01-01T12:00:01Z", "now": "2031-01-01T00:00:00Z",
		"count": 1, "pid": 7, "parent": null, "files": [], "tasks": [{"n": 1}, {"n": 2}], "checks": [{"name": "git"}]}`
	a := answers{world: newWorld(t), varying: []string{"pid"}}
	a.stored = "msg-aaaaaaaaaaaa"
	read := func(answer string) (value any) {
		testkit.Must(t, json.Unmarshal([]byte(answer), &value))
		return a.normalize("", value)
	}
	for _, c := range []struct {
		from, to string
		breaks   bool
	}{
		{`"count"`, `"more": 2, "count"`, false},
		{`{"n": 2}`, `{"n": 2, "more": 2}`, false},
		{`{"name": "git"}`, `{"name": "tmux"}, {"name": "git"}`, false},
		{`"pid": 7`, `"pid": 8`, false},
		{"bbbbbbbbbbbb", "cccccccccccc", false},
		{"2031", "2032", false},

		{`"count": 1`, `"total": 1`, true},
		{`"count": 1`, `"count": 2`, true},
		{`"count": 1`, `"count": "1"`, true},
		{`"count": 1`, `"count": [1]`, true},
		{`"pid": 7`, `"pid": "7"`, true},
		{`"parent": null, `, ``, true},
		{`"files": []`, `"files": null`, true},
		{`{"n": 1}, {"n": 2}`, `{"n": 2}, {"n": 1}`, true},
		{`{"n": 2}`, `{"n": 2}, {"n": 3}`, true},
		{`"git"`, `"tmux"`, true},
		{"aaaaaaaaaaaa", "cccccccccccc", true},
		{"12:00:01", "12:00:02", true},
		{"2031-01-01T00:00:00Z", "1 January 2031", true},
	} {
		found := differences("", read(released), read(strings.Replace(released, c.from, c.to, 1)))
		if (len(found) > 0) != c.breaks {
			t.Errorf("from %s to %s: breaks is to be %v, and the differences are %q", c.from, c.to, c.breaks, found)
		}
	}
}
