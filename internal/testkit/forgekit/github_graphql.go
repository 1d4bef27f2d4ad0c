package forgekit

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/vektah/gqlparser/v2"
	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/validator"
)

// resolver gives the value of a field that takes arguments, or is slow to work out.
type resolver = func(args object) any

// refusal is the value of a field that gives an error.
type refusal struct{ kind, message string }

// execution is one query's way through the stand-in's objects.
type execution struct {
	*githubServer
	variables   object
	errors      []object
	connections int // how many lists GitHub would have had to fetch
}

func (s *githubServer) serveGraphQL(w http.ResponseWriter, r *http.Request) {
	if !s.within(w, "graphql") {
		writeJSON(w, http.StatusOK, object{"errors": []object{{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}}})
		return
	}
	var sent struct {
		Query     string
		Variables object
	}
	if json.NewDecoder(r.Body).Decode(&sent) != nil {
		return // the client was killed
	}
	query, problems := gqlparser.LoadQueryWithRules(s.api.graphql, sent.Query, nil)
	if len(problems) > 0 {
		s.hub.t.Errorf("GitHub's schema does not allow %s: %v", sent.Query, problems)
		return
	}
	operation := query.Operations[0]
	variables, err := validator.VariableValues(s.api.graphql, operation, sent.Variables)
	if err != nil {
		s.hub.t.Errorf("GitHub's schema does not allow the variables %v: %v", sent.Variables, err)
		return
	}
	e := &execution{githubServer: s, variables: variables}
	data := object{}
	e.selectFields(operation.SelectionSet, s.hub.root(callerOf(r)), data, nil)
	s.usage.Spent["graphql"] += max((e.connections+50)/100, 1)
	writeJSON(w, http.StatusOK, object{"data": data, "errors": e.errors})
}

// selectFields copies what a query selects of an object, which must be what the schema says.
func (e *execution) selectFields(selections ast.SelectionSet, from, to object, path []string) {
	for _, selection := range selections {
		field, isField := selection.(*ast.Field)
		if !isField {
			e.selectFields(selection.(*ast.FragmentSpread).Definition.SelectionSet, from, to, path)
			continue
		}
		at := append(slices.Clip(path), field.Alias)
		value, kept := from[field.Name]
		if resolve, ok := value.(resolver); ok {
			value = resolve(field.ArgumentMap(e.variables))
		}
		kind := e.api.graphql.Types[field.Definition.Type.Name()]
		if strings.HasSuffix(kind.Name, "Connection") {
			e.connections++
		}
		switch found := value.(type) {
		case refusal:
			e.errors, value = append(e.errors, object{"type": found.kind, "message": found.message, "path": at}), nil
		case object:
			selected := object{}
			e.selectFields(field.SelectionSet, found, selected, at)
			value = selected
		case string:
			kept = kind.Kind == ast.Scalar || kind.EnumValues.ForName(found) != nil
		}
		if !kept || value == nil && field.Definition.Type.NonNull {
			e.hub.t.Errorf("GitHub's schema does not allow %v for %v, or the stand-in lacks it", value, at)
		}
		to[field.Alias] = value
	}
}

// root has the queries and the mutations.
func (h *hub) root(who string) object {
	tips := h.branches()
	change := func(do func(pull *thread, input object) any) resolver {
		return func(args object) any {
			input := args["input"].(object)
			var number int
			if _, err := fmt.Sscanf(fmt.Sprint(input["pullRequestId"]), "PR_%d", &number); err != nil {
				return refusal{"NOT_FOUND", "Could not resolve to a node"}
			}
			if refused := do(h.threads[number-1], input); refused != nil {
				return refused
			}
			return object{"clientMutationId": nil}
		}
	}
	draft := func(is bool) resolver {
		return change(func(pull *thread, _ object) any {
			pull.draft = is
			return nil
		})
	}
	return object{
		"viewer": object{"login": who},
		"repository": func(args object) any {
			if name := fmt.Sprint(args["owner"], "/", args["name"]); name != home {
				return refusal{"NOT_FOUND", "Could not resolve to a Repository with the name '" + name + "'."}
			}
			return h.repositoryNode(who, tips)
		},
		"convertPullRequestToDraft":     draft(true),
		"markPullRequestReadyForReview": draft(false),
		"enqueuePullRequest": change(func(pull *thread, input object) any {
			if !h.rulesOf(pull.base).MergeQueue || input["expectedHeadOid"] != pull.head || h.mergeState(pull) != "CLEAN" {
				return refusal{"UNPROCESSABLE", "The pull request cannot be put in a merge queue"}
			}
			pull.queued = true
			return nil
		}),
	}
}

