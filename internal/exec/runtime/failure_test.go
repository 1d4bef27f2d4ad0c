package runtime

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestCodexsFailedTurnsAreReadFromItsTranscript(t *testing.T) {
	at := time.Date(2030, 1, 7, 0, 30, 0, 0, time.Local)
	entry := func(payload string) string {
		return fmt.Sprintf(`{"timestamp":%q,"type":"event_msg","payload":{%s}}`+"\n", at.Format(time.RFC3339), payload)
	}
	failed := func(info, message string) string {
		return entry(fmt.Sprintf(`"type":"task_complete","error":{"message":%q,"codex_error_info":%s}`, message, info))
	}
	started, status := entry(`"type":"task_started"`), `{"http_connection_failed":{"http_status_code":%d}}`
	windows := entry(fmt.Sprintf(`"type":"token_count","rate_limits":{"primary":{"used_percent":100,"resets_at":%d},"secondary":{"used_percent":40,"resets_at":%d}}`,
		at.Unix()+90, at.Unix()+9000))
	for transcript, want := range map[string]string{
		started: "",
		started + entry(`"type":"task_complete"`):                               "",
		failed(`"other"`, "Gone") + started:                                     "",
		windows + failed(`"usage_limit_exceeded"`, "try again at 12:31 AM."):    "rate_limit 1m30s",
		failed(`"usage_limit_exceeded"`, "Try again at 1:10 AM."):               "rate_limit 40m0s",
		failed(`"usage_limit_exceeded"`, "try again at Jan 8th, 2030 1:30 PM."): "rate_limit 37h0m0s",
		failed(fmt.Sprintf(status, 429), "Too many"):                            "rate_limit",
		failed(fmt.Sprintf(status, 401), "Expired"):                             "authentication_failed",
		failed(fmt.Sprintf(status, 503), "Down"):                                "server_error",
		failed(`"context_window_exceeded"`, "Too long"):                         "invalid_request",
	} {
		path := filepath.Join(t.TempDir(), "rollout.jsonl")
		if err := os.WriteFile(path, []byte(transcript), 0o600); err != nil {
			t.Fatal(err)
		}
		var got []string
		if ev, when := UnreportedFailure("codex", path); when.Equal(at) {
			got = append(got, ev.Failure)
			if !ev.ResetAt.IsZero() {
				got = append(got, ev.ResetAt.Sub(at).String())
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", transcript, got, want)
		}
	}
}
