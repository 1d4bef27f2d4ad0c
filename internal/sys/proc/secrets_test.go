package proc_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

func TestSecretsAreRedactedHoweverTheWritesDivideThem(t *testing.T) {
	secrets := proc.Env{
		"ANTHROPIC_API_KEY=sk-made-up-0123456789", "PGPASSWORD=hunter2hunter2", "gh_token_2=second-made-up",
		"DEPLOY_KEY=first line of it\nsecond line of it\n", "DATABASE_URL=postgres://me:p%40ssw0rd!x@db/app",
		"POSTGRES_PASSWORD=postgres", "SHORT_TOKEN=true", "TOKEN_FILE=/run/token-file", "GIT_CONFIG_KEY_0=user.name", "PWD=/home/someone", "MAX_TOKENS=10000000",
	}.Secrets()
	const ordinary = "postgres true /run/token-file user.name /home/someone 10000000 sk-made"
	for text, want := range map[string]string{
		"a sk-made-up-0123456789, hunter2hunter2second-made-up": "a [redacted], [redacted][redacted]",
		"first line of it\r\nsecond line of it":                 "[redacted]\r\n[redacted]",
		"me:p@ssw0rd!x@db":                                      "me:[redacted]@db",
		ordinary:                                                ordinary,
	} {
		for size := 1; size <= len(text); size++ {
			var got strings.Builder
			w := secrets.Redactor(&got)
			for rest := text; rest != ""; rest = rest[min(size, len(rest)):] {
				_, _ = w.Write([]byte(rest[:min(size, len(rest))]))
			}
			if err := w.Flush(); err != nil || got.String() != want {
				t.Fatalf("in writes of %d: got %q and %v, want %q", size, got.String(), err, want)
			}
		}
	}
	if got := secrets.Redact("curl -H sk-made-up-0123…: denied"); got != "curl -H [redacted]…: denied" {
		t.Errorf("a secret that was cut short gave %q", got)
	}
}

func TestRedactedJSONIsStillJSON(t *testing.T) {
	t.Setenv("ONE_TOKEN", `made"up<&>\`)
	t.Setenv("OTHER_TOKEN", "1234567890")
	got := proc.RedactJSON([]byte(`{"a":["is made\"up\u003c&>\\","\u003c\\"],"b":1234567890,"c":"1234567890"}`))
	if want := `{"a":["is [redacted]","\u003c\\"],"b":1234567890,"c":"[redacted]"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
