package project

import (
	"os"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/tmux"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/merge"
)

func TestMain(m *testing.M) {
	testkit.Isolate()
	m.Run()
}

// The dashboard and the MCP server merge without a Note.
func TestAMergeNeedsNobodyToTellItsWarnings(t *testing.T) {
	if err := tmux.CheckInstalled(); err != nil {
		t.Skip(err)
	}
	repo := testkit.NewRepo(t)
	commitOn := func(branch, file string) {
		repo.Git("switch", "-qC", branch)
		repo.Write(file, branch+"\n")
		repo.Commit("Write " + file)
		repo.Git("switch", "-q", "main")
	}
	commitOn("first", "README.md")
	commitOn("second", "NOTES.md")
	p, err := Init(t.Context(), Options{Dir: repo.Dir, Env: os.Environ()}, []string{"true"})
	testkit.Must(t, err)
	defer func() { testkit.Must(t, p.Close()) }()
	land := func(branch string) {
		results, err := p.Merge(t.Context(), Merging{Branches: []string{branch}, Into: "next"})
		if err != nil || len(results) != 1 || results[0].Outcome != merge.Landed {
			t.Fatalf("%s: %+v, %v", branch, results, err)
		}
	}

	land("first")
	commitOn("main", "README.md") // next cannot follow this, which is worth a warning
	land("second")
}
