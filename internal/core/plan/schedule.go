package plan

import "slices"

// Schedule holds the rules for when each of a list of tasks may start.
//
// A task waits for those in its After, and for the earlier ones whose files
// overlap its own. Every wait points back along one order of the tasks, so
// there is never a deadlock. That order is the list's, except where After
// demands another.
type Schedule struct {
	keys   []string
	after  [][]int
	claims claims
	order  []int
}

// Verdict says whether a waiting task may start, and if not, why.
type Verdict struct {
	Ready bool
	// WaitsFor holds the keys of the unfinished tasks that it is directly
	// behind. Of several that own the same files, it names the last.
	WaitsFor []string
	// HeldBy is the key of a parked, cancelled or blocked task that holds it
	// back, directly or through others. Waiting will not change that.
	HeldBy string
}

// NewSchedule uses the Key, Files, After, Role and Issue of each task. A key in After
// that is not among them counts as landed. A task that names no files owns the whole
// tree or, if optimistic or an issue's, nothing. Reviewers and scouts own nothing.
func NewSchedule(tasks []Task, optimistic bool) Schedule {
	s := Schedule{after: dependencies(tasks), claims: newClaims(tasks, optimistic)}
	for _, task := range tasks {
		s.keys = append(s.keys, task.Key)
	}
	s.order = s.orderTasks()

	// Only a cycle, which Validate refuses, leaves a wait that points forward.
	passed := make([]bool, len(tasks))
	for _, i := range s.order {
		s.after[i] = slices.DeleteFunc(s.after[i], func(j int) bool { return !passed[j] })
		passed[i] = true
	}
	return s
}

// dependencies returns each task's After as indices.
func dependencies(tasks []Task) [][]int {
	index := make(map[string]int, len(tasks))
	for i, task := range tasks {
		index[task.Key] = i
	}
	after := make([][]int, len(tasks))
	for i, task := range tasks {
		for _, key := range task.After {
			if j, known := index[key]; known {
				after[i] = append(after[i], j)
			}
		}
	}
	return after
}

// orderTasks takes the first task that is behind nothing, and
// only when there is none lets a task pass an earlier one that it overlaps.
func (s Schedule) orderTasks() (order []int) {
	placed := make([]bool, len(s.keys))
	unmet := func(i int) int { return slices.IndexFunc(s.after[i], func(j int) bool { return !placed[j] }) }
	left := make([]int, len(s.keys))
	for i := range left {
		left[i] = i
	}
	for len(left) > 0 {
		passed := map[int]bool{} // the claims of the tasks that had to be skipped
		at := slices.IndexFunc(left, func(i int) bool {
			claim := s.claims.of[i]
			if unmet(i) < 0 && !slices.ContainsFunc(s.claims.rivals[claim], func(rival int) bool { return passed[rival] }) {
				return true
			}
			passed[claim] = true
			return false
		})
		if at < 0 {
			// Fetch what the first task needs. In a cycle, any of it will do.
			needed := left[0]
			for steps := 0; unmet(needed) >= 0 && steps < len(left); steps++ {
				needed = s.after[needed][unmet(needed)]
			}
			at = slices.Index(left, needed)
		}
		placed[left[at]], order = true, append(order, left[at])
		left = slices.Delete(left, at, at+1)
	}
	return order
}

// Judge returns a verdict for each task whose state is Waiting. The tasks
// that it calls ready overlap neither each other nor one that is running.
func (s Schedule) Judge(state func(key string) State) map[string]Verdict {
	states := make([]State, len(s.keys))
	lastOwner := make([]string, len(s.claims.rivals)) // by claim, among the tasks that run or will
	for i, key := range s.keys {
		states[i] = state(key)
		if states[i] == Running {
			lastOwner[s.claims.of[i]] = key
		}
	}
	verdicts := map[string]Verdict{}
	heldBy := make([]string, len(s.keys))
	awaitsMerge := make([]bool, len(s.keys)) // which may take days, so it keeps no other from its files
	parkedTree := ""                         // the first parked task that owns the whole tree
	for _, i := range s.order {
		key, claim := s.keys[i], s.claims.of[i]
		switch states[i] {
		case Parked, Cancelled, Blocked:
			heldBy[i] = key
			if states[i] == Parked && claim == wholeTree && parkedTree == "" {
				parkedTree = key
			}
		case Proposed:
			awaitsMerge[i] = true
		case Waiting:
			v := s.dependencyVerdict(i, states, heldBy)
			awaitsMerge[i] = slices.ContainsFunc(s.after[i], func(j int) bool { return awaitsMerge[j] })
			if v.HeldBy == "" && claim == wholeTree {
				v.HeldBy = parkedTree
			}
			if v.HeldBy == "" && !awaitsMerge[i] {
				v.WaitsFor = s.appendOverlappingOwners(v.WaitsFor, claim, lastOwner)
				v.Ready, lastOwner[claim] = len(v.WaitsFor) == 0, key
			}
			verdicts[key], heldBy[i] = v, v.HeldBy
		}
	}
	return verdicts
}

func (s Schedule) dependencyVerdict(i int, states []State, heldBy []string) (v Verdict) {
	for _, j := range s.after[i] {
		if states[j] != Landed {
			v.WaitsFor = append(v.WaitsFor, s.keys[j])
		}
		if v.HeldBy == "" {
			v.HeldBy = heldBy[j]
		}
	}
	return v
}

// appendOverlappingOwners adds to keys the owners of the claims that overlap claim.
func (s Schedule) appendOverlappingOwners(keys []string, claim int, lastOwner []string) []string {
	named := keys
	for _, rival := range s.claims.rivals[claim] {
		if owner := lastOwner[rival]; owner != "" && !slices.Contains(named, owner) {
			keys = append(keys, owner)
		}
	}
	return keys
}

// Waves returns the keys in groups, each task in the first group after all
// that it waits for. It is how the tasks would run if each took equally long.
func (s Schedule) Waves() [][]string {
	waves := [][]string{}
	afterTask, afterClaim := make([]int, len(s.keys)), make([]int, len(s.claims.rivals))
	for _, i := range s.order {
		wave, claim := 0, s.claims.of[i]
		for _, j := range s.after[i] {
			wave = max(wave, afterTask[j])
		}
		for _, rival := range s.claims.rivals[claim] {
			wave = max(wave, afterClaim[rival])
		}
		if wave == len(waves) {
			waves = append(waves, nil)
		}
		waves[wave] = append(waves[wave], s.keys[i])
		afterTask[i], afterClaim[claim] = wave+1, wave+1
	}
	return waves
}
