package forgekit

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/forge"
)

type handler func(*hub, call) (status int, body any)

// restRoutes names each operation as GitHub's description does.
func restRoutes() map[string]handler {
	const repo = " /repos/{owner}/{repo}"
	const pull, issue = repo + "/pulls/{pull_number}", repo + "/issues/{issue_number}"
	return map[string]handler{
		"GET" + repo + "/collaborators/{username}/permission": func(_ *hub, c call) (int, any) {
			return http.StatusOK, object{"permission": roleOf(c.PathValue("username"))}
		},
		"GET" + repo + "/branches/{branch}/protection": (*hub).classicProtection,
		"GET" + repo + "/rules/branches/{branch}":      (*hub).branchRules,
		"GET" + repo + "/compare/{basehead}":           (*hub).compare,

		"GET" + repo + "/pulls":                          (*hub).listPulls,
		"POST" + repo + "/pulls":                         (*hub).createPull,
		"GET" + pull:                                     on((*hub).getPull),
		"PATCH" + pull:                                   on((*hub).editPull),
		"PUT" + pull + "/merge":                          on((*hub).mergePull),
		"GET" + pull + "/reviews":                        on((*hub).listReviews),
		"GET" + pull + "/comments":                       on((*hub).listLineComments),
		"POST" + pull + "/comments/{comment_id}/replies": on((*hub).replyOnLine),

		"GET" + repo + "/issues":                   (*hub).listIssues,
		"GET" + issue:                              on(func(h *hub, _ call, th *thread) (int, any) { return http.StatusOK, h.issueJSON(th) }),
		"PATCH" + issue:                            on((*hub).editIssue),
		"GET" + issue + "/comments":                on((*hub).listComments),
		"POST" + issue + "/comments":               on((*hub).createComment),
		"GET" + issue + "/dependencies/blocked_by": on((*hub).listBlockers),

		"GET" + repo + "/commits/{ref}/check-runs":              (*hub).listCheckRuns,
		"GET" + repo + "/commits/{ref}/status":                  (*hub).combinedStatus,
		"GET" + repo + "/check-runs/{check_run_id}/annotations": (*hub).listAnnotations,
		"GET" + repo + "/actions/jobs/{job_id}/logs": func(_ *hub, c call) (int, any) {
			c.header.Set("Location", c.server.storage.URL+"/"+c.PathValue("job_id"))
			return http.StatusFound, nil
		},

		"GET" + repo:                      func(h *hub, c call) (int, any) { return http.StatusOK, h.repoJSON(c.repo()) },
		"GET" + repo + "/contents/{path}": (*hub).contents,
		"GET" + repo + "/commits":         (*hub).listCommits,
		"GET" + repo + "/commits/{ref}":   (*hub).commitDiff,
		"GET /search/code":                (*hub).searchCode,
		"GET /search/issues":              (*hub).searchIssues,
	}
}

func notFound() (int, any) { return http.StatusNotFound, object{"message": "Not Found"} }

func invalid(message string) (int, any) {
	return http.StatusUnprocessableEntity, object{"message": "Validation Failed", "errors": []object{{"code": "custom", "message": message}}}
}

// on returns the handler of an operation on one issue or pull request.
func on(handle func(*hub, call, *thread) (int, any)) handler {
	return func(h *hub, c call) (int, any) {
		number, _ := strconv.Atoi(c.PathValue("pull_number") + c.PathValue("issue_number")) // it has been checked
		if c.repo() != home || number < 1 || number > len(h.threads) || c.PathValue("pull_number") != "" && h.threads[number-1].branch == "" {
			return notFound()
		}
		return handle(h, c, h.threads[number-1])
	}
}

func (h *hub) repoJSON(name string) object {
	id := 2
	if name == home {
		id = 1
	}
	return object{"id": id, "full_name": name, "private": h.repos[name].private, "default_branch": "main"}
}

func (th *thread) state() string {
	if th.closed {
		return "closed"
	}
	return "open"
}

func (h *hub) link(th *thread) string {
	if th.branch != "" {
		return fmt.Sprintf("%s/%s/pull/%d", h.url, home, th.number)
	}
	return fmt.Sprintf("%s/%s/issues/%d", h.url, home, th.number)
}

func (h *hub) threadJSON(th *thread) object {
	return object{"number": th.number, "html_url": h.link(th), "title": th.title, "body": th.body, "state": th.state(), "user": object{"login": th.author}}
}

func (h *hub) pullJSON(pull *thread, tips map[string]string) object {
	fields := h.threadJSON(pull)
	fields["node_id"], fields["draft"] = fmt.Sprint("PR_", pull.number), pull.draft
	fields["head"] = object{"ref": pull.branch, "sha": pull.head, "repo": h.repoJSON(home)}
	fields["base"] = object{"ref": pull.base, "sha": tips[pull.base], "repo": h.repoJSON(home)}
	return fields
}

func (h *hub) issueJSON(th *thread) object {
	fields, labels := h.threadJSON(th), []object{}
	for _, name := range th.labels {
		labels = append(labels, object{"name": name})
	}
	fields["labels"], fields["comments"], fields["repository_url"] = labels, len(th.comments), h.url+"/api/v3/repos/"+home
	if th.branch != "" {
		fields["pull_request"] = object{"html_url": h.link(th)}
	}
	return fields
}

