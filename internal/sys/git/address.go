package git

import (
	"context"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// RemoteAddress returns the URL of a remote, which may hold a password.
func (r Repo) RemoteAddress(ctx context.Context, remote string) (string, error) {
	address, err := r.run(ctx, "remote", "get-url", "--", remote)
	if failedWith(err, "No such remote") {
		return "", fault.New(fault.NotFound, "there is no remote named %s", remote).Hint("add it with: git remote add %s URL", remote)
	}
	return address, err
}
