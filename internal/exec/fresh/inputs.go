package fresh

import (
	"context"
	"os"
	"path"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// unread is the access time of a file that has not been read since it was marked. It
// lies before any change to the file, so a disk mounted relatime moves it too.
var unread = time.Unix(1, 0)

// Inputs runs setUp, and returns the tracked files that it read. What it has made of
// them, such as a build or an installed copy, is good only until one of them changes.
//
// On a disk that keeps no access times, every file counts as read if set-up has made
// a folder of anything but npm's packages.
func (t Tree) Inputs(ctx context.Context, setUp func() error) ([]string, error) {
	read, err := t.Reads(ctx, setUp)
	if err != nil {
		return nil, err
	}
	return read, t.Refresh(ctx)
}

// Reads is Inputs, but leaves git to notice that the files were only touched. That has it
// read them all, which an Inputs around this one would count.
func (t Tree) Reads(ctx context.Context, setUp func() error) ([]string, error) {
	files, _, err := t.Tracked(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		_ = os.Chtimes(t.path(file), unread, time.Time{}) // it then counts as read
	}
	if err := setUp(); err != nil {
		return nil, err
	}
	read := slices.DeleteFunc(slices.Clone(files), t.isUnread)
	if i := slices.IndexFunc(files, t.isUnread); i >= 0 && !t.noticesReading(files[i]) {
		made, err := t.Others(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(made, t.mayBeBuilt) {
			read = files
		}
	}
	return read, nil
}

func (t Tree) isUnread(file string) bool {
	var info unix.Stat_t
	return unix.Lstat(t.path(file), &info) == nil && time.Unix(info.Atim.Unix()).Equal(unread)
}

func (t Tree) noticesReading(file string) bool {
	_, err := os.ReadFile(t.path(file))
	return err == nil && !t.isUnread(file)
}

func (t Tree) mayBeBuilt(rel string) bool {
	info, err := os.Lstat(t.path(rel))
	return err == nil && info.IsDir() && path.Base(rel) != "node_modules" && rel != ".husky/_"
}
