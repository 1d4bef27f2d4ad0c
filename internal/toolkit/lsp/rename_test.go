package lsp

import "testing"

func TestARenameChangesOnlyTheOldName(t *testing.T) {
	at := func(start, end int, text string) edit { return edit{span{position{0, start}, position{0, end}}, text} }
	for name, c := range map[string]struct {
		text  string
		edits []edit
		want  string // "" if it is refused
	}{
		"a mark that was not counted": {bom + "f(total)", []edit{at(2, 7, "sum")}, bom + "f(sum)"},
		"a mark that was":             {bom + "f(total)", []edit{at(3, 8, "sum")}, bom + "f(sum)"},
		"the same edit twice":         {"f(total)", []edit{at(2, 7, "sum"), at(2, 7, "sum")}, "f(sum)"},
		"a part of the name":          {"f(total)", []edit{at(7, 7, "s")}, "f(totals)"},
		"more than the name":          {"{total as a}", []edit{at(1, 11, "a")}, "{a}"},
		"text that has moved":         {"f( total)", []edit{at(2, 7, "sum")}, ""},
		"a longer name":               {"f(totals)", []edit{at(2, 7, "sum")}, ""},
		"a file that has shrunk":      {"f", []edit{at(2, 7, "sum")}, ""},
	} {
		if got, fits := edited(c.text, c.edits, "total"); got != c.want || fits != (c.want != "") {
			t.Errorf("%s: got %q, %v", name, got, fits)
		}
	}
}
