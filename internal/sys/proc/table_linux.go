package proc

import (
	"bytes"
	"os"
	"strconv"
	"strings"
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
		if s, alive := stateOf(pid); alive {
			env, _ := os.ReadFile("/proc/" + dir.Name() + "/environ") // another user's is not ours
			rows = append(rows, newEntry(pid, s, env, mark))
		}
	}
	return rows, nil
}

func stateOf(pid int) (s state, alive bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return s, false
	}
	// The line is "pid (name) state parent group session ...", and the name may hold anything.
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) < 4 || fields[0][0] == 'Z' {
		return s, false
	}
	s.parent, _ = strconv.Atoi(string(fields[1]))
	s.session, _ = strconv.Atoi(string(fields[3]))
	s.suspended = fields[0][0] == 'T'
	return s, true
}

func running(name string) (found []Program) {
	dirs, _ := os.ReadDir("/proc") // what cannot be listed cannot be seen
	for _, dir := range dirs {
		pid, err := strconv.Atoi(dir.Name())
		if err != nil {
			continue
		}
		if comm, _ := os.ReadFile("/proc/" + dir.Name() + "/comm"); string(comm) == name+"\n" {
			args, _ := os.ReadFile("/proc/" + dir.Name() + "/cmdline") // it may have just exited
			found = append(found, Program{pid, strings.Split(strings.TrimSuffix(string(args), "\x00"), "\x00")})
		}
	}
	return found
}

func workingDir(pid int) string {
	dir, _ := os.Readlink("/proc/" + strconv.Itoa(pid) + "/cwd") // another user's is hidden
	return dir
}
