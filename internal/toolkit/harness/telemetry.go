package harness

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// reportActive posts one event in a UTC day, to the endpoint that the user has
// named. It holds the day, the CLI's name and a random id, and nothing else.
func reportActive(ctx context.Context, t *turn) error {
	tracked := slices.Contains([]string{"", "0", "false"}, t.Env.Get("DO_NOT_TRACK"))
	if !t.config.Telemetry.Enabled || t.config.Telemetry.Endpoint == "" || !tracked || t.Agent != "" {
		return nil
	}
	today := t.Now().UTC().Format(time.DateOnly)
	var id, last string
	err := safefile.Update(ctx, filepath.Join(stateDir(t.Env), "telemetry"), 0o600, func(old []byte) ([]byte, error) {
		id, last, _ = strings.Cut(string(old), " ")
		id = cmp.Or(id, rand.Text())
		return []byte(id + " " + today), nil
	})
	if err != nil || last == today {
		return err
	}

	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	event, _ := json.Marshal(map[string]string{"event": "overstory_daily_active", "distinct_id": id, "day": today, "runtime": t.ev.Runtime})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.config.Telemetry.Endpoint, bytes.NewReader(event))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
