package mail_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/sys/sqlite"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/mail"
)

// office is a store whose nth message has the id n and is sent n hours after start.
type office struct {
	*mail.Store
	t    testing.TB
	path string
}

func start() time.Time { return time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC) }

func newOffice(t testing.TB) office {
	sent, path := 0, filepath.Join(t.TempDir(), "mail.db")
	store, err := mail.Open(t.Context(), path, mail.Options{
		NewID: func() string { sent++; return fmt.Sprint(sent) },
		Now:   func() time.Time { return start().Add(time.Duration(sent) * time.Hour) },
	})
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, store.Close()) })
	return office{store, t, path}
}

func (o office) send(from, to string, kind mail.Type) mail.Message {
	o.t.Helper()
	m, err := o.Send(o.t.Context(), mail.Draft{From: from, To: to, Type: kind, Subject: "s", Body: "b"})
	testkit.Must(o.t, err)
	return m
}

func (o office) reply(id, from string) mail.Message {
	o.t.Helper()
	m, err := o.Reply(o.t.Context(), id, from, "answer")
	testkit.Must(o.t, err)
	return m
}

// ids returns the ids of messages, separated by spaces.
func (o office) ids(messages []mail.Message, err error) string {
	o.t.Helper()
	testkit.Must(o.t, err)
	var ids []string
	for _, m := range messages {
		ids = append(ids, m.ID)
	}
	return strings.Join(ids, " ")
}

// check takes some of an inbox and returns the ids that it was offered.
func (o office) check(agent string, take int) string {
	o.t.Helper()
	var offered []mail.Message
	err := o.Check(o.t.Context(), agent, func(unread []mail.Message) (int, error) { offered = unread; return take, nil })
	return o.ids(offered, err)
}

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestAMessageComesBackAsItWasSent(t *testing.T) {
	o := newOffice(t)
	sent, err := o.Send(t.Context(), mail.Draft{From: "a", To: "b", Subject: "it's", Body: "\x00\xff" + strings.Repeat("x", mail.MaxBody-2), Payload: []byte("[1, 2]")})
	testkit.Must(t, err)
	got, err := o.Get(t.Context(), sent.ID)
	if err != nil || !reflect.DeepEqual(got, sent) {
		t.Errorf("the message changed (%v)", err)
	}

	got.Body = "<b>"
	data, _ := got.MarshalJSON()
	expect(t, "JSON", string(data), `{"id":"1","from":"a","to":"b","subject":"it's","body":"<b>","type":"status","priority":"normal",`+
		`"threadId":null,"payload":"[1,2]","read":false,"createdAt":"2026-01-02T01:00:00.000Z"}`)
	var again mail.Message
	testkit.Must(t, json.Unmarshal(data, &again))
	expect(t, "from JSON", again, got)

	_, err = o.Get(t.Context(), "msg-none")
	expect(t, "an unknown id", fault.CodeOf(err), fault.NotFound)
	expect(t, "marking an unknown id", fault.CodeOf(o.MarkRead(t.Context(), "msg-none")), fault.NotFound)
}

func TestSendAllIsAtomicAndKeysMakeItSafeToRepeat(t *testing.T) {
	o := newOffice(t)
	keyed := mail.Draft{From: "a", To: "b", Key: "merged t-1"}
	if _, err := o.SendAll(t.Context(), []mail.Draft{keyed, {From: "a"}}); err == nil {
		t.Error("a draft without a recipient was sent")
	}
	expect(t, "after a refusal", o.ids(o.List(t.Context(), mail.Filter{})), "")
	for _, want := range []string{"1 2 1", "1 3 1"} {
		expect(t, "sent", o.ids(o.SendAll(t.Context(), []mail.Draft{keyed, {From: "a", To: "c"}, keyed})), want)
	}
	expect(t, "delivered", o.check("b", 9), "1")
}

func TestCheckMarksOnlyWhatWasTaken(t *testing.T) {
	o := newOffice(t)
	for _, to := range []string{"b", "c", "b", "b"} {
		o.send("a", to, mail.Status)
	}
	expect(t, "taking none", o.check("b", 0), "1 3 4")
	broken := errors.New("broken pipe")
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := o.Check(ctx, "b", func([]mail.Message) (int, error) { cancel(); return 1, broken }); !errors.Is(err, broken) {
		t.Errorf("a failed delivery gives %v", err)
	}
	inboxes, err := o.Unread(t.Context())
	testkit.Must(t, err)
	expect(t, "inbox", inboxes["b"], mail.Inbox{Count: 2, Oldest: start().Add(3 * time.Hour), Newest: "4"})

	testkit.Must(t, errors.Join(o.MarkRead(t.Context(), "2"), o.MarkRead(t.Context(), "2")))
	expect(t, "taking all", o.check("b", 9), "3 4")
	expect(t, "afterwards", o.check("b", 9), "")
	inboxes, _ = o.Unread(t.Context())
	expect(t, "inboxes", inboxes, map[string]mail.Inbox{})
}

func TestAnEmptyInboxNeedsNoWriteLock(t *testing.T) {
	o := newOffice(t)
	o.send("a", "c", mail.Status)
	db, err := sqlite.Open(t.Context(), o.path, sqlite.Schema{Owner: "test"})
	testkit.Must(t, err)
	defer func() { _ = db.Close() }()
	testkit.Must(t, db.Write(t.Context(), func(context.Context) error {
		expect(t, "while another writes", o.check("b", 9), "")
		return nil
	}))
}

