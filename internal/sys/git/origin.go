package git

import "context"

// Origin returns the URL of the remote named origin, or "" if there is none.
func (r Repo) Origin(ctx context.Context) string {
	url, _ := r.run(ctx, "remote", "get-url", "origin")
	return url
}