func (h *hub) remarkJSON(th *thread, r remark) object {
	fields := object{"id": r.id, "user": object{"login": r.author}, "body": r.body, "html_url": fmt.Sprint(h.link(th), "#", r.id)}
	switch r.state {
	case "":
		fields["created_at"] = r.at
	case "PENDING":
		fields["state"] = r.state
	default:
		fields["state"], fields["submitted_at"] = r.state, r.at
	}
	if r.review != 0 {
		fields["pull_request_review_id"], fields["path"], fields["line"], fields["diff_hunk"] = r.review, r.line.File, r.line.Line, r.hunk
	}
	if r.root != 0 {
		fields["in_reply_to_id"] = r.root
	}
	return fields
}

func (h *hub) classicProtection(c call) (int, any) {
	rules := h.rulesOf(c.PathValue("branch"))
	if roleOf(c.who) != "admin" || !rules.Protected || h.ruleset {
		return notFound()
	}
	return http.StatusOK, object{
		"required_status_checks":        object{"strict": rules.UpToDate, "contexts": rules.Checks},
		"required_pull_request_reviews": object{"required_approving_review_count": rules.Approvals},
	}
}

func (h *hub) branchRules(c call) (int, any) {
	rules, checks := h.rulesOf(c.PathValue("branch")), []object{}
	if !rules.Protected || !h.ruleset {
		return http.StatusOK, []object{}
	}
	for _, name := range rules.Checks {
		checks = append(checks, object{"context": name})
	}
	return http.StatusOK, c.page([]object{
		{"type": "pull_request", "parameters": object{"required_approving_review_count": rules.Approvals}},
		{"type": "required_status_checks", "parameters": object{"required_status_checks": checks, "strict_required_status_checks_policy": rules.UpToDate}},
	})
}

func (h *hub) compare(c call) (int, any) {
	counts, err := h.git(c.repo(), "rev-list", "--left-right", "--count", c.PathValue("basehead"))
	var behind, ahead int
	if _, unread := fmt.Sscan(counts, &behind, &ahead); err != nil || unread != nil {
		return notFound()
	}
	return http.StatusOK, object{"behind_by": behind, "ahead_by": ahead}
}

func (h *hub) listPulls(c call) (int, any) {
	tips, state := h.branches(), cmp.Or(c.query("state"), "open")
	var pulls []object
	for _, th := range slices.Backward(h.threads) {
		if th.branch != "" && (state == "all" || state == th.state()) && c.query("head") == Owner+":"+th.branch && c.query("base") == th.base {
			pulls = append(pulls, h.pullJSON(th, tips))
		}
	}
	return http.StatusOK, c.page(pulls)
}

// edit gives a thread what a request says, or says what is wrong with that.
func (th *thread) edit(c call) (problem string) {
	edited := *th
	for name, field := range map[string]*string{"title": &edited.title, "body": &edited.body} {
		if value, given := c.body[name].(string); given {
			*field = value
		}
	}
	if state, given := c.body["state"]; given {
		edited.closed = state == "closed"
	}
	if len([]rune(edited.title)) > 256 || len([]rune(edited.body)) > 65536 {
		return "the title or the body is too long"
	}
	*th = edited
	return ""
}

func (h *hub) createPull(c call) (int, any) {
	tips := h.branches()
	pull := &thread{author: c.who, branch: fmt.Sprint(c.body["head"]), base: fmt.Sprint(c.body["base"]), draft: c.body["draft"] == true}
	pull.head = tips[pull.branch]
	switch problem := pull.edit(c); {
	case problem != "":
		return invalid(problem)
	case pull.head == "" || tips[pull.base] == "" || pull.head == tips[pull.base]:
		return invalid("No commits between " + pull.base + " and " + pull.branch)
	case slices.ContainsFunc(h.threads, func(th *thread) bool { return !th.closed && th.branch == pull.branch && th.base == pull.base }):
		return invalid("A pull request already exists for " + Owner + ":" + pull.branch + ".")
	}
	h.open(pull)
	return http.StatusCreated, h.pullJSON(pull, tips)
}

func (h *hub) getPull(c call, pull *thread) (int, any) {
	tips := h.branches()
	if strings.HasSuffix(c.Header.Get("Accept"), "diff") {
		diff, _ := h.git(home, "diff", tips[pull.base]+"..."+pull.head) // then it is empty
		return http.StatusOK, raw(diff)
	}
	return http.StatusOK, h.pullJSON(pull, tips)
}

func (h *hub) editPull(c call, pull *thread) (int, any) {
	tips := h.branches()
	if problem := pull.edit(c); problem != "" {
		return invalid(problem)
	}
	return http.StatusOK, h.pullJSON(pull, tips)
}

