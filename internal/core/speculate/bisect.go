package speculate

import "slices"

// Trial is what is known of one commit of a stack.
type Trial int

// A first failure is enough to steer by. Only the commit that is to be blamed runs again.
const (
	Untried Trial = iota
	Running
	Passed
	Doubted   // it has failed once
	Rerunning // and is being run again
	Failed
)

// Started returns what t becomes when its gate begins.
func (t Trial) Started() Trial {
	if t == Doubted {
		return Rerunning
	}
	return Running
}

// Ended returns what t becomes when its gate gives a verdict.
func (t Trial) Ended(passed bool) Trial {
	switch {
	case passed:
		return Passed
	case t == Rerunning:
		return Failed
	}
	return Doubted
}

// Abandoned returns what t becomes when its gate is ended without one.
func (t Trial) Abandoned() Trial {
	if t == Rerunning {
		return Doubted
	}
	return Untried
}

// Step is what to do next in a bisection. Commits are counted from the bottom of the stack.
type Step struct {
	Start []int // the commits to gate
	End   []int // those whose gates no longer matter
	Green int   // how many commits there are up to the highest that has passed
	Over  bool  // the commit after those is the culprit
}

// Next returns the next step for a stack whose top has Failed, when so many trees are free.
func Next(trials []Trial, free int) (step Step) {
	for i, trial := range trials {
		if trial == Passed {
			step.Green = i + 1
		}
	}
	red := step.Green + slices.IndexFunc(trials[step.Green:], func(t Trial) bool { return t == Doubted || t == Rerunning || t == Failed })
	bounds := []int{step.Green - 1}
	for i, trial := range trials {
		switch {
		case trial != Running && trial != Rerunning || i == red:
		case i < step.Green || i > red:
			step.End = append(step.End, i)
		default:
			bounds = append(bounds, i)
		}
	}
	switch {
	case red > step.Green:
		step.Start = spread(append(bounds, red), free)
	case trials[red] == Doubted && free > 0:
		step.Start = []int{red}
	}
	step.Over = red == step.Green && trials[red] == Failed
	return step
}

// spread returns up to n points between sorted bounds, so that the widest gap is as narrow
// as it can be.
func spread(bounds []int, n int) (points []int) {
	parts := slices.Repeat([]int{1}, len(bounds)-1) // that each gap is cut into
	width := func(gap int) int { return bounds[gap+1] - bounds[gap] }
	for range n {
		widest := 0
		for gap := range parts {
			if width(gap)*parts[widest] > width(widest)*parts[gap] {
				widest = gap
			}
		}
		if parts[widest] == width(widest) {
			break
		}
		parts[widest]++
	}
	for gap, count := range parts {
		for part := 1; part < count; part++ {
			points = append(points, bounds[gap]+part*width(gap)/count)
		}
	}
	return points
}
