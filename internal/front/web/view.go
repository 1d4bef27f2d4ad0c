package web

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/core/spend"
	"github.com/overstory-go/overstory/internal/service/status"
)

// view is what the page draws. What takes a rule to put into words is put into
// words here, so that the page says what the terminal does.
type view struct {
	status.Overview
	Me         string            `json:"me"`         // the caller's address
	RunsInView []string          `json:"runsInView"` // in the order to show them
	Running    []string          `json:"running"`    // agents
	AtWork     int               `json:"atWork"`     // those of them that have not handed their work in
	Doing      map[string]string `json:"doing"`      // by agent
	Queued     map[int64]string  `json:"queued"`     // where each entry stands
	Asks       map[string]ask    `json:"asks"`       // by request
	ReplyTo    map[string]string `json:"replyTo"`    // by message
	Cost       string            `json:"cost"`
	Costs      []cost            `json:"costs"` // the budgets, then the agents, dearest first
}

// ask is a request as its card shows it.
type ask struct {
	Task     string            `json:"task"`
	Name     string            `json:"name"`
	Kind     board.RequestKind `json:"kind"`
	Says     string            `json:"says"`
	Returned int               `json:"returned"` // how often its task has gone back
}

// cost is a bar of the spend.
type cost struct {
	Name  string  `json:"name"`
	Text  string  `json:"text"`
	Share float64 `json:"share"`
}

func (s *Server) view(ctx context.Context) (view, error) {
	p := s.project
	if err := p.Status.CheckStillThere(); err != nil {
		return view{}, err
	}
	o, err := p.Status.Overview(ctx, p.Caller)
	if err != nil {
		return view{}, err
	}
	v := view{
		Overview: o, Me: p.Caller.Address(), RunsInView: []string{}, Running: []string{}, AtWork: o.AtWork(),
		Doing: map[string]string{}, Queued: map[int64]string{}, Asks: map[string]ask{}, ReplyTo: map[string]string{}, Costs: []cost{},
	}
	v.At = time.Time{} // time passing is no news
	for _, r := range o.RunsInView() {
		v.RunsInView = append(v.RunsInView, r.ID)
	}
	for _, a := range o.Agents {
		v.Doing[a.Name] = o.Doing(a)
		if a.Running() {
			v.Running = append(v.Running, a.Name)
		}
	}
	for _, e := range o.Queue {
		v.Queued[e.ID] = o.StateOfEntry(e)
	}
	for _, m := range slices.Concat(o.Threads...) {
		v.ReplyTo[m.ID] = m.ReplyTo(v.Me)
	}
	for _, n := range o.Needs {
		if n.Request == "" {
			continue
		}
		d, err := p.Review.Dossier(ctx, n.Request)
		if err != nil {
			return v, err
		}
		for _, r := range d.Requests {
			v.Asks[r.ID] = ask{d.Card.TaskID(), d.Card.Name(), r.Kind, r.Says(), len(d.Returns)}
		}
	}
	v.addCosts()
	return v, nil
}

func (v *view) addCosts() {
	if v.Spend.Total.Calls > 0 {
		v.Cost = v.Spend.Total.Cost()
	}
	for _, b := range v.Spend.Budgets {
		if b.Scope != spend.Agent {
			v.Costs = append(v.Costs, cost{string(b.Scope) + " budget", spend.Total{USD: b.Charged}.Cost() + " of " + spend.Dollars(b.Limit), b.Charged / b.Limit})
		}
	}
	totals := slices.SortedFunc(maps.Values(v.Spend.Agents), func(a, b spend.Total) int {
		return cmp.Or(cmp.Compare(b.USD, a.USD), cmp.Compare(a.Name, b.Name))
	})
	for _, total := range totals {
		v.Costs = append(v.Costs, cost{total.Name, total.Cost(), total.USD / cmp.Or(totals[0].USD, 1)})
	}
}
