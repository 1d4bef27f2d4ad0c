package status

import (
	"cmp"
	"context"
	"slices"

	"github.com/overstory-go/overstory/internal/core/pull"
)

// NeedPull is a pull request that waits for a person. Its Command is its address.
const NeedPull NeedKind = "pull"

// readPulls reads where the pull requests stand that are looked after.
func (v *View) readPulls(ctx context.Context, s *Snapshot) (err error) {
	if s.proposed, err = v.Pulls.Store.Proposed(ctx); err != nil {
		return err
	}
	s.forge, err = v.Pulls.Watch(ctx)
	s.Pulls = []pull.Standing{}
	for _, p := range s.forge.Pulls {
		s.Pulls = append(s.Pulls, v.Pulls.Standing(p))
	}
	return err
}

func waitingPulls(s Snapshot) (needs []Need) {
	for i, standing := range s.Pulls {
		p := s.forge.Pulls[i]
		if !standing.NeedsYou {
			continue
		}
		n := Need{Kind: NeedPull, Subject: cmp.Or(p.Task, p.Subject, p.Branch), Text: standing.Text, Detail: p.Problem.Why, Command: p.URL, Since: p.HeadAt}
		if p.Problem.Why != "" {
			n.Command = CommandLine("doctor")
		}
		needs = append(needs, n)
	}
	return needs
}

// isProposed reports whether a task's finished work is in a pull request, or on its way there.
func (s Snapshot) isProposed(task string) bool {
	return slices.Contains(s.proposed, task)
}
