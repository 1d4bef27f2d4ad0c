package harness

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/toolkit/lsp"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// diagnoseEdit tells the model about the errors in the files that it has just
// written.
func diagnoseEdit(ctx context.Context, t *turn) error {
	if !t.config.LSP.AfterEdit || t.ev.Tool.Writes == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	servers := lsp.Client{Root: omo.Root(t.ev.Dir), Exe: t.Exe, Env: t.Env, LSP: t.config.LSP}

	for _, file := range t.ev.Tool.Writes {
		if servers.Check(file) != nil {
			continue
		}
		found, err := servers.Diagnostics(ctx, t.abs(file))
		if err != nil && fault.CodeOf(err) != fault.NotFound { // the edit may have deleted it
			return err
		}
		found = slices.DeleteFunc(found, func(f lsp.Finding) bool { return f.Kind != "error" })
		if len(found) > 0 {
			t.reportErrors(found)
		}
	}
	return nil
}

// reportErrors tells the model and the person of the errors in one file.
func (t *turn) reportErrors(found []lsp.Finding) {
	const shown = 20
	var lines []string
	for _, f := range found[:min(len(found), shown)] {
		lines = append(lines, f.String())
	}
	if len(found) > shown {
		lines = append(lines, fmt.Sprintf("… and %d more, which the tool lsp_diagnostics lists.", len(found)-shown))
	}
	headline := fmt.Sprintf("The language server finds errors in %s (%d)", found[0].Path, len(found))
	t.addContext(headline + ":\n" + strings.Join(lines, "\n"))
	t.reply.Notes = append(t.reply.Notes, runtime.Note{Type: runtime.NoteDiagnostics, Text: headline, Details: map[string]any{"findings": lines}})
}
