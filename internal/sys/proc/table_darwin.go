package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

const zombie = 5 // SZOMB in <sys/proc.h>

// table lists our user's live processes and says which have mark in their
// environment.
func table(mark string) ([]entry, error) {
	infos, err := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid())
	if err != nil {
		return nil, err
	}
	var rows []entry
	for _, info := range infos {
		if info.Proc.P_stat == zombie {
			continue
		}
		pid := int(info.Proc.P_pid)
		argsAndEnv, _ := unix.SysctlRaw("kern.procargs2", pid) // it may have just exited
		rows = append(rows, newEntry(pid, int(info.Eproc.Ppid), argsAndEnv, mark))
	}
	return rows, nil
}

// parentOf returns the parent of a live process, or -1 if it has exited.
func parentOf(pid int) int {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return -1
	}
	return int(info.Eproc.Ppid)
}
