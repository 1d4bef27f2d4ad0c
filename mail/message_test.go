package mail_test

import (
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/mail"
)

func TestValidateNamesWhatIsWrong(t *testing.T) {
	with := func(kind mail.Type, payload string) mail.Draft {
		return mail.Draft{From: "a", To: "b", Type: kind, Payload: []byte(payload)}
	}
	for want, draft := range map[string]mail.Draft{
		"has no recipient":                         {From: "a"},
		`the sender "a\nb" is not a name`:          {From: "a\nb", To: "b"},
		`unknown type "done"`:                      {From: "a", To: "b", Type: "done"},
		`unknown priority "top"`:                   {From: "a", To: "b", Priority: "top"},
		"body is larger than the limit":            {From: "a", To: "b", Body: strings.Repeat("x", mail.MaxBody+1)},
		"not valid JSON":                           with(mail.Status, `{'a': 1}`),
		"nested more than 64 deep":                 with(mail.Status, strings.Repeat("[", 100_000)),
		"not a JSON object":                        with(mail.Merged, `[]`),
		"merge_ready mail needs branch":            with(mail.MergeReady, `{"branch": ""}`),
		"dispatch mail needs taskId":               with(mail.Dispatch, `{}`),
		`exitCode must be a whole number, not "0"`: with(mail.WorkerDone, `{"taskId": "t", "exitCode": "0"}`),
		"filesModified must be a list of strings":  with(mail.WorkerDone, `{"taskId": "t", "filesModified": "a.go"}`),
		"beadId must be a string":                  with(mail.Assign, `{"beadId": true}`),
		"taskId and beadId differ":                 with(mail.Assign, `{"beadId": "a", "taskId": "b"}`),
		`unknown payload severity "fatal"`:         with(mail.Escalation, `{"severity": "fatal"}`),
	} {
		if err := draft.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, kind := range mail.Types() {
		testkit.Must(t, with(kind, "").Validate())
	}
	testkit.Must(t, with(mail.Status, `"\"`+strings.Repeat("[", 100)+`"`).Validate())
}

func TestPayloadsKeepWhatTheyAreGiven(t *testing.T) {
	for given, want := range map[string]string{
		"":                 `{"branch":"b"}`,
		`{"taskId": 12}`:   `{"beadId":"12","branch":"b","taskId":"12"}`,
		`{"beadId": null}`: `{"beadId":null,"branch":"b","taskId":null}`,
		"{\n\"beadId\": \"t\", \"branch\": \"a\", \"exitCode\": 0, \"filesModified\": [], \"skipReview\": false,\n\"x\": {\"n\": 12345678901234567890, \"s\": \"<é>\"}}\n": `{"beadId":"t","branch":"b","exitCode":0,"filesModified":[],"skipReview":false,"taskId":"t","x":{"n":12345678901234567890,"s":"<é>"}}`,
	} {
		for editor, save := range testkit.Editors() {
			payload, err := mail.ParsePayload(save(given))
			testkit.Must(t, err)
			payload.Branch = "b"
			expect(t, editor, string(payload.JSON()), want)
		}
	}
}

func TestCritical(t *testing.T) {
	const alarm = "CRITICAL: git is broken"
	for i, c := range []struct {
		m    mail.Message
		want bool
	}{
		{mail.Message{Type: mail.Escalation, Subject: alarm}, true},
		{mail.Message{Type: mail.Escalation, Payload: []byte(`{"severity": "critical"}`)}, true},
		{mail.Message{Type: mail.Escalation, Subject: alarm, Payload: []byte(`{"severity": "warning"}`)}, false},
		{mail.Message{Type: mail.Escalation, Subject: "Not " + alarm, Priority: mail.Urgent}, false},
		{mail.Message{Type: mail.Escalation, Subject: alarm, ThreadID: "1"}, false},
		{mail.Message{Type: mail.Error, Subject: alarm}, false},
	} {
		expect(t, fmt.Sprint("case ", i), c.m.Critical(), c.want)
	}
}

func TestRender(t *testing.T) {
	text, _ := mail.Render([]mail.Message{
		{ID: "1", From: "a", Subject: "Two\nlines", Body: "first", Type: mail.Question, Priority: mail.High},
		{ID: "2", From: "b", Subject: "Plain", Body: "second", Type: mail.Status, Priority: mail.Normal, Payload: []byte("{}")},
	}, 0)
	expect(t, "text", text, `🚨 PRIORITY: high priority message from a — "Two lines"

📬 You have 2 new messages:

--- From: a [HIGH] (question) ---
Subject: Two lines
first
[Reply with: overstory mail reply 1 --body "..."]

--- From: b (status) ---
Subject: Plain
second
[Reply with: overstory mail reply 2 --body "..."]
`)
}

func TestRenderStaysInItsRoomAndLosesNothing(t *testing.T) {
	var all []mail.Message
	for i, size := range []int{10, 5000, 300, 0, 300, 900, 20} {
		all = append(all, mail.Message{
			ID: fmt.Sprint("msg-", i), From: "a", Type: mail.Error, Priority: mail.Normal, Body: strings.Repeat("é", size) + "end",
		})
	}
	for limit := 400; limit < 4000; limit += 37 {
		for left := all; len(left) > 0; {
			text, taken := mail.Render(left, limit)
			if taken == 0 || len(text) > limit || !utf8.ValidString(text) || strings.Count(text, "--- From:") != taken {
				t.Fatalf("limit %d: took %d in %d bytes:\n%s", limit, taken, len(text), text)
			}
			for _, m := range left[:taken] {
				if !strings.Contains(text, "\n"+m.Body+"\n") && !strings.Contains(text, "overstory mail read "+m.ID) {
					t.Fatalf("limit %d: %s is cut without a way to the rest", limit, m.ID)
				}
			}
			left = left[taken:]
		}
	}
}

func FuzzPayload(f *testing.F) {
	f.Add([]byte(`{"beadId": "t", "exitCode": 0, "options": ["a"], "x": {"y": null}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		if payload, err := mail.ParsePayload(data); err == nil {
			again, err := mail.ParsePayload(payload.JSON())
			testkit.Must(t, err)
			expect(t, "parsed again", string(again.JSON()), string(payload.JSON()))
		}
	})
}
