package web

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strings"
)

//go:embed page
var files embed.FS

// libraries are the modules in page/lib, by the names that our own import them under.
// scripts/page-libraries fetches them.
var libraries = [...][2]string{
	{"preact", "preact/preact.mjs"},
	{"preact/hooks", "preact/hooks.mjs"},
	{"@dagrejs/dagre", "dagre/dagre.esm.js"},
	{"@xterm/headless", "xterm/xterm-headless.mjs"},
}

// page serves the page. Its policy allows only the style and the scripts that it names
// itself, and what those import. Its import map adds the token to each module's address.
func (s *Server) page(w http.ResponseWriter, _ *http.Request) {
	query, imports := "?token="+s.token, map[string]string{}
	for _, library := range libraries {
		imports[library[0]] = "/page/lib/" + library[1] + query
	}
	modules, _ := fs.Glob(files, "page/*.js") // the pattern is valid
	for _, name := range modules {
		imports["/"+name] = "/" + name + query
	}
	importMap, _ := json.Marshal(map[string]any{"imports": imports}) // strings always can be
	html, _ := files.ReadFile("page/index.html")                     // it is embedded
	nonce := rand.Text()

	w.Header().Set("Content-Security-Policy", fmt.Sprintf("default-src 'none'; style-src 'nonce-%[1]s'; script-src 'nonce-%[1]s'; "+
		"connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "+
		"require-trusted-types-for 'script'; trusted-types 'none'", nonce))
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = io.WriteString(w, strings.NewReplacer("$NONCE", nonce, "$QUERY", query, "$IMPORTS", string(importMap)).Replace(string(html)))
}

// asset serves a script, a style or a licence. It names the type itself, since a system's
// own table may have a module down as something that no browser will run.
func asset(w http.ResponseWriter, r *http.Request) {
	name := "page/" + r.PathValue("name")
	data, err := files.ReadFile(name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	kind := "text/plain"
	if strings.HasSuffix(name, "js") {
		kind = "text/javascript"
	} else if strings.HasSuffix(name, ".css") {
		kind = "text/css"
	}
	w.Header().Set("Content-Type", kind+"; charset=utf-8")
	_, _ = w.Write(data)
}
