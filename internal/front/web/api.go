package web

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

func (s *Server) routes() http.Handler {
	p, mux := s.project, http.NewServeMux()
	mux.Handle("GET /{$}", page())
	mux.HandleFunc("GET /api/events", s.stream)
	mux.Handle("GET /api/status", answer(func(r *http.Request) (any, error) {
		return p.Status.Snapshot(r.Context(), p.Caller.Address())
	}))
	mux.Handle("GET /api/agents/{name}/screen", answer(func(r *http.Request) (any, error) {
		return p.Team.Screen(r.Context(), r.PathValue("name"))
	}))
	mux.Handle("GET /api/agents/{name}/diff", answer(func(r *http.Request) (any, error) {
		diff, err := p.Team.Diff(r.Context(), r.PathValue("name"), false)
		return proc.Redact(diff), err
	}))
	mux.Handle("POST /api/mail/{id}/reply", act(func(ctx context.Context, id, text string) (string, error) {
		sent, err := p.Messaging.Reply(ctx, p.Caller, id, "", text)
		return sent.Warning, err
	}))
	mux.Handle("POST /api/requests/{id}/accept", act(func(ctx context.Context, id, text string) (string, error) {
		d, err := p.Review.Accept(ctx, p.Caller, id, text)
		if d.Landing != nil && d.Landing.Problem != "" {
			return "Accepted, but it has not landed: " + d.Landing.Problem, err
		}
		return "", err
	}))
	mux.Handle("POST /api/requests/{id}/reject", act(func(ctx context.Context, id, text string) (string, error) {
		_, err := p.Review.Reject(ctx, p.Caller, id, text)
		return "", err
	}))
	return mux
}

// answer serves a value as JSON, and a failure as --json prints it.
func answer(get func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		value, err := get(r)
		if err != nil {
			code := cmp.Or(fault.CodeOf(err), fault.Failed)
			w.WriteHeader(cmp.Or(map[fault.Code]int{
				fault.NotFound: http.StatusNotFound, fault.Forbidden: http.StatusForbidden,
				fault.Invalid: http.StatusBadRequest, fault.Failed: http.StatusInternalServerError,
			}[code], http.StatusConflict))
			value = fault.JSON(err)
		}
		_ = json.NewEncoder(w).Encode(value) // the browser has gone
	}
}

// act serves an operation on {id} that takes a person's words. It is seen
// through even if the page is closed meanwhile.
func act(do func(ctx context.Context, id, text string) (warning string, err error)) http.HandlerFunc {
	return answer(func(r *http.Request) (any, error) {
		var body struct{ Text string }
		if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, 1<<20)).Decode(&body); err != nil {
			return nil, fault.New(fault.Invalid, "the request cannot be read: %w", err).Hint(`send {"text": "..."}`)
		}
		warning, err := do(context.WithoutCancel(r.Context()), r.PathValue("id"), body.Text)
		return map[string]string{"warning": warning}, err
	})
}
