package group_test

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/overstory-go/overstory/group"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit"
)

// open returns a store with the group "batch" of a and b.
func open(t *testing.T) *group.Store {
	s, err := group.Open(t.Context(), filepath.Join(t.TempDir(), "board.db"), time.Now)
	testkit.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	_, err = s.Create(t.Context(), "batch", "sup", "a", "b")
	testkit.Must(t, err)
	return s
}

func wantOpen(t *testing.T, s *group.Store, want map[string][]string) {
	t.Helper()
	groups, err := s.List(t.Context(), true)
	testkit.Must(t, err)
	got := map[string][]string{}
	for _, g := range groups {
		got[g.Name] = g.Members
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("the open groups are %v, want %v", got, want)
	}
}

func TestATaskIsInAnImplicitGroupUntilItIsNamed(t *testing.T) {
	s := open(t)
	for _, task := range []string{"a", "c", "d"} {
		testkit.Must(t, s.Join(t.Context(), "sup", task))
	}
	wantOpen(t, s, map[string][]string{"batch": {"a", "b"}, "workers of sup": {"c", "d"}})
	_, err := s.Add(t.Context(), "batch", "c", "d")
	testkit.Must(t, err)
	wantOpen(t, s, map[string][]string{"batch": {"a", "b", "c", "d"}})
}

func TestARefusalChangesNothing(t *testing.T) {
	s, ctx := open(t), t.Context()
	code := func(_ group.Group, err error) fault.Code { return fault.CodeOf(err) }
	for i, c := range [][2]fault.Code{
		{code(s.Create(ctx, " ", "sup", "c")), fault.Invalid},
		{code(s.Create(ctx, "empty", "sup")), fault.Invalid},
		{code(s.Add(ctx, "batch", "c", "a")), fault.Duplicate},
		{code(s.Add(ctx, "other", "c")), fault.NotFound},
		{code(s.Remove(ctx, "batch", "a", "c")), fault.NotFound},
		{code(s.Remove(ctx, "batch", "a", "b")), fault.Invalid},
	} {
		if c[0] != c[1] {
			t.Errorf("call %d: got %q, want %q", i, c[0], c[1])
		}
	}
	wantOpen(t, s, map[string][]string{"batch": {"a", "b"}})
}

func TestAGroupClosesOnceAndOpensForANewTask(t *testing.T) {
	s := open(t)
	var closings atomic.Int64
	var racing sync.WaitGroup
	for range 8 {
		racing.Go(func() {
			closed, err := s.CloseFinished(t.Context(), func(context.Context, string) (group.Standing, error) { return group.Done, nil })
			if closings.Add(int64(len(closed))); err != nil {
				t.Error(err)
			}
		})
	}
	if racing.Wait(); closings.Load() != 1 {
		t.Errorf("it closed %d times", closings.Load())
	}
	wantOpen(t, s, nil)
	_, err := s.Add(t.Context(), "batch", "c")
	testkit.Must(t, err)
	wantOpen(t, s, map[string][]string{"batch": {"a", "b", "c"}})
}
