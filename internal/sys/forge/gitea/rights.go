package gitea

import (
	"context"
	"slices"

	sdk "code.gitea.io/sdk/gitea"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/forge"
)

// rights finds out who may write. Gitea tells that only to a repository's administrators.
// Others can list who may be assigned an issue, which is the writers, and with them the
// members of any team that only reads.
type rights struct {
	*client
	official []string // whose verdicts the forge counts
}

func mayWrite(mode sdk.AccessMode) bool {
	return mode == sdk.AccessModeWrite || mode == sdk.AccessModeAdmin || mode == sdk.AccessModeOwner
}

func (r rights) writes(ctx context.Context, login string) (bool, error) {
	api := r.api(ctx)
	told, err := result(api.CollaboratorPermission(r.owner, r.name, login))
	switch code := fault.CodeOf(err); {
	case err == nil:
		return told != nil && mayWrite(told.Permission), nil
	case code == fault.NotFound:
		return false, nil
	case code != forge.Denied:
		return false, err
	}
	assignees, err := result(api.GetAssignees(r.owner, r.name))
	if err != nil || !slices.ContainsFunc(assignees, func(user *sdk.User) bool { return loginOf(user) == login }) {
		return false, err
	}
	writing, othersToo, err := r.teams(ctx)
	if err != nil || !othersToo || slices.Contains(r.official, login) {
		return err == nil, err
	}
	for _, team := range writing {
		if err := failure(api.GetTeamMember(team, login)); !forge.Hidden(err) {
			return err == nil, err
		}
	}
	return false, nil
}

// teams returns the repository's teams that may write, and whether it has others.
func (c *client) teams(ctx context.Context) (writing []int64, othersToo bool, _ error) {
	teams, err := result(c.api(ctx).GetRepoTeams(c.owner, c.name))
	if fault.CodeOf(err) == forge.Refused { // it is a person's
		return nil, false, nil
	}
	if forge.Hidden(err) {
		return nil, true, nil
	}
	for _, team := range teams {
		if mayWrite(sdk.AccessMode(team.UnitsMap[string(sdk.RepoUnitCode)])) || team.Permission == sdk.AccessModeAdmin || team.Permission == sdk.AccessModeOwner {
			writing = append(writing, team.ID)
		}
	}
	return writing, len(writing) < len(teams), err
}
