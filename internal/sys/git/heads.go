package git

import (
	"context"
	"strings"

	gogit "github.com/go-git/go-git/v5"
	"github.com/go-git/go-git/v5/plumbing"
)

// Heads returns the commit of each local branch, by name.
func (r Repo) Heads(ctx context.Context) (map[string]string, error) {
	if heads, ok := inProcess(r, func(repo *gogit.Repository) (map[string]string, error) {
		branches, err := repo.Branches()
		if err != nil {
			return nil, err
		}
		heads := map[string]string{}
		return heads, branches.ForEach(func(ref *plumbing.Reference) error {
			heads[strings.TrimPrefix(ref.Name().String(), Branch(""))] = ref.Hash().String()
			return nil
		})
	}); ok {
		return heads, nil
	}
	out, err := r.run(ctx, "for-each-ref", "--format=%(objectname) %(refname:lstrip=2)", Branch(""))
	heads := map[string]string{}
	for line := range strings.Lines(out) {
		commit, name, _ := strings.Cut(strings.TrimSpace(line), " ")
		heads[name] = commit
	}
	return heads, err
}
