package merge_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

// BenchmarkLand compares a landing behind a gate that does nothing with a bare
// git merge of a like branch.
func BenchmarkLand(b *testing.B) {
	r := testkit.NewRepo(b)
	queue, err := merge.Open(b.Context(), r.Dir, merge.Options{})
	testkit.Must(b, err)
	defer func() { _ = queue.Close() }()

	n := 0
	timed := func(land func(branch string)) time.Duration {
		n++
		name := fmt.Sprint("b", n)
		r.Git("switch", "-qc", name)
		commit(r, name, files{name: name})
		r.Git("switch", "-q", "main")
		start := time.Now()
		land(name)
		return time.Since(start)
	}
	var ours, bare time.Duration
	for b.Loop() {
		bare += timed(func(branch string) { r.Git("merge", "-q", "--no-ff", "--no-edit", branch) })
		ours += timed(func(branch string) {
			_, err := queue.Enqueue(b.Context(), merge.Entry{Branch: branch, Target: "main", Gate: []string{"true"}})
			testkit.Must(b, err)
			if results, err := queue.Land(b.Context(), nil); err != nil || results[0].Outcome != merge.Landed {
				b.Fatal(results, err)
			}
		})
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(ours.Milliseconds())/float64(b.N), "ms/landing")
	b.ReportMetric(float64(ours)/float64(bare), "x-git-merge")
}
