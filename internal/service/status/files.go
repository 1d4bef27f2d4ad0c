package status

import "github.com/overstory-go/overstory/agents"

// FilesOf returns the files that an agent owns now, which it does for as long as it holds its task.
func (s Snapshot) FilesOf(a agents.Agent) []string {
	if _, holds := s.cardOf(a); a.ReadOnly || !holds {
		return nil
	}
	return a.Files
}
