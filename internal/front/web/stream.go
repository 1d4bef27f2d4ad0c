package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/status"
)

// view is what the page draws. What takes a rule to put into words is put into
// words here, so that the page says what the terminal does.
type view struct {
	status.Overview
	Doing map[string]string `json:"doing"` // by agent
	Cost  string            `json:"cost"`
	Costs []cost            `json:"costs"` // the budgets, then the agents, dearest first
}

// cost is a bar of the spend.
type cost struct {
	Name  string  `json:"name"`
	Text  string  `json:"text"`
	Share float64 `json:"share"`
}

func viewOf(o status.Overview) view {
	v := view{Overview: o, Doing: map[string]string{}, Costs: []cost{}}
	v.At = time.Time{} // the page has a clock of its own, and time passing is no news
	for _, a := range o.Agents {
		v.Doing[a.Name] = o.Doing(a)
	}
	if o.Spend.Total.Calls > 0 {
		v.Cost = o.Spend.Total.Cost()
	}
	for _, b := range o.Spend.Budgets {
		if b.Scope != spend.Agent {
			v.Costs = append(v.Costs, cost{string(b.Scope) + " budget", spend.Total{USD: b.Charged}.Cost() + " of " + spend.Dollars(b.Limit), b.Charged / b.Limit})
		}
	}
	totals := slices.SortedFunc(maps.Values(o.Spend.Agents), func(a, b spend.Total) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(a.Name, b.Name))
	})
	for _, total := range totals {
		v.Costs = append(v.Costs, cost{total.Name, total.Cost(), total.USD / cmp.Or(totals[0].USD, 1)})
	}
	return v
}

// stream sends the view as a server-sent event whenever it has changed.
func (s *Server) stream(w http.ResponseWriter, r *http.Request) {
	const tick = 2 * time.Second // for what no process reports, such as a pane that was killed
	w.Header().Set("Content-Type", "text/event-stream")
	var last []byte
	for range s.project.Status.Looks(r.Context(), tick) {
		o, err := s.project.Status.Overview(r.Context(), s.project.Caller)
		name, value := "view", any(viewOf(o))
		if err != nil {
			name, value = "failure", err.Error()
		}
		data, _ := json.Marshal(value) // both kinds always can be
		if bytes.Equal(data, last) || r.Context().Err() != nil {
			continue
		}
		last = data
		fmt.Fprintf(w, "retry: 1000\nevent: %s\ndata: %s\n\n", name, data)
		if http.NewResponseController(w).Flush() != nil {
			return
		}
	}
}
