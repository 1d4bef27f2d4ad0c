package mcp_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/front/mcp"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestFetchOnlyReadsAndOnlyOverHTTPS(t *testing.T) {
	var reachedPlain atomic.Bool
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reachedPlain.Store(true) }))
	defer plain.Close()
	site := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/away" {
			http.Redirect(w, r, plain.URL, http.StatusFound)
		}
		fmt.Fprint(w, r.Method, strings.Repeat(".", 40_000), "the end")
	}))
	defer site.Close()

	in, requests := io.Pipe()
	replies, out := io.Pipe()
	served := make(chan error)
	go func() {
		served <- mcp.Serve(t.Context(), mcp.Options{Project: app.Options{Dir: t.TempDir()}, Web: site.Client().Transport}, in, out)
	}()
	session, err := sdk.NewClient(&sdk.Implementation{Name: "test"}, nil).Connect(t.Context(), &sdk.IOTransport{Reader: replies, Writer: requests}, nil)
	testkit.Must(t, err)

	for _, c := range []struct {
		url    string
		offset int
		want   string
	}{
		{site.URL, 0, "200 OK\n\nGET..."},
		{site.URL, 0, "more at offset 40000"},
		{site.URL, 40_000, "\n...the end"},
		{plain.URL, 0, `"code":"forbidden"`},
		{site.URL + "/away", 0, `"code":"forbidden"`},
		{strings.Replace(site.URL, "//", "//me:secret@", 1), 0, `"code":"forbidden"`},
	} {
		result, err := session.CallTool(t.Context(), &sdk.CallToolParams{Name: "fetch", Arguments: map[string]any{"url": c.url, "offset": c.offset}})
		testkit.Must(t, err)
		if text := result.Content[0].(*sdk.TextContent).Text; !strings.Contains(text, c.want) || reachedPlain.Load() {
			t.Errorf("%s: %.200s", c.url, text)
		}
	}
	_ = requests.Close()
	testkit.Must(t, <-served)
}
