package plan_test

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/overstory-go/overstory/internal/base/scope"
	"github.com/overstory-go/overstory/internal/core/plan"
)

func init() { _ = flag.Set("rapid.seed", "1") } // -rapid.seed still overrides it

// tasks builds a numbered plan from each task's settings, such as "files: a; after: 2".
func tasks(settings ...string) []plan.Task {
	var text []byte
	for i, s := range settings {
		text = fmt.Appendf(text, "- [ ] %d. Task\n  %s\n", i+1, strings.ReplaceAll(s, "; ", "\n  "))
	}
	return plan.Parse(text).Tasks
}

func TestWaves(t *testing.T) {
	for _, c := range []struct {
		name       string
		tasks      []plan.Task
		optimistic bool
		want       string
	}{
		{"a bare list runs top to bottom", tasks("", "", ""), false, "[[1] [2] [3]]"},
		{"or side by side, if optimistic", tasks("", "files: a", "", "files: a"), true, "[[1 2 3] [4]]"},
		{"only overlap orders tasks", tasks("files: a/", "files: b", "files: a/*.go", ""), false, "[[1 2] [3] [4]]"},
		{"after beats plan order", tasks("files: a; after: 2", "files: a"), false, "[[2] [1]]"},
		{"a task keeps its turn while it waits", tasks("files: a; after: 3", "files: a", "files: b"), false, "[[3] [1] [2]]"},
		{"so do those ahead of what it needs", tasks("files: a; after: 3", "files: b", "files: b"), false, "[[2] [3] [1]]"},
		{"readers own nothing", tasks("", "role: scout; files: a", ""), false, "[[1 2] [3]]"},
	} {
		if got := fmt.Sprint(plan.NewSchedule(c.tasks, c.optimistic).Waves()); got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}

func TestJudge(t *testing.T) {
	for _, c := range []struct {
		name  string
		tasks []plan.Task
		first plan.State
		want  string
	}{
		{"done means landed", tasks("files: a", "files: b; after: 1"), plan.Running, "map[2:{false [1] }]"},
		{"landing frees", tasks("", "after: 1", ""), plan.Landed, "map[2:{true [] } 3:{false [2] }]"},
		{
			"a held task holds its dependants, and not its files",
			tasks("files: a", "files: b; after: 1", "files: c; after: 2", "files: a, b"), plan.Cancelled,
			"map[2:{false [1] 1} 3:{false [2] 1} 4:{true [] }]",
		},
		{"a parked bare task holds the bare ones", tasks("", "", "files: a"), plan.Parked, "map[2:{false [] 1} 3:{true [] }]"},
		{"a blocked one does not", tasks("", ""), plan.Blocked, "map[2:{true [] }]"},
	} {
		got := plan.NewSchedule(c.tasks, false).Judge(func(key string) plan.State { return map[string]plan.State{"1": c.first}[key] })
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s: got %v, want %s", c.name, got, c.want)
		}
	}
}

// anyTasks draws tasks without a cycle, whose After points backward only or either way.
func anyTasks(t *rapid.T, backward bool) []plan.Task {
	entry := rapid.SampledFrom([]string{"a", "a/x.go", "a/y.go", "a/*.go", "ab", "b", "b/c/d", "{a,b}/c", "**/*.md", "b/e.md", "**"})
	list := make([]plan.Task, rapid.IntRange(1, 9).Draw(t, "tasks"))
	rank := make([]*plan.Task, len(list))
	for i := range list {
		list[i] = plan.Task{
			Key:   fmt.Sprint(i),
			Files: rapid.SliceOfN(entry, 0, 2).Draw(t, "files"),
			Role:  rapid.SampledFrom([]string{"", "builder", "", "reviewer"}).Draw(t, "role"),
		}
		rank[i] = &list[i]
	}
	if !backward {
		rank = rapid.Permutation(rank).Draw(t, "rank")
	}
	for i := 1; i < len(rank); i++ {
		for _, j := range rapid.SliceOfN(rapid.IntRange(0, i-1), 0, 2).Draw(t, "after") {
			rank[i].After = append(rank[i].After, rank[j].Key)
		}
	}
	return list
}

