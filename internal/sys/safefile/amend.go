package safefile

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// errOvertaken means that someone else has written a file since it was read.
var errOvertaken = errors.New("the file keeps changing")

// Amend is Update for a file of a person's, whose editor and shell take none of our
// locks. To replace the file would drop what they wrote meanwhile, so only the bytes
// that differ are written, in place. If they save over those, Amend starts again.
// The file must exist, and hold at most limit bytes.
func Amend(ctx context.Context, path string, limit int, change func(old []byte) ([]byte, error)) error {
	lock, err := acquire(ctx, filepath.Dir(path), os.O_RDONLY)
	if err != nil {
		return err
	}
	defer lock.Release()

	for pause := time.Millisecond; ; pause *= 2 {
		old, err := ReadLimited(path, limit)
		if err != nil {
			return err
		}
		amended, err := change(bytes.Clone(old))
		if err != nil || bytes.Equal(amended, old) {
			return err
		}
		err = overwrite(path, old, amended)
		if !errors.Is(err, errOvertaken) || pause > time.Second/4 {
			return err
		}
		time.Sleep(pause)
	}
}

// overwrite turns old into amended at the start of the file, and keeps what has been
// appended to old.
func overwrite(path string, old, amended []byte) (err error) {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	switch {
	case len(amended) > len(old):
		err = grow(file, old, amended)
	case len(amended) < len(old):
		err = shrink(file, old, amended)
	default:
		err = writeDifference(file, old, amended)
	}
	if err != nil {
		return err
	}
	written, err := file.Stat()
	if err != nil {
		return err
	}
	if current, err := os.Stat(path); err != nil || !os.SameFile(written, current) {
		return errOvertaken
	}
	return nil
}

// writeDifference writes the span in which two contents of one length differ, if the
// file still begins with the old one.
func writeDifference(file *os.File, old, amended []byte) error {
	from, to := 0, len(old)
	for from < to && old[from] == amended[from] {
		from++
	}
	for from < to && old[to-1] == amended[to-1] {
		to--
	}
	if err := checkBeginning(file, old); err != nil {
		return err
	}
	_, err := file.WriteAt(amended[from:to], int64(from))
	return err
}

func checkBeginning(file *os.File, want []byte) error {
	got := make([]byte, len(want))
	n, err := file.ReadAt(got, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if !bytes.Equal(got[:n], want) {
		return errOvertaken
	}
	return nil
}

// grow first makes room by appending blanks, for which the kernel has it take turns
// with whoever else appends. Their later lines go behind the room, and their earlier
// ones are moved into it.
func grow(file *os.File, old, amended []byte) (err error) {
	end, err := os.OpenFile(file.Name(), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, end.Close()) }()

	if err := checkBeginning(file, old); err != nil {
		return err
	}
	room := blanks(len(amended) - len(old))
	if _, err := end.Write(room); err != nil {
		return err
	}
	size, err := end.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	appended := make([]byte, max(int(size)-len(amended), 0))
	if _, err := file.ReadAt(appended, int64(len(old))); err != nil {
		return errOvertaken
	}
	return writeDifference(file, slices.Concat(old, appended, room), slices.Concat(amended, appended))
}

// shrink moves up what has been appended, and leaves blanks at the end. It cuts those
// off unless more has come behind them.
func shrink(file *os.File, old, amended []byte) error {
	appended, err := io.ReadAll(io.NewSectionReader(file, int64(len(old)), math.MaxInt32))
	if err != nil {
		return err
	}
	old, amended = slices.Concat(old, appended), slices.Concat(amended, appended)
	if err := writeDifference(file, old, slices.Concat(amended, blanks(len(old)-len(amended)))); err != nil {
		return err
	}
	info, err := file.Stat()
	if err != nil || info.Size() != int64(len(old)) {
		return err
	}
	return file.Truncate(int64(len(amended)))
}

// blanks mean nothing at the end of a text, should we be killed while they are there.
func blanks(n int) []byte { return bytes.Repeat([]byte{'\n'}, n) }
