package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/sys/safefile"
)

// Checkpoint is what an agent needs to pick its work up again without its
// conversation.
type Checkpoint struct {
	AgentName       string   `json:"agentName"`
	TaskID          string   `json:"taskId"`
	SessionID       string   `json:"sessionId"`
	Timestamp       string   `json:"timestamp"`
	ProgressSummary string   `json:"progressSummary"`
	PendingWork     string   `json:"pendingWork"`
	FilesModified   []string `json:"filesModified"`
	CurrentBranch   string   `json:"currentBranch"`
	MulchDomains    []string `json:"mulchDomains"`
	ActiveWorkers   []string `json:"activeWorkerIds"`
	GroupID         string   `json:"taskGroupId"`
	Goal            string   `json:"goal"` // of a coordinator, while it is open
}

// checkpointJSON is Checkpoint with the task id under its older name too.
type checkpointJSON struct {
	checkpointFields
	BeadID string `json:"beadId"`
}

type checkpointFields Checkpoint

// MarshalJSON writes the task id as both taskId and beadId, and no list as null.
func (c Checkpoint) MarshalJSON() ([]byte, error) {
	for _, list := range []*[]string{&c.FilesModified, &c.MulchDomains, &c.ActiveWorkers} {
		*list = append([]string{}, *list...)
	}
	return json.Marshal(checkpointJSON{checkpointFields(c), c.TaskID})
}

// UnmarshalJSON takes the task id as either taskId or beadId.
func (c *Checkpoint) UnmarshalJSON(data []byte) error {
	var file checkpointJSON
	err := json.Unmarshal(data, &file)
	*c = Checkpoint(file.checkpointFields)
	if c.TaskID == "" {
		c.TaskID = file.BeadID
	}
	return err
}

// String returns the checkpoint as a list, short enough for a model's context.
func (c Checkpoint) String() string {
	var list strings.Builder
	rest := "Read them with: overstory checkpoint show --json --agent " + c.AgentName
	fmt.Fprintf(&list, "The checkpoint of %s, from %s:", c.AgentName, c.Timestamp)
	for _, line := range [][2]string{
		{"Task", c.TaskID},
		{"Goal", c.Goal},
		{"Branch", c.CurrentBranch},
		{"Progress", c.ProgressSummary},
		{"Still to do", c.PendingWork},
		{"Files changed", strings.Join(c.FilesModified, ", ")},
		{"Workers", strings.Join(c.ActiveWorkers, ", ")},
		{"Group", c.GroupID},
	} {
		if line[1] != "" {
			fmt.Fprintf(&list, "\n- %s: %s", line[0], text.ClipTo(line[1], 1500, rest))
		}
	}
	return list.String()
}

func checkpointPath(dir, agent string) (string, error) {
	return filepath.Join(dir, agent, "checkpoint.json"), CheckName(agent)
}

// SaveCheckpoint writes c to NAME/checkpoint.json under dir. Fields that
// another program put there are kept.
func SaveCheckpoint(ctx context.Context, dir string, c Checkpoint) error {
	path, err := checkpointPath(dir, c.AgentName)
	if err != nil {
		return err
	}
	c.ProgressSummary, c.PendingWork = proc.Redact(c.ProgressSummary), proc.Redact(c.PendingWork)
	return safefile.Update(ctx, path, 0o644, func(old []byte) ([]byte, error) {
		fields := map[string]json.RawMessage{}
		_ = json.Unmarshal(old, &fields) // a damaged file has no fields to keep
		ours, err := json.Marshal(c)
		if err == nil {
			err = json.Unmarshal(ours, &fields)
		}
		if err != nil {
			return nil, err
		}
		data, err := json.MarshalIndent(fields, "", "\t")
		return append(data, '\n'), err
	})
}

// LoadCheckpoint returns an agent's checkpoint, or nil if it has none.
func LoadCheckpoint(dir, agent string) (*Checkpoint, error) {
	path, err := checkpointPath(dir, agent)
	if err != nil {
		return nil, err
	}
	data, err := safefile.ReadLimited(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var text string
	if err == nil {
		text, err = safefile.Decode(data)
	}
	c := new(Checkpoint)
	if err == nil {
		err = json.Unmarshal([]byte(text), c)
	}
	if err != nil {
		return nil, fault.New(fault.Invalid, "%s: %w", path, err).
			Hint("remove it with: overstory checkpoint clear --agent %s", agent)
	}
	return c, nil
}

// ClearCheckpoint removes an agent's checkpoint, if it has one.
func ClearCheckpoint(dir, agent string) error {
	path, err := checkpointPath(dir, agent)
	if err != nil {
		return err
	}
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
