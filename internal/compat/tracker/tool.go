package tracker

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// patience keeps a tool that hangs from holding up a spawn or a landing for good.
const patience = time.Minute

// tool is a program that keeps its data in a dot-folder of its name.
type tool struct {
	name, program string
	root          string
	env           proc.Env
}

// usable reports whether the tool is set up in the project, and installed.
func (t tool) usable() bool {
	info, err := os.Stat(filepath.Join(t.root, "."+t.name))
	return err == nil && info.IsDir() && t.path() != ""
}

// path finds the program on the PATH of the tool's environment, or is "".
func (t tool) path() string {
	env := t.env
	if env == nil {
		env = os.Environ()
	}
	for _, dir := range filepath.SplitList(env.Get("PATH")) {
		if path := filepath.Join(dir, t.program); filepath.IsAbs(path) && proc.Installed(path) {
			return path
		}
	}
	return ""
}

// run returns what the program printed, without the space around it.
func (t tool) run(ctx context.Context, args ...string) (stdout []byte, stderr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var out bytes.Buffer
	complaints := proc.NewTail(2 << 10)
	err = proc.Cmd{Args: append([]string{t.path()}, args...), Dir: t.root, Env: t.env, Stdout: &out, Stderr: complaints}.Run(ctx)
	return bytes.TrimSpace(out.Bytes()), strings.TrimSpace(proc.Redact(complaints.String())), err
}
