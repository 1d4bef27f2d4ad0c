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
	mux.HandleFunc("GET /{$}", s.page)
	mux.HandleFunc("GET /page/{name...}", asset)
	mux.HandleFunc("GET /api/view", s.serveView)
	mux.HandleFunc("GET /api/events", s.stream)
	mux.Handle("GET /api/status", answer(func(r *http.Request) (any, error) {
		return p.Status.Snapshot(r.Context(), p.Caller.Address())
	}))
	mux.Handle("GET /api/report", answer(s.report))
	mux.Handle("GET /api/tasks/{id}", answer(s.task))
	mux.Handle("GET /api/agents/{name}/screen", answer(func(r *http.Request) (any, error) {
		return p.Team.Screen(r.Context(), r.PathValue("name"))
	}))
	mux.Handle("GET /api/agents/{name}/diff", answer(func(r *http.Request) (any, error) {
		diff, err := p.Team.Diff(r.Context(), r.PathValue("name"), false)
		return proc.Redact(diff), err
	}))
	mux.Handle("GET /api/agents/{name}/changes", answer(func(r *http.Request) (any, error) {
		return changesOf(p.Team.Diff(r.Context(), r.PathValue("name"), false))
	}))
	mux.Handle("GET /api/requests/{id}/changes", answer(func(r *http.Request) (any, error) {
		return changesOf(p.Review.Patch(r.Context(), r.PathValue("id")))
	}))
	mux.Handle("POST /api/requests/{id}/gate", answer(s.gate))
	mux.Handle("POST /api/requests/{id}/accept", act(s.accept))
	mux.Handle("POST /api/requests/{id}/reject", act(s.reject))
	mux.Handle("POST /api/tasks/{id}/retry", act(s.retry))
	mux.Handle("POST /api/tasks/{id}/skip", act(s.skip))
	mux.Handle("POST /api/mail/{id}/reply", act(s.reply))
	mux.Handle("POST /api/mail/{id}/read", act(s.read))
	return mux
}

// answer serves a value as JSON, and a failure as --json prints it.
func answer(get func(*http.Request) (any, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		value, err := get(r)
		if err != nil {
			fail(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(value) // the browser has gone
	}
}

func fail(w http.ResponseWriter, err error) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(cmp.Or(map[fault.Code]int{
		fault.NotFound: http.StatusNotFound, fault.Forbidden: http.StatusForbidden,
		fault.Invalid: http.StatusBadRequest, fault.Failed: http.StatusInternalServerError,
	}[cmp.Or(fault.CodeOf(err), fault.Failed)], http.StatusConflict))
	_ = json.NewEncoder(w).Encode(fault.JSON(err)) // the browser has gone
}

// order is what a person has asked to be done with {id}.
type order struct {
	ID     string `json:"-"`
	Text   string `json:"text"`
	Seen   string `json:"seen"`   // the version of the task that they were shown
	Detach bool   `json:"detach"` // answer before accepted work has landed
}

// outcome is what came of an order.
type outcome struct {
	Message string `json:"message"`
	Warning string `json:"warning"`
}

// act serves an order. It is seen through even if the page is closed meanwhile.
func act(do func(context.Context, order) (outcome, error)) http.HandlerFunc {
	return answer(func(r *http.Request) (any, error) {
		o := order{ID: r.PathValue("id")}
		if err := json.NewDecoder(http.MaxBytesReader(nil, r.Body, 1<<20)).Decode(&o); err != nil {
			return nil, fault.New(fault.Invalid, "the request cannot be read: %w", err).Hint(`send {"text": "..."}`)
		}
		return do(context.WithoutCancel(r.Context()), o)
	})
}
