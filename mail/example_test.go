package mail_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/overstory-go/overstory/mail"
)

func Example() {
	dir, err := os.MkdirTemp("", "mail")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()

	ctx := context.Background()
	store, err := mail.Open(ctx, filepath.Join(dir, "mail.db"), mail.Options{NewID: func() string { return "msg-1" }})
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = store.Close() }()

	_, err = store.Send(ctx, mail.Draft{
		From: "builder", To: "lead", Type: mail.WorkerDone,
		Subject: "Parser", Body: "The parser is done.",
		Payload: mail.Payload{TaskID: "t-12", ExitCode: new(0)}.JSON(),
	})
	if err != nil {
		log.Panic(err)
	}

	// The second check finds nothing: the first one took the message.
	for range 2 {
		err = store.Check(ctx, "lead", func(unread []mail.Message) (int, error) {
			text, taken := mail.Render(unread, 10_000)
			fmt.Print(text)
			return taken, nil
		})
		if err != nil {
			log.Panic(err)
		}
	}
	// Output:
	// 🚨 PRIORITY: worker_done message from builder — "Parser"
	//
	// 📬 You have 1 new message:
	//
	// --- From: builder (worker_done) ---
	// Subject: Parser
	// The parser is done.
	// Payload: {"beadId":"t-12","exitCode":0,"taskId":"t-12"}
	// [Reply with: overstory mail reply msg-1 --body "..."]
}

func ExampleDraft_Validate() {
	draft := mail.Draft{From: "builder", To: "lead", Subject: "The whole log", Body: strings.Repeat("x", mail.MaxBody+1)}
	if errors.Is(draft.Validate(), mail.ErrLimit) {
		draft.Body = "It is in build.log."
	}
	fmt.Println(draft.Body, draft.Validate())
	// Output: It is in build.log. <nil>
}
