package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/app"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/internal/exec/runtime"
	"github.com/overstory-go/overstory/internal/front/tui"
)

// The scripts speak the library's protocol: the words so far, "--" if a flag has
// been begun, and its marker. Its own scripts know one name only, and the one
// for bash evaluates the half-written line.
const (
	bashCompletion = `_overstory() {
	local word=${COMP_WORDS[COMP_CWORD]} words=("${COMP_WORDS[@]:0:COMP_CWORD}") line
	[[ $word == -* ]] && words+=(--)
	COMPREPLY=()
	while IFS= read -r line; do
		[[ ${line%%:*} == "$word"* ]] && COMPREPLY+=("$(printf %q "${line%%:*}")")
	done < <("${words[@]}" --generate-shell-completion 2>/dev/null)
	return 0
}
complete -o default -F _overstory overstory ov
`
	zshCompletion = `#compdef overstory ov
_overstory() {
	local -a before=("${(@)words[1,CURRENT-1]}") offers
	[[ $words[CURRENT] == -* ]] && before+=(--)
	offers=(${(f)"$("${before[@]}" --generate-shell-completion 2>/dev/null)"})
	_describe overstory offers || _files
}
if [[ $funcstack[1] == _overstory ]]; then _overstory; else compdef _overstory overstory ov; fi
`
	fishCompletion = `function __overstory
	set -l words (commandline -opc)
	set -l word (commandline -ct)
	string match -q -- '-*' "$word"; and set -a words --
	set -l offers ($words --generate-shell-completion 2>/dev/null)
	string replace -r -- '^([^:]*):' '$1'\t $offers
	string match -q -- "$word*" '' $offers; and set -q offers[1]; or __fish_complete_path "$word"
end
for name in overstory ov
	complete -c $name -f -a '(__overstory)'
end
`
)

func (a *program) completionCommand() *cli.Command {
	return &cli.Command{
		Name: "completion", Aliases: []string{"completions"}, Usage: "print a shell's completion script", ArgsUsage: "bash|zsh|fish", Category: forSetup,
		Description: "It completes commands, flags, agent names and task ids, for overstory and for ov.",
		Action:      func(_ context.Context, c *cli.Command) error { return a.printCompletion(c, c.Args().First()) },
	}
}

func (a *program) printCompletion(c *cli.Command, shell string) error {
	script, ok := map[string]string{"bash": bashCompletion, "zsh": zshCompletion, "fish": fishCompletion}[shell]
	if !ok {
		return usage(c, "there is completion for bash, zsh and fish, not for %q", shell)
	}
	_, err := fmt.Fprint(a.Stdout, script)
	return err
}

// complete prints what may come next on the command line, as WORD:MEANING.
func (a *program) complete(ctx context.Context, c *cli.Command) {
	offers, last := map[string]string{}, a.Args[len(a.Args)-2]
	flags := slices.Concat(c.VisibleFlags(), c.VisiblePersistentFlags())
	i := slices.IndexFunc(flags, func(f cli.Flag) bool {
		return slices.ContainsFunc(f.Names(), func(name string) bool { return dashed(name) == last })
	})
	switch {
	case i >= 0 && flags[i].(cli.DocGenerationFlag).TakesValue():
		a.offer(ctx, offers, flags[i].Names()[0]+" "+placeholder(flags[i].(cli.DocGenerationFlag)))
	case i < 0 && strings.HasPrefix(last, "-") && !strings.Contains(last, "="):
		for _, flag := range flags {
			offers[dashed(flag.Names()[0])] = strings.ReplaceAll(flag.(cli.DocGenerationFlag).GetUsage(), "`", "")
		}
	default:
		if c.NArg() == 0 {
			for _, sub := range c.VisibleCommands() {
				offers[sub.Name] = sub.Usage
			}
		}
		if names := strings.Fields(c.ArgsUsage); c.NArg() < len(names) || strings.Contains(c.ArgsUsage, "...") {
			for kind := range strings.SplitSeq(strings.Trim(names[min(c.NArg(), len(names)-1)], "[.]"), "|") {
				a.offer(ctx, offers, kind)
			}
		}
	}
	for _, word := range slices.Sorted(maps.Keys(offers)) {
		fmt.Fprintln(a.Stdout, strings.Join(strings.Fields(tui.Plain(word+":"+offers[word])), " "))
	}
}

// offer adds the words for an argument's placeholder, or for a flag's name and
// placeholder. Where it knows of none, the shell offers files.
func (a *program) offer(ctx context.Context, offers map[string]string, kind string) {
	flag, _, isFlag := strings.Cut(kind, " ")
	among := func(list string) bool { return slices.Contains(strings.Fields(list), flag) }
	switch {
	case flag == "runtime":
		for _, name := range runtime.Names() {
			offers[name] = ""
		}
	case among("NAME agent to from takeover") || kind == "parent NAME":
		a.peek(ctx, func(p *app.App) {
			team, _ := p.Status.AgentsAsRecorded(ctx)
			for _, agent := range team {
				offers[agent.Name] = agent.Role + ", " + agent.State()
			}
		})
	case among("ID TASK EPIC BLOCKER BLOCKED task parent after") || kind == "run ID":
		a.peek(ctx, func(p *app.App) {
			all, _ := p.Tasks.List(ctx, board.Filter{}, true)
			for _, task := range all {
				offers[task.ID] = task.Title
			}
		})
	case among("branch into"):
		a.peek(ctx, func(p *app.App) {
			branches, _ := p.Status.Branches(ctx)
			for _, branch := range branches {
				offers[branch] = ""
			}
		})
	case !isFlag && kind == strings.ToLower(kind): // a word to be typed as it stands
		offers[kind] = ""
	}
}

// peek looks at the project, if there is one. Completion has nowhere to report.
func (a *program) peek(ctx context.Context, look func(*app.App)) {
	opts := a.options()
	lenient(&opts)
	if p, err := app.Open(ctx, opts); err == nil {
		look(p)
		_ = p.Close()
	}
}
