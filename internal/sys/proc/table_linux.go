package proc

import (
	"bytes"
	"os"
	"strconv"
)

// table lists the live processes and says which have mark in their
// environment.
func table(mark string) ([]entry, error) {
	dirs, err := os.ReadDir("/proc")
	if err != nil {
		return nil, err
	}
	var rows []entry
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		if parent := parentOf(pid); parent >= 0 {
			env, _ := os.ReadFile("/proc/" + dir.Name() + "/environ") // another user's is not ours
			rows = append(rows, newEntry(pid, parent, env, mark))
		}
	}
	return rows, nil
}

// parentOf returns the parent of a live process, or -1 if it has exited.
func parentOf(pid int) int {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return -1
	}
	// The line is "pid (name) state parent ...", and the name may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 2 || fields[0][0] == 'Z' {
		return -1
	}
	parent, _ := strconv.Atoi(string(fields[1]))
	return parent
}
