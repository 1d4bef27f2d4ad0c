package tui

import (
	"fmt"
	"strings"
	"time"

	"github.com/overstory-go/overstory/internal/service/disk"
	"github.com/overstory-go/overstory/internal/sys/du"
)

// Disk lists what takes space, by kind, each with the way to free it.
func (p *Printer) Disk(u disk.Usage, now time.Time) string {
	var parts []string
	for _, group := range []struct {
		kind         disk.Kind
		heading, way string
	}{
		{disk.Worktree, "Agents' worktrees", "overstory worktree clean removes those that are finished"},
		{disk.Scratch, "Scratch worktrees", "overstory clean --scratch"},
		{disk.Dependencies, "Shared dependencies", "overstory clean --scratch"},
		{disk.Sandbox, "Sandbox caches", "each goes with its worktree"},
		{disk.Logs, "Logs", "overstory clean --logs"},
		{disk.Records, "Records", ""},
		{disk.Saved, "Saved work", "overstory clean --saved for what has landed, --discard REF for the rest"},
	} {
		var rows [][]string
		for _, item := range u.Items {
			if item.Kind == group.kind {
				rows = append(rows, p.diskRow(item, now))
			}
		}
		heading := p.strong.Render(fmt.Sprintf("%s: %s", group.heading, u.Kinds[group.kind]))
		if group.way != "" {
			heading += p.faint.Render(" (" + group.way + ")")
		}
		if len(rows) > 0 {
			parts = append(parts, heading+"\n"+indent("  ", p.table(rows)))
		}
	}
	return sections(append(parts, fmt.Sprintf("%s in all.", u.Total))...)
}

func (p *Printer) diskRow(item disk.Item, now time.Time) []string {
	var state string
	switch {
	case item.InUse:
		state = "in use"
	case item.Landed:
		state = "landed"
	case item.Kind == disk.Saved:
		state = p.warn.Render("not landed")
	}
	row := []string{line(item.Name), fmt.Sprintf("%6s", item.Size), state}
	if item.Kind == disk.Saved {
		return append(row, Age(now.Sub(item.At))+" ago", line(item.Subject))
	}
	return append(row, p.faint.Render(line(item.Path)))
}

// Scratches says what the queue's worktrees take, if there are any.
func (p *Printer) Scratches(trees []disk.Item) string {
	if len(trees) == 0 {
		return ""
	}
	var size du.Size
	for _, tree := range trees {
		size += tree.Size
	}
	return fmt.Sprintf("The merge queue has %s of %s. See overstory disk, or free that with: overstory clean --scratch", Count(len(trees), "scratch worktree"), size)
}

// Freed says how much space has been freed, if any.
func (p *Printer) Freed(size du.Size, approximate bool) string {
	switch {
	case size == 0:
		return ""
	case approximate:
		return fmt.Sprintf("Freed up to %s: on this disk, files may share their blocks.", size)
	}
	return fmt.Sprintf("Freed %s.", size)
}

// pruned names the refs that were deleted, with their commits, by which they can be had back.
func (p *Printer) pruned(deleted []disk.Item, unreferenced du.Size) string {
	var text strings.Builder
	for _, ref := range deleted {
		fmt.Fprintf(&text, "Deleted %s, which was at %s\n", line(ref.Name), ref.Commit)
	}
	if unreferenced > 0 {
		fmt.Fprintf(&text, "Git frees their %s in a later git gc. To have that now, while nothing runs: git gc --prune=now", unreferenced)
	}
	return text.String()
}
