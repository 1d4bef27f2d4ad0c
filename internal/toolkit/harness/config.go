package harness

import (
	"context"
	"fmt"
	"slices"

	"github.com/overstory-go/overstory/internal/base/text"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/toolkit/omo"
)

func (t *turn) source() omo.Source {
	return omo.Source{Dir: t.ev.Dir, Env: t.Env, Harness: t.ev.Runtime}
}

// loadConfig reads the chain on every event, so a change applies at once.
func (t *turn) loadConfig() {
	live := t.memory.Live
	if t.ev.Kind == runtime.SessionStart || (live.Config != nil && !live.Config.Enabled("config-watch")) {
		live = omo.Live{}
	}
	t.rejected = live.Reload(t.source())
	t.config = *live.Config
	t.updateMemory(func(m *Memory) { m.Live = live })
}

// configStartup migrates older files, and says what is wrong with the chain.
func configStartup(ctx context.Context, t *turn) error {
	// In an agent's worktree, a migrated file would be committed with its work.
	if t.Agent == "" {
		for _, line := range t.source().Migrate(ctx) {
			t.notifyOnce(line)
			t.loadConfig()
		}
	}
	for _, problem := range t.memory.Problems {
		t.notifyOnce("ignored " + problem)
	}
	t.warnOfUnusedKeys()
	for _, name := range t.config.Disabled {
		if name != "all" && !slices.ContainsFunc(components(), func(c component) bool { return c.name == name }) {
			t.notifyOnce(fmt.Sprintf("there is no component %q to disable", name))
		}
	}
	return nil
}

// configWatch says why an edit of the configuration has not been taken up.
func configWatch(_ context.Context, t *turn) error {
	for _, problem := range t.rejected {
		t.notifyOnce("kept the earlier configuration, because of " + problem)
	}
	t.warnOfUnusedKeys()
	return nil
}

func (t *turn) warnOfUnusedKeys() {
	if len(t.config.Unused) > 0 && t.Agent == "" {
		t.notifyOnce("omo.jsonc has keys with no effect here: " + text.SomeOf(t.config.Unused, 12))
	}
}
