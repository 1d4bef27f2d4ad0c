package cli

import "strings"

// examples are shown by help and by the command reference. A test parses each,
// and demands one for every command.
const examples = `
overstory run plan.md
overstory run plan.md --parallel 8 --gate 'make test' --budget 20
overstory run plan.md --detach
overstory run plan.md --on nomad --parallel 40
overstory run list
overstory run show t-1
overstory run complete
overstory plan new 'Add rate limiting to the API'
overstory plan import --label agents --out plan.md
overstory plan import 12 15
overstory plan start --body-file .overstory/scratch/plan.md
overstory plan status plan.md
overstory plan accept plan.md
overstory retry plan.md:2 --note 'The fixture is in testdata/tax.csv'
overstory retry t-3
overstory skip plan.md:2
overstory revert plan.md:3 --reason 'It broke the nightly build'

overstory status
overstory status --watch
overstory report
overstory report plan.md --markdown
overstory dashboard
overstory serve --addr 127.0.0.1:7321
overstory attach parser
overstory diff parser --stat
overstory diff plan.md:2
overstory inspect parser
overstory inspect plan.md:2
overstory costs --by-capability
overstory stop parser
overstory stop --all
overstory resume parser

overstory feed --follow
overstory logs --agent parser --since 10m
overstory errors --since 1d
overstory trace t-4
overstory replay --run t-1 --since 14:00 --until 14:30
overstory metrics --last 5

overstory coordinator start 'Move the API to version 2'
overstory coordinator stop
overstory coordinator status
overstory supervisor start --task t-4 --name api
overstory supervisor stop --name api
overstory supervisor status
overstory monitor start --no-attach
overstory monitor stop
overstory monitor status
overstory agents discover --capability builder
overstory agents roles
overstory spec write t-4 --body-file parser.md
overstory nudge parser 'Are you stuck?'
overstory prime --agent parser
overstory checkpoint save --summary 'The lexer is done' --pending 'Error recovery'
overstory checkpoint show parser
overstory checkpoint clear parser
overstory sling t-4 --name parser --files parser/
overstory sling t-5 --name tidy --run 'gofmt -w .'
overstory scope add parser docs/grammar.md
overstory scope request config/load.go --why 'The rate has to come from the configuration'

overstory task create 'Parse dates' --priority P1 --files parser/
overstory task show t-4
overstory task list --all parser
overstory task ready
overstory task similar 'Parse times'
overstory task labels
overstory task update t-4 --priority P0
overstory task close t-4 --reason 'Dates parse, with tests'
overstory task sync
overstory task comment t-4 'Leap years too'
overstory task check t-4 1 2
overstory task link t-4 t-5
overstory task unlink t-4 t-5
overstory task split t-4 'Parse days' 'Parse zones'
overstory task claim t-4
overstory task release t-4 --reason 'No time today'
overstory task pause t-4
overstory task resume t-4
overstory task cancel t-4 --reason 'A library does it'
overstory task restore t-4 --reason 'The library does not'
overstory task reopen t-4 --reason 'Zones are still wrong'
overstory task confirm t-6
overstory task dismiss t-6
overstory task delete t-6
overstory task request t-4 blocked --reason 'It needs the lexer' --by t-3

overstory board
overstory board inbox
overstory board accept r-7
overstory board reject r-7 --reason 'It has no tests'
overstory board approve t-1 --parallel 4
overstory board pause t-1
overstory board resume t-1
overstory board export t-1 --out plan.md
overstory board changes --since 120
overstory board settings --accept 'make check'
overstory board import-kb ../kb
overstory board purge
overstory board unassign

overstory mail send --to parser --subject 'Time zones' --body 'Assume UTC.'
overstory mail check
overstory mail wait --timeout 10m
overstory mail list --from parser --unread
overstory mail read msg-k3x9q2m7a1bc
overstory mail reply msg-k3x9q2m7a1bc --body 'Yes, go ahead.'
overstory mail purge --days 30
overstory group create dates t-4 t-5
overstory group add dates t-6
overstory group remove dates t-6
overstory group status dates
overstory group list
overstory merge --all --dry-run
overstory merge --branch overstory/parser/t-4
overstory worktree list
overstory worktree clean --completed

overstory hooks install --runtime claude
overstory hooks uninstall
overstory hooks status
overstory boulder start plan.md --session 4f2a
overstory boulder status
overstory boulder list --all
overstory boulder resume --session 9c1e
overstory boulder task 2 --start
overstory boulder complete
overstory boulder clear
overstory state read ralph
overstory state write ralph '{"active": true}'
overstory state clear ralph
overstory state list-active
overstory state status
overstory mcp

overstory init --gate 'go test ./...' --trust
overstory config get run.parallel
overstory config set budget.maxUsd 50
overstory doctor
overstory doctor --fix
overstory disk
overstory clean --scratch --saved
overstory clean --discard saved/builder-3/1
overstory clean --logs --mail
overstory clean --all
overstory watch --background
overstory hook pre-tool-use < call.json
overstory completion bash >> ~/.bashrc
overstory completion zsh > ~/.zfunc/_overstory
overstory completion fish > ~/.config/fish/conf.d/overstory.fish
overstory help task close
`

// examplesOf returns the first few examples of a command, or of those under it.
func examplesOf(fullName string) (lines []string) {
	const most = 3
	for line := range strings.SplitSeq(examples, "\n") {
		if strings.HasPrefix(line+" ", fullName+" ") && len(lines) < most {
			lines = append(lines, line)
		}
	}
	return lines
}
