// Package project opens a project and holds each operation that spans its
// stores, once, for every front end. It is where the caller's rights are
// checked.
//
// An operation reads and runs git first, then makes all its writes in one call
// of write, which afterwards sends the mail that they posted. The files, by what
// they serve, where a name stands for NAME_*.go too:
//
//	opening     project init caller outbox loop moved text
//	plans       order plans rerun ticks report runs planner works
//	agents      team summon workers pane hook guard checkpoint prime diff worktrees
//	mail        mail protocol dispatch nudge groups
//	tasks       tasks cards claim requests approve inbox finish evidence revert transfer
//	landing     merge forecast landing resolver red
//	cluster     remote placement shared
//	the loop    facts acts
//	limits      spend budget runaway
//	watching    snapshot needs overview inspection history costs notify
//	repair      doctor reset
//	delegation  delegate outcome letter crew lead
//	trackers    mirror heed
//	old folders moveover intake imported oldhook
package project
