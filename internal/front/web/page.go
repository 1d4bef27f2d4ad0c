package web

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed page/index.html page/*.css page/*.js
var files embed.FS

// page returns the handler for the page. Its style and scripts travel inside it,
// so that the policy can allow exactly those, by their hashes.
func page() http.HandlerFunc {
	style, script := joined("page/*.css"), "'use strict';\n"+joined("page/*.js")
	html := strings.NewReplacer(
		"<style></style>", "<style>"+style+"</style>",
		"<script></script>", "<script>"+script+"</script>",
	).Replace(joined("page/index.html"))
	policy := fmt.Sprintf("default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
		hash(style), hash(script))

	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		_, _ = io.WriteString(w, html)
	}
}

// joined returns the embedded files that match, one after the other. Reading
// them cannot fail.
func joined(pattern string) string {
	var text strings.Builder
	names, _ := fs.Glob(files, pattern)
	for _, name := range names {
		data, _ := files.ReadFile(name)
		text.Write(data)
	}
	return strings.ReplaceAll(text.String(), "\r\n", "\n") // a browser hashes it so, whatever the checkout did
}

func hash(text string) string {
	sum := sha256.Sum256([]byte(text))
	return "'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}
