package guard

import (
	"path"
	"strings"
)

// transfer checks a program that copies, moves or links sources to a
// destination.
func (c invocation) transfer() {
	valued := "-t --target-directory -S --suffix"
	switch c.name {
	case "install":
		valued += " -m -o -g"
	case "rsync", "scp":
		valued = "-e -i --exclude --include --filter"
	}
	o := parse(c.args, valued)
	sources, destination := o.operands, o.value("-t --target-directory")
	switch {
	case c.name == "install" && o.has("-d"):
		c.write(makeFolder, sources...)
		return
	case destination != "":
		destination += "/"
	case len(sources) > 1:
		sources, destination = sources[:len(sources)-1], last(sources)
	default:
		destination = "."
	}
	if host, _, remote := strings.Cut(destination, ":"); remote && oneOf(c.name, "rsync scp") && !strings.Contains(host, "/") {
		c.deny(askInstead, "%s is another machine", host)
	}
	if c.name == "rsync" && o.has("--delete") {
		c.write(remove, destination)
	}
	sources = c.globs(sources)
	intoFolder := !o.has("-T -n") && (len(sources) > 1 || strings.HasSuffix(destination, "/") || isDir(c.absolute(destination)))
	for _, source := range sources {
		target := destination
		if intoFolder && (c.name != "rsync" || !strings.HasSuffix(source, "/")) {
			target += "/" + path.Base(source)
		}
		c.transferOne(source, target, o)
	}
}

func (c invocation) transferOne(source, target string, o options) {
	switch symbolic := o.has("-s --symbolic"); {
	case c.name == "mv":
		c.write(remove, source, target)
	case c.name == "ln" && symbolic:
		c.write(remove, target)
		link := c.resolve(c.absolute(target), remove)
		if !path.IsAbs(source) {
			source = path.Dir(link) + "/" + source
		}
		c.links[link] = source
	case c.name == "ln":
		c.write(edit, source, target) // the two names are one file
	case isDir(c.absolute(source)):
		c.write(edit, target+"/"+unknown)
	default:
		c.write(edit, target)
	}
}
