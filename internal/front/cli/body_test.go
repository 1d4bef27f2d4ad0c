package cli

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/testkit"
)

func TestABodyFileIsReadAsItWasSaved(t *testing.T) {
	read := func(saved string) (body string, err error) {
		path := filepath.Join(t.TempDir(), "body.md")
		testkit.Must(t, os.WriteFile(path, []byte(saved), 0o600))
		command := &cli.Command{Flags: bodyFlags(), Action: func(_ context.Context, c *cli.Command) (err error) {
			body, err = (&program{}).body(c)
			return err
		}}
		err = command.Run(t.Context(), []string{"send", "--body-file", path})
		return body, err
	}
	for encoding, saved := range map[string]string{
		"UTF-8":             "café",
		"UTF-8 with a mark": "\xef\xbb\xbfcafé",
		"UTF-16":            "\xff\xfec\x00a\x00f\x00\xe9\x00",
		"Windows-1252":      "caf\xe9",
	} {
		if body, err := read(saved); body != "café" || err != nil {
			t.Errorf("%s gave %q, %v", encoding, body, err)
		}
	}
	if _, err := read("c\x00a\x00f\x00e\x00"); err == nil || !strings.Contains(err.Error(), "body.md") {
		t.Errorf("UTF-16 without a mark gave %v, which does not name the file", err)
	}
}
