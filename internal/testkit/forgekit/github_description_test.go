package forgekit

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/vektah/gqlparser/v2"
)

func TestTheDescriptionRefusesWhatGitHubDoesNotHave(t *testing.T) {
	if testing.Short() {
		t.Skip("it installs the description of GitHub's API")
	}
	const path = "/repos/{owner}/{repo}/pulls"
	api := describe(t)
	request := func(method, query, body string) error {
		r := httptest.NewRequest(method, "/repos/team/app/pulls?"+query, nil)
		r.SetPathValue("owner", Owner)
		r.SetPathValue("repo", Name)
		return api.checkRequest(path, r, []byte(body))
	}
	reply := func(status int, body object) error {
		_, err := api.render(http.MethodPost, path, status, body)
		return err
	}
	query := func(text string) error {
		if _, problems := gqlparser.LoadQueryWithRules(api.graphql, text, nil); len(problems) > 0 {
			return problems
		}
		return nil
	}
	for name, errs := range map[string][2]error{
		"a parameter":     {request(http.MethodGet, "state=all", ""), request(http.MethodGet, "status=all", "")},
		"its value":       {request(http.MethodGet, "state=open", ""), request(http.MethodGet, "state=merged", "")},
		"a needed field":  {request(http.MethodPost, "", `{"head": "a", "base": "b"}`), request(http.MethodPost, "", `{"head": "a"}`)},
		"a reply's field": {reply(http.StatusCreated, object{"draft": true}), reply(http.StatusCreated, object{"is_draft": true})},
		"its type":        {reply(http.StatusCreated, object{"number": 1}), reply(http.StatusCreated, object{"number": "1"})},
		"its status":      {reply(http.StatusCreated, object{}), reply(http.StatusOK, object{})},
		"a query":         {query("{ viewer { login } }"), query("{ viewer { logon } }")},
	} {
		if errs[0] != nil || errs[1] == nil {
			t.Errorf("%s: the right one gives %v, and the wrong one %v", name, errs[0], errs[1])
		}
	}
}