func (h *hub) mergePull(c call, pull *thread) (int, any) {
	h.branches()
	switch sha, given := c.body["sha"]; {
	case given && sha != pull.head:
		return http.StatusConflict, object{"message": "Head branch was modified."}
	case h.rulesOf(pull.base).MergeQueue:
		return http.StatusMethodNotAllowed, object{"message": "Changes must be made through the merge queue"}
	case h.mergeState(pull) != "CLEAN" && roleOf(c.who) != "admin": // who is not held to the protection
		return http.StatusMethodNotAllowed, object{"message": "The branch's protection forbids it"}
	}
	method, _ := c.body["merge_method"].(string)
	subject, _ := c.body["commit_title"].(string)
	body, _ := c.body["commit_message"].(string)
	if err := h.merge(pull, cmp.Or(method, "merge"), forge.Message{Subject: subject, Body: body}); err != nil {
		return http.StatusMethodNotAllowed, object{"message": err.Error()}
	}
	return http.StatusOK, object{"merged": true, "sha": pull.mergeCommit}
}

// list returns a page of remarks. Those of a pending review are shown only to their author.
func (h *hub) list(c call, th *thread, remarks []remark) (int, any) {
	var items []object
	for _, r := range remarks {
		if r.author == c.who || !slices.ContainsFunc(th.reviews, func(review remark) bool {
			return review.state == "PENDING" && (review.id == r.id || review.id == r.review)
		}) {
			items = append(items, h.remarkJSON(th, r))
		}
	}
	return http.StatusOK, c.page(items)
}

func (h *hub) listReviews(c call, pull *thread) (int, any)      { return h.list(c, pull, pull.reviews) }
func (h *hub) listLineComments(c call, pull *thread) (int, any) { return h.list(c, pull, pull.onLines) }
func (h *hub) listComments(c call, th *thread) (int, any)       { return h.list(c, th, th.comments) }

func (h *hub) replyOnLine(c call, pull *thread) (int, any) {
	at := slices.IndexFunc(pull.onLines, func(r remark) bool { return r.root == 0 && fmt.Sprint(r.id) == c.PathValue("comment_id") })
	if at < 0 {
		return notFound()
	}
	if slices.ContainsFunc(pull.reviews, func(r remark) bool { return r.state == "PENDING" && r.author == c.who }) {
		return invalid("user_id can only have one pending review per pull request")
	}
	root, review, reply := pull.onLines[at], h.remark(c.who, ""), h.remark(c.who, fmt.Sprint(c.body["body"]))
	review.state = "COMMENTED"
	reply.line, reply.hunk, reply.review, reply.root = root.line, root.hunk, review.id, root.id
	pull.reviews, pull.onLines = append(pull.reviews, review), append(pull.onLines, reply)
	return http.StatusCreated, h.remarkJSON(pull, reply)
}

func (h *hub) createComment(c call, th *thread) (int, any) {
	comment := h.remark(c.who, fmt.Sprint(c.body["body"]))
	th.comments = append(th.comments, comment)
	return http.StatusCreated, h.remarkJSON(th, comment)
}

func (h *hub) listIssues(c call) (int, any) {
	labels := strings.FieldsFunc(c.query("labels"), func(r rune) bool { return r == ',' })
	var issues []object
	for _, th := range h.threads {
		if th.state() == cmp.Or(c.query("state"), "open") && (forge.Issue{Labels: th.labels}).HasLabels(labels) {
			issues = append(issues, h.issueJSON(th))
		}
	}
	if c.query("direction") != "asc" {
		slices.Reverse(issues)
	}
	return http.StatusOK, c.page(issues)
}

func (h *hub) editIssue(c call, th *thread) (int, any) {
	if problem := th.edit(c); problem != "" {
		return invalid(problem)
	}
	return http.StatusOK, h.issueJSON(th)
}

func (h *hub) listBlockers(c call, th *thread) (int, any) {
	var issues []object
	for _, number := range th.blockers {
		issues = append(issues, h.issueJSON(h.threads[number-1]))
	}
	return http.StatusOK, c.page(issues)
}

func (h *hub) listCheckRuns(c call) (int, any) {
	var runs []object
	for _, run := range h.latest(c.PathValue("ref")) {
		fields := object{"id": run.id, "name": run.name, "app": object{"slug": run.app}, "status": "in_progress"}
		if run.state != "pending" {
			fields["status"], fields["conclusion"] = "completed", run.state
		}
		if run.app != "" {
			runs = append(runs, fields)
		}
	}
	return http.StatusOK, object{"total_count": len(runs), "check_runs": c.page(runs)}
}

func (h *hub) combinedStatus(c call) (int, any) {
	var statuses []object
	for _, status := range h.latest(c.PathValue("ref")) {
		if status.app == "" {
			statuses = append(statuses, object{"id": status.id, "context": status.name, "state": status.state, "description": status.log})
		}
	}
	return http.StatusOK, object{"state": "pending", "total_count": len(statuses), "statuses": c.page(statuses)}
}

func (h *hub) listAnnotations(c call) (int, any) {
	for _, run := range h.checks {
		if fmt.Sprint(run.id) == c.PathValue("check_run_id") {
			return http.StatusOK, []object{{"path": "README.md", "start_line": 1, "message": run.log}}
		}
	}
	return notFound()
}
