package forgekit

import (
	"cmp"
	"encoding/base64"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
)

func (h *hub) contents(c call) (int, any) {
	file := c.PathValue("path")
	name := cmp.Or(c.query("ref"), "main") + ":" + file
	if content, err := h.git(c.repo(), "cat-file", "blob", name); err == nil {
		return http.StatusOK, object{
			"type": "file", "path": file, "size": len(content), "encoding": "base64", "content": base64.StdEncoding.EncodeToString([]byte(content)),
		}
	}
	listing, err := h.git(c.repo(), "ls-tree", "--format=%(objecttype) %(path)", name)
	if err != nil {
		return notFound()
	}
	var entries []object
	for line := range strings.SplitSeq(listing, "\n") {
		kind, entry, _ := strings.Cut(line, " ")
		entries = append(entries, object{"type": map[string]string{"blob": "file", "tree": "dir"}[kind], "path": path.Join(file, entry)})
	}
	return http.StatusOK, entries
}

func (h *hub) listCommits(c call) (int, any) {
	log, err := h.git(c.repo(), "log", "--format=%H %aI %s", cmp.Or(c.query("sha"), "main"), "--", cmp.Or(c.query("path"), "."))
	if err != nil {
		return notFound()
	}
	var commits []object
	for line := range strings.Lines(log) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		commits = append(commits, object{"sha": fields[0], "commit": object{"message": fields[2], "author": object{"name": "Test", "date": fields[1]}}})
	}
	return http.StatusOK, c.page(commits)
}

func (h *hub) commitDiff(c call) (int, any) {
	patch, err := h.git(c.repo(), "show", "--format=email", c.PathValue("ref"))
	if err != nil {
		return notFound()
	}
	return http.StatusOK, raw(patch)
}

// search returns the first word of a search, and the repositories that it looks in: all
// that the token can read, unless it names some.
func (h *hub) search(c call) (word string, repos []string) {
	for term := range strings.FieldsSeq(c.query("q")) {
		if name, names := strings.CutPrefix(term, "repo:"); names {
			repos = append(repos, name)
		} else if word == "" && !strings.Contains(term, ":") {
			word = term
		}
	}
	if repos == nil {
		repos = slices.Sorted(maps.Keys(h.repos))
	}
	return word, slices.DeleteFunc(repos, func(name string) bool { return h.repos[name].dir == "" })
}

func (h *hub) searchCode(c call) (int, any) {
	word, repos := h.search(c)
	var items []object
	for _, repo := range repos {
		found, _ := h.git(repo, "grep", "-F", "-e", word, "main") // it may have none
		for line := range strings.Lines(found) {
			fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
			items = append(items, object{"path": fields[1], "repository": h.repoJSON(repo), "text_matches": []object{{"fragment": fields[2]}}})
		}
	}
	return http.StatusOK, object{"total_count": len(items), "items": c.page(items)}
}

// searchIssues finds the project's issues in every repository, as if each had the same.
func (h *hub) searchIssues(c call) (int, any) {
	word, repos := h.search(c)
	var items []object
	for _, repo := range repos {
		for _, th := range h.threads {
			if strings.Contains(th.title+th.body, word) {
				item := h.issueJSON(th)
				item["repository_url"] = h.url + "/api/v3/repos/" + repo
				items = append(items, item)
			}
		}
	}
	return http.StatusOK, object{"total_count": len(items), "items": c.page(items)}
}
