package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// ignoredKeys are those of the TypeScript overstory that mean nothing here.
// Its files load all the same.
const ignoredKeys = `project.root project.defaultProfile mulch.primeFormat
	agents.manifestPath agents.staggerDelayMs agents.maxAgentsPerLead
	watchdog.tier0Enabled watchdog.tier0IntervalMs watchdog.tier1Enabled watchdog.tier1IntervalMs
	watchdog.tier2Enabled watchdog.staleThresholdMs watchdog.zombieThresholdMs watchdog.nudgeIntervalMs
	watchdog.rpcTimeoutMs watchdog.triageTimeoutMs watchdog.maxEscalationLevel watchdog.notifyParentOnDeath
	logging coordinator
	runtime.printCommand runtime.shellInitDelayMs runtime.claudeHeadlessByDefault
	runtime.pi.provider runtime.pi.modelMap`

// legacyTrackers are top-level sections that stand for taskTracker.
const legacyTrackers = "beads seeds"

func isIgnored(key string) bool {
	return slices.Contains(strings.Fields(ignoredKeys+" "+legacyTrackers), key)
}

func (c *Config) applyLegacyTracker(top decodeSite, root *yaml.Node) error {
	if key, _ := entry(root, "taskTracker"); key != nil {
		return nil
	}
	for name := range strings.FieldsSeq(legacyTrackers) {
		if key, section := entry(root, name); key != nil {
			c.TaskTracker.Backend = name
			return top.child(name, "").decode(section, reflect.ValueOf(&c.TaskTracker).Elem())
		}
	}
	return nil
}
