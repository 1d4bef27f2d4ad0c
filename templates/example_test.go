package templates_test

import (
	"fmt"

	"github.com/overstory-go/overstory/templates"
)

func Example() {
	fmt.Print(templates.Overlay(templates.Assignment{
		Agent: "bucket", Role: "builder", TaskID: "t-12", Title: "Add a token bucket",
		Files: []string{"limit/"}, Gate: []string{"go test ./..."},
	}))
	// Output:
	// # Your assignment
	//
	// - Agent: bucket
	// - Role: builder
	// - Task: t-12
	// - Title: Add a token bucket
	//
	// ## Files
	//
	// You may change only these:
	//
	// - limit/
	//
	// ## Checks
	//
	// Work lands only if these pass:
	//
	// ```sh
	// go test ./...
	// ```
	//
	// ## Finishing
	//
	// Commit your work, then run `overstory task close t-12 --reason "SUMMARY"`.
}

func ExamplePrompt() {
	const prompt = "Find your task with {{TRACKER_CLI}} show.{{#MULCH}} Record what you learn.{{/MULCH}}"
	fmt.Println(templates.Prompt(prompt, templates.Vars{TrackerCLI: "bd"}))
	// Output:
	// Find your task with bd show.
}
