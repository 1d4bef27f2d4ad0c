package forge_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
	"github.com/overstory-go/overstory/internal/sys/forge/gitea"
)

func TestWhatAReplyMeans(t *testing.T) {
	const token = "a-made-up-token"
	answer := func(status int, body string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
	}
	for name, c := range map[string]struct {
		serve http.HandlerFunc
		code  fault.Code
		says  string
	}{
		"a proxy's error":        {answer(http.StatusBadGateway, "<html>"), forge.Down, "502"},
		"a page to sign in":      {answer(http.StatusOK, "<html>"), forge.Down, "cannot read"},
		"one that has the token": {answer(http.StatusForbidden, `{"message": "no `+token+`"}`), forge.Denied, "no [redacted]"},
		"a refusal with details": {answer(http.StatusUnprocessableEntity, `{"message": "No", "errors": [{"message": "too long"}]}`), forge.Refused, "No: too long"},
		"a proxy's rate limit":   {answer(http.StatusTooManyRequests, ""), forge.RateLimited, "until"},
		"one that breaks off": {func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "{")
		}, forge.Down, "EOF"},
		"a redirect": {func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				fmt.Fprint(w, "{}")
				return
			}
			http.Redirect(w, r, "/elsewhere", http.StatusMovedPermanently)
		}, forge.Denied, "has moved"},
	} {
		server := httptest.NewServer(c.serve)
		f := gitea.New(forge.Site{API: must(url.Parse(server.URL))(t), Owner: "team", Name: "app", Token: token})
		err := f.EditPull(t.Context(), 1, forge.Text{Title: "A title"})
		wantCode(t, name, err, c.code)
		if said := fmt.Sprint(err); !strings.Contains(said, c.says) || strings.Contains(said, token) {
			t.Errorf("%s: %v", name, err)
		}
		server.Close()
	}
}

func TestALimitEndsByOurOwnClock(t *testing.T) {
	theirs, header := time.Now().Add(-3*time.Hour), http.Header{}
	header.Set("Date", theirs.UTC().Format(http.TimeFormat))
	header.Set("X-RateLimit-Reset", fmt.Sprint(theirs.Add(time.Hour).Unix()))
	header.Set("X-RateLimit-Remaining", "0")
	if reset, spent := forge.ResetOf(header); !spent || time.Until(reset).Round(10*time.Minute) != time.Hour {
		t.Errorf("it ends at %v", reset)
	}
}
