// Package lsp asks real language servers about code. Every answer is about the
// files as they are on disk at the time of the question.
//
// All sessions in a tree share one server for each language. It runs under a process of
// ours, its host, which the first question starts and which ends when none has come for a while.
package lsp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

// requestTimeout is how long one question may take, the server's start included.
const requestTimeout = 2 * time.Minute

// Client asks about the files of one tree.
type Client struct {
	Root string // the tree, which relative paths start from
	Exe  string // a program whose command "lsp SOCKET" calls Host
	Env  proc.Env
	omo.LSP

	// Warn, if set, is told when an answer may be incomplete.
	Warn func(warning string)
}

func builtin() map[string]omo.Server {
	return map[string]omo.Server{
		"gopls": {Command: []string{"gopls"}, Extensions: []string{".go"}, Options: object{"pullDiagnostics": true}},
		"typescript": {
			Command:    []string{"typescript-language-server", "--stdio"},
			Extensions: []string{".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs", ".cjs"},
			// The syntax server answers from one file alone until the project is loaded.
			// Typings would be fetched from the network.
			Options: object{"tsserver": object{"useSyntaxServer": "never"}, "disableAutomaticTypingAcquisition": true},
		},
		"pyright": {Command: []string{"pyright-langserver", "--stdio"}, Extensions: []string{".py", ".pyi"}},
		"rust":    {Command: []string{"rust-analyzer"}, Extensions: []string{".rs"}},
		"clangd":  {Command: []string{"clangd"}, Extensions: []string{".c", ".h", ".cc", ".cpp", ".hpp"}},
	}
}

// Check refuses a file that no installed server knows.
func (c Client) Check(path string) error {
	_, err := c.chooseServer(path)
	return err
}

// chooseServer returns the server for a file, with its program's path.
func (c Client) chooseServer(path string) (omo.Server, error) {
	specs := builtin()
	maps.Copy(specs, c.Servers)
	for _, name := range append(slices.Sorted(maps.Keys(c.Servers)), slices.Sorted(maps.Keys(specs))...) {
		spec := specs[name]
		if spec.Disable || len(spec.Command) == 0 || !slices.Contains(spec.Extensions, filepath.Ext(path)) {
			continue
		}
		program, found := c.Env.LookPath(spec.Command[0])
		if !found {
			return spec, fault.New(fault.Unavailable, "the language server %s is not installed", spec.Command[0]).
				Hint("install it, or name another under lsp.servers in ~/.omo/omo.jsonc")
		}
		for _, known := range builtin() { // it needs these under whatever name and path
			if known.Options != nil && known.Command[0] == filepath.Base(program) {
				maps.Copy(known.Options, spec.Options)
				spec.Options = known.Options
			}
		}
		spec.Command = append([]string{program}, spec.Command[1:]...)
		return spec, nil
	}
	return omo.Server{}, fault.New(fault.Unavailable, "no language server is known for %s", filepath.Base(path)).
		Hint("name one under lsp.servers in ~/.omo/omo.jsonc")
}

func (c Client) abs(path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(c.Root, path)
	}
	return filepath.Join(safefile.Resolve(filepath.Dir(path)), filepath.Base(path))
}

// ask has the host of a file's server answer q, and decodes that into result.
func (c Client) ask(ctx context.Context, q question, result any) (err error) {
	q.Root, q.Path, q.Idle = c.Root, c.abs(q.Path), time.Duration(c.IdleMs)*time.Millisecond
	if _, err := os.Stat(q.Path); err != nil {
		return fault.New(fault.NotFound, "%w", err)
	}
	if q.Server, err = c.chooseServer(q.Path); err != nil {
		return err
	}
	socket, err := c.socketOf(q.Server)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	a, err := c.exchange(ctx, socket, q)
	if errors.Is(err, errHungUp) { // it was just ending
		a, err = c.exchange(ctx, socket, q)
	}
	switch {
	case err != nil:
		return fault.New(fault.Unavailable, "%s did not answer: %w", filepath.Base(q.Server.Command[0]), cmp.Or(ctx.Err(), err))
	case a.Error != "":
		return fault.New(cmp.Or(a.Code, fault.Failed), "%s", a.Error)
	case a.Partial && c.Warn != nil:
		c.Warn(fmt.Sprintf("More than %d files hold the word %q, so uses outside this file's project may be missed. Search for it to be sure.", maxOpen, q.Name))
	}
	return json.Unmarshal(a.Result, result)
}

var errHungUp = errors.New("its host has hung up")

func (c Client) exchange(ctx context.Context, socket string, q question) (a answer, err error) {
	host, err := c.dial(ctx, socket)
	if err != nil {
		return a, err
	}
	defer func() { _ = host.Close() }() // its answer has been read
	defer context.AfterFunc(ctx, func() { _ = host.Close() })()
	if json.NewEncoder(host).Encode(q) != nil || json.NewDecoder(host).Decode(&a) != nil {
		return a, cmp.Or(ctx.Err(), errHungUp)
	}
	return a, nil
}

// dial connects to a host, and starts it if none runs. Of several that start at once, one stays.
func (c Client) dial(ctx context.Context, socket string) (host net.Conn, err error) {
	connected := func() bool {
		host, err = new(net.Dialer).DialContext(ctx, "unix", socket)
		return err == nil
	}
	for tries := 0; !connected() && ctx.Err() == nil && tries < 20; tries++ {
		if !safefile.Held(lockOf(socket)) {
			if err := (proc.Cmd{Args: []string{c.Exe, "lsp", socket}, Dir: c.Root, Env: c.Env}).Detach(); err != nil {
				return nil, err
			}
		}
		if proc.Until(ctx, time.Second, connected) {
			break
		}
	}
	return host, err
}

// socketOf returns where the host of a server for this tree listens. Only this user can enter its folder.
func (c Client) socketOf(spec omo.Server) (string, error) {
	dir := filepath.Join(cmp.Or(c.Env.Get("XDG_RUNTIME_DIR"), "/tmp"), fmt.Sprint("overstory-lsp-", os.Getuid()))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	info, err := os.Lstat(dir)
	if err != nil {
		return "", err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); !ok || int(owner.Uid) != os.Getuid() || info.Mode().Perm() != 0o700 || !info.IsDir() {
		return "", fault.New(fault.Unavailable, "%s is not a folder of yours alone", dir).Hint("remove it, or set XDG_RUNTIME_DIR")
	}
	identity, _ := json.Marshal([]any{c.Root, spec}) // it came from JSON
	return filepath.Join(dir, fmt.Sprintf("%.8x", sha256.Sum256(identity))), nil
}
