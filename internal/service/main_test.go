package service_test

import (
	"os"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/testkit/rig"
)

func TestMain(m *testing.M) { os.Exit(rig.Main(m)) }

// equal fails the test unless got is want.
func equal[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// contains fails the test unless text holds each of want.
func contains(t testing.TB, text string, want ...string) {
	t.Helper()
	for _, part := range want {
		if !strings.Contains(text, part) {
			t.Fatalf("want %q in:\n%s", part, text)
		}
	}
}

// refused fails the test unless err has the code.
func refused(t testing.TB, err error, code fault.Code) {
	t.Helper()
	if fault.CodeOf(err) != code {
		t.Fatalf("got %v, want a refusal with the code %s", err, code)
	}
}

// failure keeps only the error of a call.
func failure[T any](_ T, err error) error { return err }
