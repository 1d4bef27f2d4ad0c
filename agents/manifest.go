package agents

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// listing is a role in agent-manifest.json, which the TypeScript overstory keeps
// beside its folder of prompts.
type listing struct {
	File, Model        string
	Tools, Constraints []string
	CanSpawn           bool
}

// readManifest returns the roles that the manifest beside the folder dir lists.
func readManifest(dir string) (map[string]listing, error) {
	text, err := safefile.ReadText(filepath.Join(filepath.Dir(dir), "agent-manifest.json"), maxFile)
	if fault.CodeOf(err) == fault.Invalid { // few projects have one, so no other error counts
		return nil, err
	}
	var manifest struct{ Agents map[string]listing }
	_ = json.Unmarshal([]byte(text), &manifest)
	return manifest.Agents, nil
}

// inherit gives a role its model from the manifest and, if it is the project's
// own, its rights and the name of its prompt's file.
func (r *Role) inherit(l listing) (file string) {
	r.Model = l.Model
	if IsBuiltIn(r.Name) {
		return r.Name + ".md"
	}
	if l.CanSpawn {
		r.Writes, r.Spawns = WritesSpecs, []string{"scout", Builder, "reviewer", Merger}
	} else if slices.Contains(l.Tools, "Write") && !slices.Contains(l.Constraints, "read-only") {
		r.Writes = WritesFiles
	}
	return cmp.Or(l.File, r.Name+".md")
}
