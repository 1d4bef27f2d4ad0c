package forgekit

import (
	"net/http"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/testkit"
)

// FailJob acts as a runner of Gitea Actions. It waits for a job that runs on "test", and
// reports that it has failed with a log.
func (p *GiteaProject) FailJob(log string) {
	p.t.Helper()
	var invitation struct{ Token string }
	p.Call(SiteAdmin, "POST "+repoPath+"/actions/runners/registration-token", nil, &invitation)
	var registered struct{ Runner struct{ UUID, Token string } }
	call := func(procedure string, body object, out any) {
		p.t.Helper()
		testkit.Must(p.t, p.send(http.MethodPost, "/api/actions/runner.v1.RunnerService/"+procedure, func(req *http.Request) {
			req.Header.Set("X-Runner-Uuid", registered.Runner.UUID)
			req.Header.Set("X-Runner-Token", registered.Runner.Token)
		}, body, out))
	}
	call("Register", object{"name": "runner", "token": invitation.Token, "labels": []string{"test"}}, &registered)
	var fetched struct{ Task struct{ ID string } }
	testkit.Eventually(p.t, "Gitea has a job", func() bool {
		call("FetchTask", object{}, &fetched)
		return fetched.Task.ID != ""
	})
	now := time.Now().UTC()
	var rows []object
	for line := range strings.SplitSeq(log, "\n") {
		rows = append(rows, object{"time": now, "content": line})
	}
	call("UpdateLog", object{"taskId": fetched.Task.ID, "rows": rows, "noMore": true}, nil)
	call("UpdateTask", object{"state": object{"id": fetched.Task.ID, "result": "RESULT_FAILURE", "stoppedAt": now}}, nil)
}
