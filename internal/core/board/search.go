package board

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
)

// Filter narrows List. Its zero value matches all of the project's cards.
type Filter struct {
	Query      string // each word is in the title, description or labels; the last may be a word's start
	Status     Status
	Kind       Kind
	Parent     string // a ref; only its direct children match
	Unassigned bool   // list those, and not the project's
}

const maxQueryWords = 12

// List returns the cards that match f, in outline order.
func (s *Store) List(ctx context.Context, f Filter) ([]Card, error) {
	return view(ctx, s, func(t *tx) []Card { return values(t.list(f)) })
}

func (t *tx) list(f Filter) []*Card {
	t.need(slices.Contains([]Kind{"", KindEpic, KindStory, KindSubtask}, f.Kind), fault.Invalid, "the kind %q is not epic, story or subtask", f.Kind)
	where, args := `WHERE unassigned = ? AND ? IN ('', status) AND ? IN ('', kind)`, []any{f.Unassigned, f.Status, f.Kind}
	if f.Parent != "" {
		where, args = where+` AND parent = ?`, append(args, t.resolve(f.Parent).ID)
	}
	query := words(f.Query)
	query = query[:min(len(query), maxQueryWords)]
	return t.inOutline(only(t.find(where, args...), func(c *Card) bool { return c.mentions(query) }))
}

func words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}

func (c *Card) mentions(query []string) bool {
	if len(query) == 0 {
		return true
	}
	text := words(c.Title + " " + c.Desc + " " + strings.Join(c.Labels, " "))
	for i, want := range query {
		if !slices.ContainsFunc(text, func(word string) bool { return word == want || i == len(query)-1 && strings.HasPrefix(word, want) }) {
			return false
		}
	}
	return true
}

// Labels returns the labels in use, those of the latest changed cards first.
func (s *Store) Labels(ctx context.Context) ([]string, error) {
	return view(ctx, s, func(t *tx) []string {
		return all(t, sqlite.Value[string], `SELECT label.value FROM cards, json_each(labels) label
			WHERE NOT unassigned GROUP BY label.value ORDER BY max(revision) DESC, label.value`)
	})
}

// SimilarityFloor is the least score of a similar title.
const SimilarityFloor = 0.34

// SimilarHit is a card whose title resembles another.
type SimilarHit struct {
	ID     ID      `json:"id"`
	Title  string  `json:"title"`
	Status Status  `json:"status"`
	Score  float64 `json:"score"`
}

// Similar returns up to limit cards, other than exclude, whose titles resemble
// or contain title, best first. It only informs: no write is refused for it.
func (s *Store) Similar(ctx context.Context, title string, exclude ID, limit int) ([]SimilarHit, error) {
	query := tokens(title)
	query = query[:min(len(query), maxQueryWords)]
	return view(ctx, s, func(t *tx) []SimilarHit {
		hits := only(all(t, func(row sqlite.Row) (h SimilarHit, err error) {
			err = row.Scan(&h.ID, &h.Title, &h.Status)
			h.Score = dice(query, tokens(h.Title))
			return h, err
		}, `SELECT id, title, status FROM cards WHERE NOT unassigned AND id != ? ORDER BY id`, exclude), func(h SimilarHit) bool {
			return h.Score >= SimilarityFloor || len(query) > 0 && strings.Contains(strings.Join(tokens(h.Title), " "), strings.Join(query, " "))
		})
		slices.SortStableFunc(hits, func(a, b SimilarHit) int { return cmp.Compare(b.Score, a.Score) })
		return hits[:min(len(hits), max(limit, 0))]
	})
}

// Similarity is the Sørensen–Dice coefficient of two titles' words, from 0 to 1.
func Similarity(a, b string) float64 { return dice(tokens(a), tokens(b)) }

// tokens returns a title's distinct words of three characters or more.
func tokens(title string) (list []string) {
	for _, word := range strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }) {
		word = strings.TrimFunc(word, unicode.IsPunct)
		if utf8.RuneCountInString(word) >= 3 && !slices.Contains(list, word) {
			list = append(list, word)
		}
	}
	return list
}

func dice(a, b []string) float64 {
	if len(a) == 0 || len(b) == 0 {
		return 0
	}
	shared := only(a, func(word string) bool { return slices.Contains(b, word) })
	return 2 * float64(len(shared)) / float64(len(a)+len(b))
}
