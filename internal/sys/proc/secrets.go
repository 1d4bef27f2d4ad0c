package proc

import (
	"bytes"
	"encoding/json"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/base/text"
)

// Secrets are values to keep out of whatever is stored, the longest first.
type Secrets []string

const (
	redacted = "[redacted]"
	// shortestSecret keeps values such as "true" from blanking ordinary text.
	shortestSecret = 8
	// longestWord does the same for a stand-in such as "postgres".
	longestWord = 12
)

// Redact returns text without the secrets of our own environment. Whatever stores
// the words of an agent or of a program passes them through here.
func Redact(text string) string {
	if len(text) < shortestSecret {
		return text
	}
	return Env(os.Environ()).Secrets().Redact(text)
}

// RedactJSON is Redact for each string in valid JSON, however it is escaped.
func RedactJSON(data []byte) []byte {
	if len(data) == 0 {
		return data
	}
	secrets := Env(os.Environ()).Secrets()
	return jsonString().ReplaceAllFunc(data, func(literal []byte) []byte {
		var text string
		if json.Unmarshal(literal, &text) == nil && secrets.Redact(text) != text {
			literal, _ = json.Marshal(secrets.Redact(text)) // a string always encodes
		}
		return literal
	})
}

var jsonString = text.Pattern(`"(?:[^"\\]|\\.)*"`)

// Secrets returns the values of the variables whose names say that they are
// secret, and the passwords in any that hold a URL.
func (e Env) Secrets() (secrets Secrets) {
	for _, entry := range e {
		name, value, _ := strings.Cut(entry, "=")
		if isSecretName(name) {
			// By the line, since a private key is seldom printed in one piece.
			for line := range strings.Lines(value) {
				secrets = append(secrets, strings.TrimSpace(line))
			}
		} else if strings.Contains(value, "@") {
			secrets = append(secrets, passwordIn(value)...)
		}
	}
	secrets = slices.DeleteFunc(secrets, func(s string) bool {
		return len(s) < shortestSecret || len(s) <= longestWord && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz") == ""
	})
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) })
	return secrets
}

// passwordIn returns the password of a URL, as it is meant and as it is written.
func passwordIn(value string) []string {
	address, err := url.Parse(value)
	if err != nil || address.User == nil {
		return nil
	}
	password, _ := address.User.Password()
	_, escaped, _ := strings.Cut(address.User.String(), ":")
	return []string{password, escaped}
}

// isSecretName goes by how a name ends, so that KEYBOARD and TOKEN_FILE are none.
func isSecretName(name string) bool {
	name = strings.ToUpper(name)
	if strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	name = strings.TrimRight(name, "_0123456789")
	return slices.ContainsFunc([]string{
		"KEY", "KEYS", "KEY_ID", "KEY_BASE", "TOKEN", "SECRET", "SECRETS", "PASSWORD", "PASSWD", "PASSPHRASE",
		"_PASS", "_PWD", "_PAT", "_AUTH", "CREDENTIALS", "COOKIE", "BEARER_TOKEN_BEDROCK",
	}, func(end string) bool { return strings.HasSuffix(name, end) })
}

// Redact returns text without the secrets. That includes the start of one where
// the text was cut short with an ellipsis.
func (s Secrets) Redact(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, redacted)
	}
	if len(s) == 0 {
		return text
	}
	parts := strings.Split(text, "…")
	for i, part := range parts[:len(parts)-1] {
		if n := s.partialSecretLength([]byte(part)); n >= shortestSecret {
			parts[i] = part[:len(part)-n] + redacted
		}
	}
	return strings.Join(parts, "…")
}

// partialSecretLength returns how many bytes at the end of text could be the start of a secret.
func (s Secrets) partialSecretLength(text []byte) (longest int) {
	for _, secret := range s {
		start := []byte(secret)
		for n := min(len(start)-1, len(text)); n > longest; n-- {
			if bytes.HasSuffix(text, start[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// Redactor is a writer that leaves secrets out, however the writes divide them.
type Redactor struct {
	secrets Secrets
	out     io.Writer
	held    []byte
}

// Redactor returns a Redactor that writes to out. Flush it at the end.
func (s Secrets) Redactor(out io.Writer) *Redactor { return &Redactor{secrets: s, out: out} }

func (r *Redactor) Write(p []byte) (int, error) {
	text := []byte(r.secrets.Redact(string(r.held) + string(p)))
	safe := len(text) - r.secrets.partialSecretLength(text)
	r.held = text[safe:]
	_, err := r.out.Write(text[:safe])
	return len(p), err
}

// Flush writes what was held back in case it was the start of a secret.
func (r *Redactor) Flush() error {
	_, err := r.out.Write(r.held)
	r.held = nil
	return err
}
