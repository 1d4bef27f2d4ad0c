package group_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/overstory-go/overstory/group"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "groups")
	defer func() { _ = os.RemoveAll(dir) }()
	groups, err := group.Open(ctx, filepath.Join(dir, "board.db"), nil)
	if err != nil {
		panic(err)
	}
	defer func() { _ = groups.Close() }()

	if _, err := groups.Create(ctx, "rate limiting", "sup", "t-2", "t-3"); err != nil {
		panic(err)
	}
	_, err = groups.Add(ctx, "rate limiting", "t-3")
	fmt.Println("t-3 is in it already:", errors.Is(err, group.ErrDuplicate))

	standings := map[string]group.Standing{}
	for _, task := range []string{"t-2", "t-3"} {
		standings[task] = group.Done
		closed, _ := groups.CloseFinished(ctx, func(_ context.Context, task string) (group.Standing, error) { return standings[task], nil })
		fmt.Println(task, "has landed; groups closed:", len(closed))
	}
	// Output:
	// t-3 is in it already: true
	// t-2 has landed; groups closed: 0
	// t-3 has landed; groups closed: 1
}
