package proc

// Program is a live process.
type Program struct {
	PID  int
	Args []string
}

// Running returns the live processes of the named program, as far as we may see them.
func Running(name string) []Program { return running(name) }

// WorkingDir returns the folder that a process works in, or "" if that cannot be told.
func WorkingDir(pid int) string { return workingDir(pid) }