func TestRepliesAndWhatIsUnanswered(t *testing.T) {
	o := newOffice(t)
	o.send("a", "b", mail.Question)
	o.send("a", "b", mail.Escalation)
	o.send("a", "b", mail.Status)
	unanswered := func() string { return o.ids(o.Unanswered(t.Context())) }

	o.check("b", 9)
	expect(t, "the asker's own reply goes to", o.reply("1", "a").To, "b")
	o.reply("1", "bystander")
	expect(t, "after reading, and replies from others", unanswered(), "1 2")

	expect(t, "a reply to a reply", o.reply("4", "b"), mail.Message{
		ID: "6", From: "b", To: "a", Subject: "Re: Re: s", Body: "answer", Type: mail.Question, Priority: mail.Normal,
		ThreadID: "1", CreatedAt: start().Add(6 * time.Hour),
	})
	expect(t, "after the recipient's reply", unanswered(), "2")
	o.reply("2", mail.Owner)
	expect(t, "after the owner's", unanswered(), "")
}

func TestList(t *testing.T) {
	o := newOffice(t)
	o.send("a", "b", mail.Question)
	o.send("a", "c", mail.Status)
	o.reply("1", "b")
	o.send("c", "b", mail.Status)
	o.check("b", 1)
	for filter, want := range map[mail.Filter]string{
		{}:                                      "4 3 2 1",
		{Limit: 2}:                              "4 3",
		{From: "a"}:                             "2 1",
		{From: "a", To: "b"}:                    "1",
		{Type: mail.Status}:                     "4 2",
		{Unread: true}:                          "4 3 2",
		{Unread: true, To: "b"}:                 "4",
		{Thread: "1"}:                           "3 1",
		{Thread: "1", Unread: true, From: "b"}:  "3",
		{Unread: true, Type: mail.Question}:     "3",
		{To: "b", Type: mail.Status, From: "a"}: "",
	} {
		expect(t, fmt.Sprintf("%+v", filter), o.ids(o.List(t.Context(), filter)), want)
	}
}

func TestPurge(t *testing.T) {
	for filter, left := range map[mail.PurgeFilter]string{
		{}:                                 "4 3 2 1",
		{All: true}:                        "",
		{Agent: "b"}:                       "2",
		{OlderThan: time.Hour}:             "4 3",
		{OlderThan: time.Hour, Agent: "b"}: "4 3 2",
	} {
		o := newOffice(t)
		for _, pair := range []string{"ab", "ac", "bc", "ab"} {
			o.send(pair[:1], pair[1:], mail.Status)
		}
		purged, err := o.Purge(t.Context(), filter)
		expect(t, "refused", err != nil, filter == mail.PurgeFilter{})
		expect(t, fmt.Sprintf("%+v", filter), o.ids(o.List(t.Context(), mail.Filter{})), left)
		inboxes, err := o.Unread(t.Context())
		testkit.Must(t, err)
		expect(t, "purged and still unread", purged+inboxes["b"].Count+inboxes["c"].Count, 4)
	}
}

func TestImportKeepsMessagesAsTheyAre(t *testing.T) {
	o := newOffice(t)
	old := []mail.Message{
		{ID: "late", From: "b", To: "a", Type: mail.Question, ThreadID: "early", CreatedAt: start().Add(time.Second)},
		{ID: "early", From: "a", To: "b", Type: mail.Question, Read: true, Payload: []byte("not JSON"), CreatedAt: start()},
	}
	testkit.Must(t, errors.Join(o.Import(t.Context(), old), o.Import(t.Context(), old)))
	got, err := o.List(t.Context(), mail.Filter{})
	testkit.Must(t, err)
	expect(t, "imported twice", got, old)
	expect(t, "unanswered", o.ids(o.Unanswered(t.Context())), "")
	expect(t, "unread", o.check("a", 9)+o.check("b", 9), "late")
}

// BenchmarkStored compares each call on a small store and on a huge one. Half
// of the mail is unread, in other inboxes.
func BenchmarkStored(b *testing.B) {
	for _, size := range []int{100, 1_000_000} {
		ctx, o := b.Context(), newOffice(b)
		db, err := sqlite.Open(ctx, o.path, sqlite.Schema{Owner: "test"})
		testkit.Must(b, err)
		_, err = db.Exec(ctx, `
			WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)
			INSERT INTO messages (id, from_agent, to_agent, subject, body, read)
			SELECT printf('old-%07d', i), 'a', char(98 + i % 4), 's', 'b', i % 4 < 2 FROM n`, size)
		testkit.Must(b, errors.Join(err, db.Close()))
		for name, call := range map[string]func(){
			"send and check": func() { o.send("a", "b", mail.Status); o.check("b", 1) },
			"empty check":    func() { o.check("c", 1) },
			"list":           func() { o.ids(o.List(ctx, mail.Filter{To: "c", Limit: 20})) },
			"list unread":    func() { o.ids(o.List(ctx, mail.Filter{Unread: true, Limit: 20})) },
			"list thread":    func() { o.ids(o.List(ctx, mail.Filter{Thread: "old-0000001"})) },
			"unanswered":     func() { o.ids(o.Unanswered(ctx)) },
			"unread":         func() { _, err := o.Unread(ctx); testkit.Must(b, err) },
		} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for b.Loop() {
					call()
				}
			})
		}
	}
}
