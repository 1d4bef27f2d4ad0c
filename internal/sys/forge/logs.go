package forge

import (
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"
)

// LogLimit is how much Log returns of a log, in bytes.
const LogLimit = 64 << 10

// EndOfLog returns the part of a job's log that tells why it failed, without colours and
// the time of each line. That ends with the last error that the runner has marked: what
// follows is its cleaning up.
func EndOfLog(log string) string {
	if at := strings.LastIndex(log, "##[error]"); at >= 0 {
		line, _, _ := strings.Cut(log[at:], "\n")
		log = log[:at+len(line)]
	}
	if len(log) > LogLimit {
		log = log[len(log)-LogLimit:]
		if _, whole, cut := strings.Cut(strings.TrimRight(log, "\n"), "\n"); cut {
			log = whole
		}
	}
	var out strings.Builder
	for line := range strings.Lines(strings.TrimPrefix(log, "\ufeff")) {
		stamp, rest, _ := strings.Cut(line, " ")
		if _, err := time.Parse(time.RFC3339, stamp); err == nil {
			line = rest
		}
		out.WriteString(strings.TrimRight(ansi.Strip(line), "\r\n") + "\n")
	}
	return strings.ToValidUTF8(strings.TrimSpace(out.String()), "")
}
