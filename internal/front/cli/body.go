package cli

import (
	"fmt"
	"io"
	"os"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/mail"
)

func bodyFlags() []cli.Flag {
	return []cli.Flag{text("body", "the `TEXT`, up to 1 MiB; - reads it from stdin"), text("body-file", "read the text from `FILE`")}
}

// body returns the text that --body, --body-file or stdin gives.
func (a *program) body(c *cli.Command) (string, error) {
	if a.relayed != nil {
		return string(a.relayed.body), nil // the file and stdin are the node's
	}
	if a.brokered { // the sandbox has read it, from its own files
		body, err := io.ReadAll(a.Stdin)
		return string(body), err
	}
	source := a.Stdin
	switch file := c.String("body-file"); {
	case file != "" && c.IsSet("body"):
		return "", usage(c, "give --body or --body-file, not both")
	case file != "" && file != "-":
		var err error
		if source, err = os.Open(file); err != nil {
			return "", err
		}
		defer func() { _ = source.Close() }() // it was only read
	case c.IsSet("body") && c.String("body") != "-":
		return c.String("body"), nil
	case file == "" && !c.IsSet("body") && !isRedirected(a.Stdin):
		return "", usage(c, "missing --body")
	}
	data, err := io.ReadAll(io.LimitReader(source, mail.MaxBody+1))
	switch {
	case len(data) > mail.MaxBody:
		return "", fault.New(fault.Limit, "the text is over the limit of 1 MiB").Hint("put it in a file and send the file's path")
	case err == nil && len(data) == 0 && !c.IsSet("body") && !c.IsSet("body-file"):
		return "", usage(c, "missing --body")
	}
	if err != nil || source == a.Stdin {
		return string(data), err
	}
	decoded, err := safefile.Decode(data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", source.Name(), err)
	}
	return decoded, nil
}

// isRedirected reports whether f is a pipe or a file, which will end.
func isRedirected(f *os.File) bool {
	info, err := f.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}
