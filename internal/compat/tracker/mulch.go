package tracker

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/overstory-go/overstory/internal/sys/proc"
)

// HasMulch reports whether mulch is set up at root, and installed.
func HasMulch(root string, env proc.Env) bool { return mulchAt(root, env).usable() }

func mulchAt(root string, env proc.Env) tool { return tool{"mulch", "mulch", root, env} }

// Expertise returns what mulch has recorded in the domains about the files,
// where none means all. It is "" if there is nothing to say, or if mulch is not
// installed, is not set up at root or fails: an agent can do without it.
func Expertise(ctx context.Context, root string, env proc.Env, domains, files []string) string {
	mulch := mulchAt(root, env)
	if !mulch.usable() {
		return ""
	}
	// The other formats end by telling the agent to commit mulch's own files,
	// which lie outside its scope.
	args := []string{"prime", "--format=plain"}
	for _, domain := range domains {
		args = append(args, "--domain="+domain)
	}
	// mulch would find nothing about a folder or a glob.
	if len(files) == 0 || slices.ContainsFunc(files, mayBeMany) {
		args, files = append(args, "--all"), nil
	}
	for _, file := range files {
		args = append(args, "--files="+file)
	}
	out, _, err := mulch.run(ctx, args...)
	if err != nil || !strings.Contains(string(out), "[mx-") { // every record shows its id
		return ""
	}
	return string(out)
}

func mayBeMany(entry string) bool { return path.Ext(entry) == "" || strings.ContainsAny(entry, "*?{") }
