package forge

// Actions lists what a Question can ask for.
const Actions = "file, history, commit, issue, pull, search_code, search_issues"

// Question is what an agent asks about a repository on GitHub.
type Question struct {
	Action string `json:"action"`
	Repo   string `json:"repo,omitempty" jsonschema:"OWNER/NAME; without it this project's, or in a search any"`
	Path   string `json:"path,omitempty"`
	Ref    string `json:"ref,omitempty" jsonschema:"a branch, a tag or a commit"`
	Number int    `json:"number,omitempty"`
	Query  string `json:"query,omitempty" jsonschema:"in GitHub's search syntax"`
	Page   int    `json:"page,omitempty" jsonschema:"of a history or a search"`
}
