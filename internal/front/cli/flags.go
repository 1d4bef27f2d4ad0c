package cli

import (
	"math"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/base/reasoning"
)

// This file holds the kinds of flag, and the flags that several commands share.

func text(name, usage string, aliases ...string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, Aliases: aliases, Local: true}
}

func texts(name, usage string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, Local: true}
}

func toggle(name, usage string, aliases ...string) cli.Flag {
	return &cli.BoolFlag{Name: name, Usage: usage, Aliases: aliases, Local: true, HideDefault: true}
}

func number(name, usage string) cli.Flag {
	return &cli.IntFlag{Name: name, Usage: usage, Local: true, HideDefault: true, Validator: func(n int) error {
		if n < 0 {
			return fault.New(fault.Usage, "it cannot be negative")
		}
		return nil
	}}
}

func duration(name, usage string) cli.Flag {
	return &cli.DurationFlag{Name: name, Usage: usage, Local: true, HideDefault: true}
}

func runtimeFlag() cli.Flag { return text("runtime", "the agent CLI, by `NAME`") }

func modelFlag() cli.Flag { return text("model", "the `MODEL` for it to use") }

func reasoningFlag() cli.Flag {
	return &cli.StringFlag{Name: "reasoning", Usage: "how hard the model thinks, as `EFFORT`: " + reasoning.Levels, Local: true, Validator: reasoning.Check}
}

func contextSizeFlag() cli.Flag {
	return &cli.StringFlag{
		Name: "context-size", Usage: "compact a conversation to stay within `TOKENS`, such as 200k or 1m", Local: true,
		Validator: func(size string) error {
			if tokensIn(size) < 1000 {
				return fault.New(fault.Usage, "it must be a whole number of tokens, from 1k, such as 200k or 1m")
			}
			return nil
		},
	}
}

// tokensIn reads the value of contextSizeFlag, or returns 0.
func tokensIn(size string) int {
	size = strings.ToLower(size)
	if thousands, ok := strings.CutSuffix(size, "k"); ok {
		size = thousands + "000"
	} else if millions, ok := strings.CutSuffix(size, "m"); ok {
		size = millions + "000000"
	}
	if n, err := strconv.ParseUint(size, 10, 31); err == nil {
		return int(n)
	}
	return 0
}

func yoloFlag() cli.Flag {
	return toggle("yolo", "bypass the agent CLI's own permissions and sandbox; the guards stay on")
}

func onFlag() cli.Flag { return text("on", "run agents on `SITE`: local, or nomad for a cluster") }

func viaFlag() cli.Flag {
	return text("via", "land by `WAY`: local, push to the remote's branch, pr for one pull request, or prs for one a task (default: merge.via)")
}

func budgetFlag() cli.Flag {
	return &cli.FloatFlag{
		Name: "budget", Usage: "stop when its agents have spent `USD` dollars in all", Local: true, HideDefault: true,
		Validator: func(usd float64) error {
			if usd > 0 && !math.IsInf(usd, 0) {
				return nil
			}
			return fault.New(fault.Usage, "it must be a number above 0")
		},
	}
}

func reasonFlag() cli.Flag { return text("reason", "why, as `TEXT`") }

func yesFlag() cli.Flag { return toggle("yes", "do not ask first", "y") }
