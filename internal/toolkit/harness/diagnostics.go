package harness

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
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
			text := fmt.Sprintf("The language server finds errors in %s (%d):", file, len(found))
			const shown = 20
			for _, f := range found[:min(len(found), shown)] {
				text += "\n" + f.String()
			}
			if len(found) > shown {
				text += fmt.Sprintf("\n… and %d more, which the tool lsp_diagnostics lists.", len(found)-shown)
			}
			t.addContext(text)
		}
	}
	return nil
}
