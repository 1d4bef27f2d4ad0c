package cli

import (
	"math"

	"github.com/urfave/cli/v3"

	"github.com/overstory-go/overstory/internal/base/fault"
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

func yoloFlag() cli.Flag {
	return toggle("yolo", "bypass the agent CLI's own permissions and sandbox; the guards stay on")
}

func onFlag() cli.Flag { return text("on", "run agents on `SITE`: local, or nomad for a cluster") }

func viaFlag() cli.Flag {
	return text("via", "land by `WAY`: local, or push to land on the remote's branch (default: merge.via)")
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
