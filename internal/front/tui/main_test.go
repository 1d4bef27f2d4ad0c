package tui_test

import (
	"os"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/front/tui"
	"github.com/overstory-go/overstory/internal/testkit/rig"
	"github.com/overstory-go/overstory/mail"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// printer draws as for a pipe.
func printer() *tui.Printer { return tui.NewPrinter(os.Stdin, []string{"NO_COLOR=1"}) }

// statusOf returns what overstory status prints.
func statusOf(r *rig.Rig) string {
	return printer().Status(rig.Must(r.Status.Outstanding(r.Ctx, mail.Owner)), false)
}

// reportOf returns what overstory report prints.
func reportOf(r *rig.Rig, ref string) string {
	return printer().Report(rig.Must(r.Status.Report(r.Ctx, ref)), r.Layout.Root)
}

// inOrder fails the test unless text holds each of want, one after another. A run of spaces counts as one.
func inOrder(t testing.TB, text string, want ...string) {
	t.Helper()
	rest := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return r == ' ' }), " ")
	for _, part := range want {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("want %q, after what is listed before it, in:\n%s", part, text)
		}
	}
}

// lacks fails the test if text holds any of unwanted.
func lacks(t testing.TB, text string, unwanted ...string) {
	t.Helper()
	for _, part := range unwanted {
		if strings.Contains(text, part) {
			t.Fatalf("want no %q in:\n%s", part, text)
		}
	}
}
