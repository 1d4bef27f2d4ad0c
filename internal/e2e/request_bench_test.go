package e2e

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/testkit/model"
)

// BenchmarkFirstRequest gives the size of what a builder first sends to its model.
func BenchmarkFirstRequest(b *testing.B) {
	for _, cli := range []string{"claude", "codex", "pi"} {
		b.Run(cli, func(b *testing.B) {
			w, server := newSubscribedWorld(b, model.Steps(model.Hang()), "true", cli)
			w.Run("sling", w.Task("Greet"), "--name", "ann", "--files", "hello.txt")
			server.Await("ann")
			first := server.Requests()[0]
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(first.Bytes), "bytes")
			b.Log("tools:", strings.Join(first.Tools, " "))
		})
	}
}
