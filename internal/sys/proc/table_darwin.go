package proc

import (
	"context"
	"encoding/binary"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// SSTOP and SZOMB in <sys/proc.h>.
const stopped, zombie = 4, 5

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
		rows = append(rows, newEntry(pid, stateFrom(&info), argsAndEnv, mark))
	}
	return rows, nil
}

func stateOf(pid int) (s state, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil || info.Proc.P_stat == zombie {
		return s, false
	}
	return stateFrom(info), true
}

func stateFrom(info *unix.KinfoProc) state {
	session, _ := unix.Getsid(int(info.Proc.P_pid)) // it may have just exited
	return state{int(info.Eproc.Ppid), session, info.Proc.P_stat == stopped}
}

func running(name string) (found []Program) {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Getuid()) // what cannot be listed cannot be seen
	for _, info := range infos {
		if unix.ByteSliceToString(info.Proc.P_comm[:]) != name {
			continue
		}
		// This is the number of arguments, the program's path, and then they.
		pid := int(info.Proc.P_pid)
		raw, err := unix.SysctlRaw("kern.procargs2", pid)
		if err != nil || len(raw) < 4 {
			continue
		}
		words := strings.FieldsFunc(string(raw[4:]), func(r rune) bool { return r == 0 })
		if count := int(binary.NativeEndian.Uint32(raw)); len(words) > 0 {
			found = append(found, Program{pid, words[1:min(1+count, len(words))]})
		}
	}
	return found
}

// workingDir asks lsof, since no sysctl tells.
func workingDir(pid int) string {
	out, _ := Cmd{Args: []string{"/usr/sbin/lsof", "-a", "-p", strconv.Itoa(pid), "-d", "cwd", "-Fn"}}.Output(context.Background())
	_, dir, _ := strings.Cut(string(out), "\nn")
	return strings.TrimSuffix(dir, "\n")
}
