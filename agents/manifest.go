package agents

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// listing is a role in agent-manifest.json, which the TypeScript overstory keeps
// beside its folder of prompts.
type listing struct {
	File, Model        string
	Tools, Constraints []string
	CanSpawn           bool
}

// listed returns what the manifest beside the folder dir says of a role.
func listed(dir, name string) (listing, bool) {
	var manifest struct{ Agents map[string]listing }
	data, _ := safefile.ReadLimited(filepath.Join(filepath.Dir(dir), "agent-manifest.json"), maxFile) // few projects have one
	_ = json.Unmarshal([]byte(safefile.Decode(data)), &manifest)
	l, ok := manifest.Agents[name]
	return l, ok
}

// inherit gives a role its model from the manifest and, if it is the project's
// own, its rights and the name of its prompt's file.
func (r *Role) inherit(l listing) (file string) {
	if r.Model = l.Model; IsBuiltIn(r.Name) {
		return r.Name + ".md"
	}
	if l.CanSpawn {
		r.Writes, r.Spawns = WritesSpecs, []string{"scout", Builder, "reviewer", Merger}
	} else if slices.Contains(l.Tools, "Write") && !slices.Contains(l.Constraints, "read-only") {
		r.Writes = WritesFiles
	}
	return cmp.Or(l.File, r.Name+".md")
}
