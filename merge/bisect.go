package merge

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/overstory-go/overstory/internal/core/speculate"
	"github.com/overstory-go/overstory/internal/exec/scratch"
)

// bisection gates the commits of a red stack as speculate.Next says, in the batch's tree and
// in any others that are free. Only the goroutine that made it uses it.
type bisection struct {
	*batch
	runAt func(i int) (gateRun, error)

	trials   []speculate.Trial
	failures map[int]scratch.Run // of those that are in doubt
	judged   []GateResult

	ownInUse bool
	running  map[int]context.CancelFunc
	ended    chan probe
}

// probe is how the gate of one commit has ended.
type probe struct {
	at    int
	run   gateRun
	tree  *scratch.Tree
	tries []scratch.Run
	err   error
}

// bisect looks among n commits, of which the last has failed as top says, for one that fails
// where the one before it passes. It returns its place, and the verdicts on those two. The
// search also ends at a commit whose verdict is that some work has a flaky test.
func (b *batch) bisect(ctx context.Context, entries []Entry, n int, runAt func(int) (gateRun, error), top GateResult) (red int, verdicts []GateResult, err error) {
	s := &bisection{
		batch: b, runAt: runAt, trials: make([]speculate.Trial, n), failures: map[int]scratch.Run{}, judged: make([]GateResult, n),
		running: map[int]context.CancelFunc{}, ended: make(chan probe),
	}
	s.trials[n-1], s.judged[n-1] = speculate.Failed, top
	err = b.whileWanted(ctx, entries, func(ctx context.Context) (err error) {
		red, err = s.search(ctx)
		return err
	})
	return red, s.judged, err
}

func (s *bisection) search(ctx context.Context) (int, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		for len(s.running) > 0 {
			s.takeBack(<-s.ended)
		}
	}()
	for {
		if i := slices.IndexFunc(s.judged, func(verdict GateResult) bool { return verdict.unsteady > 0 }); i >= 0 {
			return i, nil
		}
		step := speculate.Next(s.trials, len(s.trials))
		if step.Over {
			return step.Green, nil
		}
		for _, i := range step.End {
			s.running[i]()
		}
		learnt, err := s.startSome(ctx, len(step.Start))
		if err == nil && !learnt {
			err = s.await(ctx)
		}
		if err != nil {
			return 0, err
		}
	}
}

// startSome starts as many of the wanted gates as it finds trees for. It reports whether one
// had no need to run, since it has passed before.
func (s *bisection) startSome(ctx context.Context, wanted int) (learnt bool, err error) {
	var free []*scratch.Tree
	defer func() {
		for _, tree := range free {
			s.release(tree)
		}
	}()
	for len(free) < wanted {
		tree, err := s.borrow()
		if err != nil {
			return false, err
		}
		if tree == nil {
			break
		}
		free = append(free, tree)
	}
	for _, i := range speculate.Next(s.trials, len(free)).Start {
		run, err := s.runAt(i)
		if err != nil {
			return false, err
		}
		passed, err := s.hasPassed(ctx, run)
		if err != nil {
			return false, err
		}
		if passed {
			s.trials[i] = speculate.Passed
			return true, nil
		}
		s.start(ctx, probe{at: i, run: run, tree: free[0]})
		free = free[1:]
	}
	return false, nil
}

func (s *bisection) start(ctx context.Context, p probe) {
	ctx, s.running[p.at] = context.WithCancel(ctx)
	first, again := s.failures[p.at]
	s.trials[p.at] = s.trials[p.at].Started()
	go func() {
		if again {
			p.tries, p.err = s.retry(ctx, p.tree, p.run, first)
		} else {
			first, p.err = s.try(ctx, p.tree, p.run)
			p.tries = []scratch.Run{first}
		}
		if ctx.Err() != nil {
			p.tries, p.err = nil, nil
		}
		s.ended <- p
	}()
}

// await waits until a gate has ended, or a tree may have come free.
func (s *bisection) await(ctx context.Context) (err error) {
	var p probe
	select {
	case p = <-s.ended:
		s.takeBack(p)
	case <-time.After(lookInterval):
		return ctx.Err()
	}
	trial := &s.trials[p.at]
	switch {
	case p.err != nil || ctx.Err() != nil:
		return cmp.Or(p.err, ctx.Err())
	case len(p.tries) == 0:
		*trial = trial.Abandoned()
	case trial.Ended(p.tries[0].Passed()) == speculate.Doubted:
		*trial, s.failures[p.at] = speculate.Doubted, p.tries[0]
	default:
		s.judged[p.at], err = s.conclude(ctx, p.run, p.tries)
		*trial = trial.Ended(s.judged[p.at].Passed)
	}
	return err
}

func (s *bisection) takeBack(p probe) {
	s.running[p.at]()
	delete(s.running, p.at)
	s.release(p.tree)
}

// borrow returns a tree, or nil if none is free.
func (s *bisection) borrow() (*scratch.Tree, error) {
	if !s.ownInUse {
		s.ownInUse = true
		return s.tree, nil
	}
	return s.trees.TryTake()
}

func (s *bisection) release(tree *scratch.Tree) {
	if tree == s.tree {
		s.ownInUse = false
	} else {
		tree.Release()
	}
}
