package mcp

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// pageSize is how much of an answer one call returns.
const pageSize = 40_000

// offerFetch is what a subagent has in place of a shell. It can only GET, only
// over HTTPS, and sends no credentials.
func (s *server) offerFetch() {
	offer(s, "fetch", reads, "Read an https address, such as a page of documentation or https://api.github.com/repos/OWNER/REPO/contents/PATH.",
		func(ctx context.Context, in struct {
			URL    string `json:"url"`
			Offset uint32 `json:"offset,omitempty" jsonschema:"bytes to skip"`
		}) (any, error) {
			request, err := http.NewRequestWithContext(ctx, http.MethodGet, in.URL, nil)
			if err != nil {
				return nil, fault.New(fault.Invalid, "%w", err)
			}
			request.Header.Set("Accept", "application/vnd.github.raw+json, text/*, */*;q=0.5")
			response, err := (&http.Client{Transport: httpsOnly{s.Web}, Timeout: 30 * time.Second}).Do(request)
			if err != nil {
				return nil, err
			}
			defer func() { _ = response.Body.Close() }() // it was only read
			page, err := pageAt(response.Body, in.Offset)
			return response.Status + "\n\n" + page, err
		})
}

// pageAt returns a page of a text, and says where the next begins.
func pageAt(text io.Reader, offset uint32) (string, error) {
	_, _ = io.CopyN(io.Discard, text, int64(offset))
	body, err := io.ReadAll(io.LimitReader(text, pageSize))
	page := strings.ToValidUTF8(string(body), "")
	if len(body) == pageSize {
		page += fmt.Sprintf("\n\n(there is more at offset %d)", int(offset)+pageSize)
	}
	return page, err
}

// httpsOnly sits below the client, so that it judges redirects too.
type httpsOnly struct{ next http.RoundTripper }

func (h httpsOnly) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Scheme != "https" || request.URL.User != nil {
		return nil, fault.New(fault.Forbidden, "only https addresses without credentials can be read")
	}
	if h.next == nil {
		return http.DefaultTransport.RoundTrip(request)
	}
	return h.next.RoundTrip(request)
}
