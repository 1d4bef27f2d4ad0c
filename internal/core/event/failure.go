package event

import "context"

// AddFailure logs err, unless it is nil, as a failure of the part of the program
// that who names. It is for failures that no caller waits to be told of.
func (l *Log) AddFailure(ctx context.Context, who string, err error) {
	if err != nil {
		_ = l.Add(ctx, Event{Kind: Failure, Level: Error, Text: who + ": " + err.Error()}) // there is nowhere else to say it
	}
}
