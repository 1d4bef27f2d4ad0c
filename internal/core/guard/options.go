package guard

import (
	"slices"
	"strings"
)

// options is a command line taken apart as getopt would. Wherever a method or
// function takes several names, they are one string, separated by spaces.
type options struct {
	flags    []flag
	operands []string
	dashes   int // how many operands came before --, or -1 without it
}

type flag struct{ name, value string }

// oneOf reports whether word is among names.
func oneOf(word, names string) bool {
	for name := range strings.FieldsSeq(names) {
		if name == word {
			return true
		}
	}
	return false
}

// parse reads flags anywhere among args. Those named in valued take a value.
func parse(args []string, valued string) options { return scan(args, valued, false) }

// parseLeading stops at the first operand, as a program does that runs another.
func parseLeading(args []string, valued string) options { return scan(args, valued, true) }

func scan(args []string, valued string, leading bool) options {
	o := options{dashes: -1}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg == "--":
			o.dashes = len(o.operands)
			o.operands = append(o.operands, args...)
			return o
		case len(arg) > 1 && arg[0] == '-':
			if o.addFlags(arg, valued) && len(args) > 0 {
				o.flags[len(o.flags)-1].value, args = args[0], args[1:]
			}
		case leading:
			o.operands = append([]string{arg}, args...)
			return o
		default:
			o.operands = append(o.operands, arg)
		}
	}
	return o
}

// addFlags adds the flags in arg, and reports whether the last one takes the
// next argument as its value.
func (o *options) addFlags(arg, valued string) bool {
	if arg[1] == '-' {
		name, value, attached := strings.Cut(arg, "=")
		o.flags = append(o.flags, flag{name, value})
		return !attached && oneOf(name, valued)
	}
	for i := 1; i < len(arg); i++ {
		name := "-" + arg[i:i+1]
		if oneOf(name, valued) {
			o.flags = append(o.flags, flag{name, strings.TrimPrefix(arg[i+1:], "=")})
			return i+1 == len(arg)
		}
		o.flags = append(o.flags, flag{name: name})
	}
	return false
}

// doubleDashes gives long flags their second dash, for the programs that have
// no clusters: go test -shuffle=on has no -o in it.
func doubleDashes(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		if name, _, _ := strings.Cut(arg, "="); len(name) > 2 && name[0] == '-' && name[1] != '-' {
			args[i] = "-" + arg
		}
	}
	return args
}

func (o options) has(names string) bool {
	return slices.ContainsFunc(o.flags, func(f flag) bool { return oneOf(f.name, names) })
}

func (o options) values(names string) (values []string) {
	for _, f := range o.flags {
		if oneOf(f.name, names) {
			values = append(values, f.value)
		}
	}
	return values
}

// value returns the last value given to any of the flags, or "".
func (o options) value(names string) string { return last(o.values(names)) }

// operand returns the operand at i, or "".
func (o options) operand(i int) string { return first(from(o.operands, i)) }

func from(words []string, i int) []string { return words[min(i, len(words)):] }

func first(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[0]
}

func last(words []string) string { return first(from(words, max(len(words)-1, 0))) }
