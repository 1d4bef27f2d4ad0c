// Package e2e tests the whole program as its users run it: with real git, tmux,
// SQLite and agent CLIs. Only the model is scripted.
//
// A story that is a list of commands is a script in testdata. One that needs a
// model, a terminal or a race is a Go test on a world.
package e2e
