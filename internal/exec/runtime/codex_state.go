package runtime

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/proc"
)

// codexHook is a hook as Codex lists it.
type codexHook struct {
	Key, Source, SourcePath, CurrentHash, TrustStatus string
	Enabled                                           bool
}

func (h codexHook) ours() bool { return h.Source == "sessionFlags" }

func (h codexHook) trusted() bool { return h.TrustStatus == "trusted" || h.TrustStatus == "managed" }

func (c codex) Check(ctx context.Context, root string, env proc.Env) error {
	var login struct {
		Account            any
		RequiresOpenaiAuth bool
	}
	var settings struct {
		Config struct {
			Projects map[string]struct {
				Trust string `json:"trust_level"`
			}
		}
	}
	var hooks []codexHook
	err := c.withAppServer(ctx, root, env, func(server *appServer) {
		server.call("account/read", object{}, &login)
		server.call("config/read", object{}, &settings)
		hooks = server.hooks(root)
	})
	switch {
	case err != nil:
		return err
	case login.RequiresOpenaiAuth && login.Account == nil:
		return fault.New(fault.Unavailable, "codex is not logged in").Hint("run: codex login")
	case settings.Config.Projects[trustRoot(root)].Trust != "trusted":
		return c.untrusted(root)
	}
	for _, hook := range hooks {
		if hook.ours() && (!hook.trusted() || !hook.Enabled) {
			return fault.New(CodeUntrusted, "codex does not trust overstory's hooks yet").Hint("if you do, run: overstory init --trust")
		}
		if hook.Enabled && !hook.trusted() {
			return fault.New(fault.Unavailable, "codex would ask about the hooks in %s", hook.SourcePath).
				Hint("run codex in %s once, and review them", root)
		}
	}
	return nil
}

// Trust covers the repository and our hooks. Any other hook is left for the
// person to review in Codex.
func (c codex) Trust(ctx context.Context, root string, env proc.Env) error {
	return c.withAppServer(ctx, root, env, func(server *appServer) {
		state := object{}
		for _, hook := range server.hooks(root) {
			if hook.ours() {
				state[hook.Key] = object{"trusted_hash": hook.CurrentHash, "enabled": true}
			}
		}
		server.call("config/batchWrite", object{"edits": []object{
			{"keyPath": "projects", "mergeStrategy": "upsert", "value": object{trustRoot(root): object{"trust_level": "trusted"}}},
			{"keyPath": "hooks.state", "mergeStrategy": "upsert", "value": state},
		}}, new(any))
	})
}

// appServer is Codex's JSON-RPC interface. Through it Codex itself hashes the
// hooks, merges its layers of settings, and edits config.toml around comments.
type appServer struct {
	in  *json.Encoder
	out *json.Decoder
	err error // the first; later calls do nothing
}

// withAppServer runs talk against an app server that knows our hooks.
func (c codex) withAppServer(ctx context.Context, root string, env proc.Env, talk func(*appServer)) error {
	cmd, err := c.command(root, env, append(codexHookFlags(), "app-server")...)
	if err != nil {
		return err
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return err
	}
	replies, stdout := io.Pipe()
	stderr := proc.NewTail(1 << 10)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, stderr

	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	go func() { _ = stdout.CloseWithError(cmd.Run(ctx)) }()

	server := &appServer{in: json.NewEncoder(requests), out: json.NewDecoder(replies)}
	server.call("initialize", object{"clientInfo": object{"name": "overstory", "version": "1"}}, new(any))
	talk(server)

	_ = requests.Close()                // which makes it exit
	_, _ = io.Copy(io.Discard, replies) // until it has
	_ = stdin.Close()
	if server.err != nil {
		return fault.New(fault.Unavailable, "cannot ask codex about its settings: %w %s", server.err, strings.Join(strings.Fields(stderr.String()), " ")).
			Hint("check them with: codex doctor")
	}
	return nil
}

func (s *appServer) call(method string, params object, result any) {
	if s.err == nil {
		s.err = s.in.Encode(object{"id": method, "method": method, "params": params})
	}
	for s.err == nil {
		var reply struct {
			ID     any
			Result json.RawMessage
			Error  *struct{ Message string }
		}
		s.err = s.out.Decode(&reply)
		if reply.Error != nil {
			s.err = errors.New(reply.Error.Message)
		} else if reply.ID == method { // the rest are notifications
			if err := json.Unmarshal(reply.Result, result); err != nil {
				s.err = fmt.Errorf("%s: %w", method, err)
			}
			return
		}
	}
}

func (s *appServer) hooks(root string) (hooks []codexHook) {
	var list struct{ Data []struct{ Hooks []codexHook } }
	s.call("hooks/list", object{"cwds": []string{root}}, &list)
	for _, folder := range list.Data {
		hooks = append(hooks, folder.Hooks...)
	}
	return hooks
}
