package board

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

func TestOneOfEightProcessesWinsAClaim(t *testing.T) {
	if path := os.Getenv("CLAIM_ON"); path != "" {
		s := must(Open(t.Context(), path, Options{}))
		_, err := s.Claim(t.Context(), Agent(os.Getenv("CLAIM_AS")), "2", Baseline{})
		fmt.Printf("refusal=%q\n", fault.CodeOf(err))
		return
	}
	f := newFixture(t)
	story := f.add(owner, KindStory, "", "story")
	prize := f.task(story, "prize")
	for i := range 8 {
		own := f.task(story, fmt.Sprint("own ", i))
		f.launch(own, fmt.Sprint("b", i), Lane{})
		f.set(own, StatusDone)
	}
	var wg sync.WaitGroup
	said := make([]string, 8)
	for i := range said {
		wg.Go(func() {
			said[i] = string(must(proc.Cmd{
				Args: []string{os.Args[0], "-test.run=^" + t.Name() + "$"}, Dir: ".",
				Env: append(os.Environ(), "CLAIM_ON="+f.path, fmt.Sprint("CLAIM_AS=b", i)),
			}.Output(f.ctx)))
		})
	}
	wg.Wait()
	all := strings.Join(said, "")
	equal(t, []int{strings.Count(all, `refusal=""`), strings.Count(all, `refusal="invalid"`)}, []int{1, 7})
	equal(t, len(must(f.Detail(f.ctx, prize)).Holds), 1)
}

// BenchmarkScale reports what an operation costs on 10,000 cards, as a multiple
// of its cost on 1,000. All the cards are in one epic. Writes share a
// transaction, so that the disk's flush does not hide their cost.
func BenchmarkScale(b *testing.B) {
	var boards [2]*fixture
	for i, size := range []int{1_000, 10_000} {
		rows := make([]PlanRow, size)
		for n := range rows {
			rows[n] = row(fmt.Sprint(n))
		}
		boards[i] = newFixture(b)
		boards[i].sync(rows...)
	}
	for name, op := range map[string]func(context.Context, *fixture){
		"show":  func(ctx context.Context, f *fixture) { must(f.Detail(ctx, "500")) },
		"list":  func(ctx context.Context, f *fixture) { must(f.List(ctx, Filter{})) },
		"facts": func(ctx context.Context, f *fixture) { must(f.RunFacts(ctx)) },
		"write": func(ctx context.Context, f *fixture) {
			must(f.StartRun(ctx, owner, "500", "b", Baseline{}, Lane{Branch: "b"}))
			must(f.AbortRun(ctx, "500", "b", ""))
		},
	} {
		b.Run(name, func(b *testing.B) {
			var spent [2]time.Duration
			for b.Loop() {
				for i, f := range boards {
					f.ok(f.db.Write(f.ctx, func(ctx context.Context) error {
						start := time.Now()
						op(ctx, f)
						spent[i] += time.Since(start)
						return nil
					}))
				}
			}
			b.ReportMetric(float64(spent[0].Microseconds())/float64(b.N), "µs/1k")
			b.ReportMetric(float64(spent[1])/float64(spent[0]), "10k/1k")
		})
	}
}
