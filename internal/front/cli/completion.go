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
	"github.com/overstory-go/overstory/internal/service/status"
)

// The scripts speak the library's protocol: the words so far, "--" if a flag has
// been begun, and its marker. Its own scripts know one name only, and the one
// for bash evaluates the half-written line. Ours also pass the word that is being
// written, in envWord, and know that "\:" is a colon within an offer.
const (
	envWord = "OVERSTORY_COMPLETING"

	bashCompletion = `_overstory() {
	local words=() word=${COMP_WORDS[0]} i line kept=
	for ((i = 1; i <= COMP_CWORD; i++)); do
		# Bash breaks plan.md:2 into three words, and replaces only the last.
		if [[ ${COMP_WORDS[i]} == : || ${COMP_WORDS[i-1]} == : ]]; then
			word+=${COMP_WORDS[i]} kept=${word%:*}:
		else
			words+=("$word") word=${COMP_WORDS[i]} kept=
		fi
	done
	[[ $word == -* ]] && words+=(--)
	COMPREPLY=()
	while IFS= read -r line; do
		line=${line//\\:/$'\t'} line=${line%%:*} line=${line//$'\t'/:}
		[[ $line == "$word"* ]] && COMPREPLY+=("$(printf %q "${line#"$kept"}")")
	done < <(` + envWord + `=$word "${words[@]}" --generate-shell-completion 2>/dev/null)
	return 0
}
complete -o default -F _overstory overstory ov
`
	zshCompletion = `#compdef overstory ov
_overstory() {
	local -a before=("${(@)words[1,CURRENT-1]}") offers
	[[ $words[CURRENT] == -* ]] && before+=(--)
	offers=(${(f)"$(` + envWord + `=$words[CURRENT] "${before[@]}" --generate-shell-completion 2>/dev/null)"})
	_describe overstory offers || _files
}
if [[ $funcstack[1] == _overstory ]]; then _overstory; else compdef _overstory overstory ov; fi
`
	fishCompletion = `function __overstory
	set -l words (commandline -opc)
	set -l word (commandline -ct)
	string match -q -- '-*' "$word"; and set -a words --
	set -lx ` + envWord + ` "$word"
	set -l offers ($words --generate-shell-completion 2>/dev/null | string replace -r -- '(?<!\\\\):' \t | string replace -a -- '\\:' :)
	set -q offers[1]; and printf '%s\n' $offers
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
		Description: "It completes commands, flags, agents, task ids and names such as plan.md:2, for overstory and for ov.",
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
		a.offer(ctx, offers, flags[i].Names()[0], placeholder(flags[i].(cli.DocGenerationFlag)))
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
		a.offer(ctx, offers, "", argPlaceholder(c, c.NArg()))
	}
	for _, word := range slices.Sorted(maps.Keys(offers)) {
		fmt.Fprintln(a.Stdout, strings.Join(strings.Fields(tui.Plain(strings.ReplaceAll(word, ":", `\:`)+":"+offers[word])), " "))
	}
}

// offer adds the words for a placeholder of a flag or, without one, of an argument.
// Where it knows of none, the shell offers files.
func (a *program) offer(ctx context.Context, offers map[string]string, flag, placeholder string) {
	if flag == "runtime" {
		for _, name := range runtime.Names() {
			offers[name] = ""
		}
	}
	if flag == "branch" || flag == "into" {
		a.peek(ctx, func(p *app.App) {
			branches, _ := p.Status.Branches(ctx)
			for _, branch := range branches {
				offers[branch] = ""
			}
		})
	}
	if lookupFor(placeholder) != nil {
		a.peek(ctx, func(p *app.App) { a.offerNames(ctx, offers, p, placeholder) })
	}
	for word := range strings.SplitSeq(placeholder, "|") {
		if flag == "" && word != "" && word == strings.ToLower(word) { // it is to be typed as it stands
			offers[word] = ""
		}
	}
}

// offerNames adds the agents or the tasks that a placeholder asks for. Once a word has been
// begun, it adds all else that they go by, which would only crowd the first list.
func (a *program) offerNames(ctx context.Context, offers map[string]string, p *app.App, placeholder string) {
	begun, kinds := a.Env.Get(envWord) != "", strings.Split(placeholder, "|")
	if begun || slices.Contains(kinds, "AGENT") {
		team, _ := p.Status.AgentsAsRecorded(ctx)
		for _, agent := range team {
			offers[agent.Name] = agent.Role + ", " + status.OwnState(agent)
		}
	}
	if begun || slices.ContainsFunc(kinds, isCard) {
		all, _ := p.Tasks.List(ctx, board.Filter{}, true)
		for _, task := range all {
			offers[task.ID] = task.Name()
		}
	}
	if begun {
		rows, _ := p.Names.Rows(ctx)
		for name, card := range rows {
			offers[name] = card.TaskID() + " " + card.Title
		}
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
