package resolve

import "slices"

// edit replaces the base's lines from start up to end.
type edit struct {
	start, end int
	lines      []string
}

func (e edit) inserts() bool { return e.start == e.end }

// maxDistance bounds the time and memory of a comparison. Files that differ in
// more lines than this are compared as one block.
const maxDistance = 2000

// diff returns the edits that turn base into side, in order, none touching another.
func diff(base, side []string) []edit { return editsAround(matches(base, side), base, side) }

// editsAround is diff, given the lines that stay.
func editsAround(staying [][2]int, base, side []string) []edit {
	var edits []edit
	b, s := 0, 0
	for _, match := range append(staying, [2]int{len(base), len(side)}) {
		if match != [2]int{b, s} {
			edits = append(edits, edit{b, match[0], slices.Clone(side[s:match[1]])})
		}
		b, s = match[0]+1, match[1]+1
	}
	return compact(base, edits)
}

// matches returns the index pairs of a longest common subsequence, by Myers'
// algorithm.
func matches(a, b []string) [][2]int {
	// reach[d][i] is how far into a one gets with d edits, i of them deletions.
	var reach [][]int
	for d := 0; d <= maxDistance; d++ {
		row := make([]int, d+1)
		for i := range row {
			x, _ := enter(reach, d, i)
			y := x - (2*i - d)
			for x < len(a) && y < len(b) && a[x] == b[y] {
				x, y = x+1, y+1
			}
			row[i] = x
			if x >= len(a) && y >= len(b) {
				return trace(append(reach, row), i)
			}
		}
		reach = append(reach, row)
	}
	return nil
}

// enter returns where the best path to reach[d][i] stands after its last edit,
// and the column that it came from.
func enter(reach [][]int, d, i int) (x, from int) {
	switch {
	case d == 0:
		return 0, 0
	case i == 0 || i < d && reach[d-1][i-1] < reach[d-1][i]:
		return reach[d-1][i], i
	}
	return reach[d-1][i-1] + 1, i - 1
}

func trace(reach [][]int, i int) [][2]int {
	var pairs [][2]int
	for d := len(reach) - 1; d >= 0; d-- {
		start, from := enter(reach, d, i)
		for x := reach[d][i] - 1; x >= start; x-- {
			pairs = append(pairs, [2]int{x, x - (2*i - d)})
		}
		i = from
	}
	slices.Reverse(pairs)
	return pairs
}

// compact joins insertions that only a look-alike line keeps apart. A new
// function is one block even where its closing brace matched an old one, so
// the other side's lines cannot end up inside it.
func compact(base []string, edits []edit) []edit {
	var joined []edit
	for _, e := range edits {
		if n := len(joined); n > 0 && e.inserts() && joined[n-1].inserts() {
			between := base[joined[n-1].end:e.start]
			if all := slices.Concat(between, e.lines); slices.Equal(all[len(e.lines):], between) {
				joined[n-1].lines = append(joined[n-1].lines, all[:len(e.lines)]...)
				continue
			}
		}
		joined = append(joined, e)
	}
	return joined
}
