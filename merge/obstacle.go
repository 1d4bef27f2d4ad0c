package merge

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// This file spares an entry that waits for a person's checkout the look at all of that, which
// in a large repository takes a good part of a second. A few files tell whether the answer can
// have changed.

// obstacleLife is how long those files are trusted.
const obstacleLife = time.Minute

// obstacle is what kept an entry from landing at the last look.
type obstacle struct {
	blockage
	files  []string // the files in the way, and those in which git keeps the checkout's state
	stamps string   // of the files of the look before, taken just ahead of this one
	at     time.Time
}

func stampsOf(files []string) string {
	var stamps strings.Builder
	for _, file := range files {
		fmt.Fprintln(&stamps, file)
		if info, err := os.Lstat(file); err == nil {
			fmt.Fprintln(&stamps, info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return stamps.String()
}

// stampObstacles returns, by entry, the stamps of what was in its way. They are taken before
// a look, so that a change during the look shows.
func (q *Queue) stampObstacles(entries []Entry) map[int64]string {
	stamps := map[int64]string{}
	for _, e := range entries {
		if last, found := q.obstacles.LoadAndDelete(e.ID); found {
			stamps[e.ID] = stampsOf(last.(obstacle).files)
		}
	}
	return stamps
}

// rememberObstacle notes what a look has found in c's way, if anything.
func (q *Queue) rememberObstacle(c candidate, w checkoutState, found error, stamps string) {
	if found == nil || len(w.holders) != 1 || w.busy != nil { // no file tells of the end of those
		return
	}
	holder := w.holders[0]
	files := []string{holder.GitDir, filepath.Join(holder.GitDir, "index"), filepath.Join(holder.GitDir, "HEAD")}
	for _, file := range fault.RefsOf(found) {
		files = append(files, filepath.Join(holder.Dir, file))
	}
	q.obstacles.Store(c.ID, obstacle{blockage{c.ends(Blocked, found.Error()), c.tip}, files, stamps, time.Now()})
}

// standingObstacle returns what blocked e at the last look, if none of its files has changed.
func (q *Queue) standingObstacle(e Entry) (blockage, bool) {
	stored, _ := q.obstacles.Load(e.ID)
	last, found := stored.(obstacle)
	return last.blockage, found && last.Problem == e.Problem && time.Since(last.at) < obstacleLife && stampsOf(last.files) == last.stamps
}