// nodeIf returns a node, or null.
func nodeIf(exists bool, node object) any {
	if !exists {
		return nil
	}
	return node
}

func (h *hub) repositoryNode(who string, tips map[string]string) object {
	return object{
		"nameWithOwner": home, "url": h.url + "/" + home, "viewerPermission": strings.ToUpper(roleOf(who)),
		"isPrivate": true, "isArchived": false, "defaultBranchRef": object{"name": "main"},
		"mergeQueue": func(args object) any {
			return nodeIf(h.rulesOf(fmt.Sprint(args["branch"])).MergeQueue, object{"id": "MQ"})
		},
		"ref": func(args object) any {
			branch := strings.TrimPrefix(fmt.Sprint(args["qualifiedName"]), "refs/heads/")
			rules := h.rulesOf(branch)
			return nodeIf(tips[branch] != "", object{"refUpdateRule": nodeIf(rules.Protected && !h.ruleset, object{
				"requiredApprovingReviewCount": rules.Approvals, "requiredStatusCheckContexts": rules.Checks,
			})})
		},
		"pullRequest": func(args object) any {
			number := int(args["number"].(int64))
			if number < 1 || number > len(h.threads) || h.threads[number-1].branch == "" || h.threads[number-1].hidden {
				return refusal{"NOT_FOUND", fmt.Sprintf("Could not resolve to a PullRequest with the number of %d.", number)}
			}
			return h.pullNode(h.threads[number-1], tips)
		},
	}
}

func (h *hub) pullNode(pull *thread, tips map[string]string) object {
	state := strings.ToUpper(pull.state())
	if pull.mergeCommit != "" {
		state = "MERGED"
	}
	checks, rollup := h.latest(pull.head), "SUCCESS"
	for _, c := range checks {
		switch {
		case c.state == "pending" && rollup == "SUCCESS":
			rollup = "PENDING"
		case c.state != "pending" && c.state != "success" && c.state != "skipped":
			rollup = "FAILURE"
		}
	}
	return object{
		"id": fmt.Sprint("PR_", pull.number), "number": pull.number, "url": h.link(pull), "title": pull.title, "body": pull.body,
		"isDraft": pull.draft, "state": state,
		"updatedAt":   "2000-01-01T00:00:00Z", // as if all happened within a second
		"headRefName": pull.branch, "headRefOid": pull.head, "baseRefName": pull.base,
		"baseRef":           nodeIf(tips[pull.base] != "", object{"target": object{"oid": tips[pull.base]}}),
		"mergeCommit":       nodeIf(pull.mergeCommit != "", object{"oid": pull.mergeCommit}),
		"statusCheckRollup": nodeIf(len(checks) > 0, object{"state": rollup}),
		"reviewDecision":    h.decision(pull),
		"isInMergeQueue":    pull.queued, "isMergeQueueEnabled": h.rulesOf(pull.base).MergeQueue,
		"mergeStateStatus": func(object) any { return h.mergeState(pull) },
		"mergeable":        map[bool]string{true: "MERGEABLE", false: "CONFLICTING"}[pull.closed || h.mergedTree(pull, tips[pull.base]) != ""],
		"comments":         object{"totalCount": len(pull.comments)},
		"reviews": func(args object) any {
			states, _ := args["states"].([]any)
			return object{"totalCount": len(slices.DeleteFunc(slices.Clone(pull.reviews), func(r remark) bool {
				return states != nil && !slices.Contains(states, any(r.state))
			}))}
		},
	}
}
