package web

import (
	"net/http"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/service/checks"
	"github.com/overstory-go/overstory/internal/service/recap"
	"github.com/overstory-go/overstory/internal/service/review"
	"github.com/overstory-go/overstory/internal/service/status"
)

// task is what the page shows of one task.
type task struct {
	recap.Recap
	ID       string          `json:"id"`
	Name     string          `json:"name"`
	Version  string          `json:"version"`
	Text     string          `json:"text"`
	Command  string          `json:"command,omitempty"` // that does it, in place of a model
	Files    []string        `json:"files"`
	Agent    string          `json:"agentName,omitempty"`
	Parked   string          `json:"parked,omitempty"`
	Returns  []review.Return `json:"returns"`
	Requests []request       `json:"requests"` // those that the person can answer
}

type request struct {
	ID       string            `json:"id"`
	Kind     board.RequestKind `json:"kind"`
	Says     string            `json:"says"`
	Commit   string            `json:"commit,omitempty"`
	Cautions []string          `json:"cautions,omitempty"`
	Question *checks.Question  `json:"question,omitempty"`
}

func (s *Server) task(r *http.Request) (any, error) {
	d, err := s.project.Review.Dossier(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	c := d.Card
	t := task{
		ID: c.TaskID(), Name: c.Name(), Version: d.Version, Text: c.Brief(), Command: c.Job.Command, Files: c.Paths,
		Agent: c.WorkedBy, Parked: c.Parked, Returns: d.Returns, Requests: []request{},
	}
	for _, asked := range d.Requests {
		if asked.Wait != board.WaitLanding && asked.Wait != board.WaitFiles {
			t.Requests = append(t.Requests, request{asked.ID, asked.Kind, asked.Says(), asked.Work.Head, asked.Cautions(), asked.Question})
		}
	}
	t.Recap, err = s.project.Recaps.Of(r.Context(), c)
	return t, err
}

// report is a run's report, with its figures in the words that the terminal has for them.
type report struct {
	status.Report
	Facts map[string][]string `json:"facts"` // by task
	Cost  string              `json:"cost"`
}

func (s *Server) report(r *http.Request) (any, error) {
	whole, err := s.project.Status.Report(r.Context(), r.URL.Query().Get("run"))
	if err != nil {
		return nil, err
	}
	out := report{Report: whole, Facts: map[string][]string{}}
	for _, t := range whole.Tasks {
		out.Facts[t.ID] = append([]string{}, t.Facts()...)
	}
	if whole.Spend.Calls > 0 {
		out.Cost = whole.Spend.Cost()
	}
	return out, nil
}
