package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
)

// contextLimit is how much of a plan's context an agent is given unasked, in bytes.
const contextLimit = 16 << 10

// placePrefix starts the line that a long context has where a task stood.
const placePrefix = "<!-- task "

func placeMark(key string) string { return placePrefix + key + " -->" }

// withPlaces adds to the lines of the context a mark for each task, by which
// Excerpt finds the text around it.
func (p *parser) withPlaces(lines []line) []line {
	for _, task := range p.Tasks {
		lines = append(lines, line{number: task.Line, text: placeMark(task.Key)})
	}
	slices.SortStableFunc(lines, func(a, b line) int { return a.number - b.number })
	return lines
}

// passage is a part of a context, from a heading or a task's place to the next.
type passage struct {
	text    string
	heading bool
	task    string // the key of the last task above it
}

// Excerpt returns a plan's context for the agent of one task. Of a long one that
// is the text around the task, then what mentions it, then the rest from the top
// as far as there is room. Each gap is marked, and rest says how to read it all.
func Excerpt(context, key, title, rest string) string {
	if len(context) <= contextLimit {
		return context
	}
	passages := passagesOf(context, key)
	chosen, room := make([]string, len(passages)), contextLimit
	take := func(i, limit int) {
		if size := len(passages[i].text); chosen[i] == "" && (size <= room || limit > 0) {
			chosen[i] = text.ClipTo(passages[i].text, max(limit, room), rest)
			room -= len(chosen[i])
		}
	}
	if own := slices.IndexFunc(passages, func(p passage) bool { return key != "" && p.task == key }); own >= 0 {
		take(own, 3*contextLimit) // it may be the task's instructions, which were not indented
		room = max(room, contextLimit/2)
		for i := own + 1; i < len(passages) && passages[i].task == key && room > contextLimit/4; i++ {
			take(i, 0)
		}
		for i := own; i >= 0; i-- {
			if passages[i].heading {
				take(i, 0)
				break
			}
		}
	}
	mention := regexp.MustCompile(`(?i)\b(?:(?:task|todo|step)s? #?|t)` + regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimPrefix(key, "t"), "")) + `\b`)
	for i, p := range passages {
		if title != "" && strings.Contains(p.text, title) || mention.MatchString(p.text) {
			take(i, 0)
		}
	}
	if room > contextLimit/4 {
		take(0, 1) // a plan starts with what holds for all of it
	}
	for i := range passages {
		take(i, 0)
		if chosen[i] == "" {
			break
		}
	}
	return joinPassages(passages, chosen, rest)
}

func passagesOf(context, key string) []passage {
	var (
		passages []passage
		current  passage
		lines    []string
	)
	flush := func(next passage) {
		current.text = strings.TrimSpace(strings.Join(lines, "\n"))
		if current.text != "" {
			passages = append(passages, current)
		}
		current, lines = next, nil
	}
	for _, e := range outlineOf(context).entries {
		switch {
		case e.text == placeMark(key):
			flush(passage{task: key})
			lines = []string{"[Your task stands here.]"}
		case strings.HasPrefix(e.text, placePrefix):
			flush(passage{task: strings.TrimSuffix(e.text[len(placePrefix):], " -->")})
		case e.level > 0:
			flush(passage{heading: true, task: current.task})
			lines = []string{e.text}
		default:
			lines = append(lines, e.text)
		}
	}
	flush(passage{})
	return passages
}

func joinPassages(passages []passage, chosen []string, rest string) string {
	var parts []string
	gaps := false
	for i, part := range chosen {
		if part == "" && (i == 0 || chosen[i-1] != "") {
			first, _, _ := strings.Cut(passages[i].text, "\n")
			part, gaps = fmt.Sprintf("[Left out here: from %.60q on.]", first), true
		}
		parts = append(parts, part)
	}
	if gaps {
		parts = slices.Insert(parts, 0, "The plan is long, so this is only part of its text. "+rest)
	}
	return text.Paragraphs(parts...)
}