func overlap(a, b plan.Task, optimistic bool) bool {
	owned := func(t plan.Task) scope.Scope {
		if t.Role == "reviewer" {
			return nil
		}
		if len(t.Files) == 0 && !optimistic {
			return scope.Scope{scope.Everything}
		}
		return t.Files
	}
	return len(owned(a).Overlap(owned(b))) > 0
}

// TestAnyRunIsSafeAndEnds starts, lands, parks and retries tasks in any order
// that the verdicts allow.
func TestAnyRunIsSafeAndEnds(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list, optimistic := anyTasks(t, false), rapid.Bool().Draw(t, "optimistic")
		schedule, state := plan.NewSchedule(list, optimistic), map[string]plan.State{}
		for mishaps := 4; ; {
			verdicts := schedule.Judge(func(key string) plan.State { return state[key] })
			var active []plan.Task
			for _, task := range list {
				v := verdicts[task.Key]
				if v.Ready && slices.ContainsFunc(task.After, func(key string) bool { return state[key] != plan.Landed }) {
					t.Fatalf("%s is ready too early: %v", task.Key, state)
				}
				if v.HeldBy != "" && state[v.HeldBy] != plan.Parked {
					t.Fatalf("%s is held by %s, which is not parked", task.Key, v.HeldBy)
				}
				if v.Ready || state[task.Key] == plan.Running {
					if slices.ContainsFunc(active, func(other plan.Task) bool { return overlap(task, other, optimistic) }) {
						t.Fatalf("%s may run beside a task that it overlaps: %v", task.Key, active)
					}
					active = append(active, task)
				}
			}
			if len(active) == 0 {
				if slices.ContainsFunc(slices.Collect(maps.Values(verdicts)), func(v plan.Verdict) bool { return v.HeldBy == "" }) {
					t.Fatalf("deadlock: %v", verdicts)
				}
				return
			}
			key, other := rapid.SampledFrom(active).Draw(t, "next").Key, rapid.SampledFrom(list).Draw(t, "other").Key
			switch {
			case state[other] == plan.Parked:
				state[other] = plan.Waiting
			case state[key] == plan.Waiting:
				state[key] = plan.Running
			case mishaps > 0 && rapid.Bool().Draw(t, "fails"):
				state[key], mishaps = plan.Parked, mishaps-1
			default:
				state[key] = plan.Landed
			}
		}
	})
}

func TestEachTaskIsInTheFirstWaveItCanBe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		list, wave := anyTasks(t, true), map[string]int{}
		for i, keys := range plan.NewSchedule(list, false).Waves() {
			for _, key := range keys {
				wave[key] = i + 1
			}
		}
		for i, task := range list {
			want := 1
			for _, earlier := range list[:i] {
				if overlap(task, earlier, false) || slices.Contains(task.After, earlier.Key) {
					want = max(want, wave[earlier.Key]+1)
				}
			}
			if wave[task.Key] != want {
				t.Fatalf("%s is in wave %d, want %d", task.Key, wave[task.Key], want)
			}
		}
	})
}

func BenchmarkSchedule(b *testing.B) {
	for _, size := range []int{100, 1000} {
		for _, files := range []string{"", "files: pkg/N/*.go", "files: **/aN*.go"} {
			settings := make([]string, size)
			for i := range settings {
				settings[i] = strings.ReplaceAll(files, "N", fmt.Sprint(i))
			}
			list := tasks(settings...)
			b.Run(fmt.Sprintf("tasks=%d/%s", size, files), func(b *testing.B) {
				for b.Loop() {
					plan.NewSchedule(list, false).Judge(func(string) plan.State { return plan.Waiting })
				}
			})
		}
	}
}
