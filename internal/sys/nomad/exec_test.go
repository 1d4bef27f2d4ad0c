package nomad_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/nomad"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestExecEndsWithItsContextWhenTheHandshakeHangs(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/exec") {
			giveUp()
			<-t.Context().Done()
			return
		}
		for _, name := range []string{"X-Nomad-Index", "X-Nomad-LastContact"} {
			w.Header().Set(name, "1")
		}
		_, _ = io.WriteString(w, `{"ID": "a", "NodeID": "n", "NodeName": "east"}`)
	}))
	t.Cleanup(server.Close)
	t.Setenv("NOMAD_ADDR", server.URL)
	client, err := nomad.Connect()
	testkit.Must(t, err)
	defer client.Close()

	_, err = client.Exec(ctx, "a", []string{"true"}, strings.NewReader(""), io.Discard, io.Discard)
	if !errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), "east") {
		t.Errorf("got %v", err)
	}
}
