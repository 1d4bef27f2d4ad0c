package lsp

import (
	"context"
	"encoding/json"
	"time"
)

const (
	diagnosticMethod = "textDocument/diagnostic"
	tsserverRequest  = "typescript.tsserverRequest"
)

func (s *server) onlyPublishes() bool { return !s.pulls && !s.tsserver && !s.news.offersDiagnostics() }

// diagnose returns the diagnostics of an open file.
func (s *server) diagnose(ctx context.Context, path string) ([]diagnostic, error) {
	switch {
	case s.onlyPublishes():
		return s.awaitPublished(ctx, path)
	case s.tsserver:
		return s.askTSServer(ctx, path)
	}
	var report struct{ Items []diagnostic }
	err := s.call(ctx, diagnosticMethod, object{"textDocument": documentOf(path)}, &report)
	return report.Items, err
}

// askTSServer gets at once what typescript-language-server would only publish, in stages.
func (s *server) askTSServer(ctx context.Context, path string) (found []diagnostic, err error) {
	for _, kind := range []string{"syntactic", "semantic", "suggestion"} {
		var reply struct {
			Body []struct {
				Start          struct{ Line, Offset int } // both from 1
				Text, Category string
			}
		}
		request := object{"command": tsserverRequest, "arguments": []any{kind + "DiagnosticsSync", object{"file": uriOf(path)}}}
		if err := s.call(ctx, "workspace/executeCommand", request, &reply); err != nil {
			return nil, err
		}
		for _, item := range reply.Body {
			severity := map[string]int{"error": 1, "warning": 2, "message": 3, "suggestion": 4}[item.Category]
			found = append(found, diagnostic{span{Start: position{item.Start.Line - 1, item.Start.Offset - 1}}, severity, item.Text})
		}
	}
	return found, nil
}

// awaitPublished takes a server's last word before a pause. One that only publishes never says
// that it has finished, and often publishes in stages.
func (s *server) awaitPublished(ctx context.Context, path string) (found []diagnostic, err error) {
	var pause <-chan time.Time
	for {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.gone:
			return nil, errGone
		case <-pause:
			return found, nil
		case params := <-s.news.published:
			var report struct {
				URI         string
				Diagnostics []diagnostic
			}
			if json.Unmarshal(params, &report) == nil && pathOf(report.URI) == path {
				found, pause = report.Diagnostics, time.After(1500*time.Millisecond)
			}
		}
	}
}
