package forge

import (
	"context"
	"fmt"

	"github.com/overstory-go/overstory/internal/base/fault"
)

// Preflight refuses unless the token can open pull requests into base, and returns what
// the owner should know before work starts.
func Preflight(ctx context.Context, f Forge, base string) (warnings []string, err error) {
	repo, err := f.Repository(ctx)
	if err != nil {
		return nil, err
	}
	if !repo.CanPush {
		return nil, fault.New(Denied, "the token may not write to %s", repo.URL).
			Hint("use the token of someone with write access; a fork will not do").AsTrouble()
	}
	rules, err := f.Protection(ctx, base)
	if fault.CodeOf(err) == fault.NotFound {
		return nil, fault.New(fault.NotFound, "%s has no branch %s", repo.URL, base).Hint("push it first")
	}
	if err != nil {
		return nil, err
	}
	const risk = "a person can merge a pull request onto a %s that it was never tested with"
	switch {
	case rules.UpToDate || rules.MergeQueue:
	case rules.Partial:
		warnings = append(warnings, fmt.Sprintf("only an administrator can see whether %s requires branches to be up to date; if it does not, "+risk, base, base))
	case rules.Protected:
		warnings = append(warnings, fmt.Sprintf("the protection of %s does not require branches to be up to date, so "+risk, base, base))
	default:
		warnings = append(warnings, fmt.Sprintf("%s is not protected and does not require branches to be up to date, so "+risk, base, base))
	}
	if repo.HiddenRights {
		warnings = append(warnings, fmt.Sprintf("only an administrator of %s can see all who may write to it, so the comments of some of them may be ignored; name those in forge.bots", repo.Name))
	}
	return warnings, nil
}
