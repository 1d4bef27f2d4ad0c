package safefile

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func appendTo(path, text string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func fileWith(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "plan")
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAmendKeepsWhatIsWrittenWhileItThinks(t *testing.T) {
	const old, saved = "one open\n", "new\none open\n"
	for how, c := range map[string]struct {
		write func(path string) error
		want  string
	}{
		"nothing":  {func(string) error { return nil }, old},
		"appended": {func(path string) error { return appendTo(path, "new\n") }, old + "new\n"},
		"saved":    {func(path string) error { return os.WriteFile(path, []byte(saved), 0o644) }, saved},
		"replaced": {func(path string) error { return Write(path, []byte(saved), 0o644) }, saved},
	} {
		for _, word := range []string{"done", "ok", "finished"} {
			path := fileWith(t, old)
			once := sync.OnceValue(func() error { return c.write(path) })
			err := Amend(t.Context(), path, 100, func(data []byte) ([]byte, error) {
				return bytes.Replace(data, []byte("open"), []byte(word), 1), once()
			})
			got, _ := os.ReadFile(path)
			if want := strings.Replace(c.want, "open", word, 1); err != nil || string(got) != want {
				t.Errorf("%s: got %q (%v), want %q", how, got, err, want)
			}
		}
	}
}

func TestAmendLosesNoLineThatIsAppended(t *testing.T) {
	const boxes = 200
	for _, box := range []string{"[ ]", "[]"} {
		path, done := fileWith(t, strings.Repeat(box+"\n", boxes)), make(chan struct{})
		want := bytes.NewBufferString(strings.Repeat("[x]\n", boxes))
		var person sync.WaitGroup
		person.Go(func() {
			for i := 0; i < 20_000; i++ {
				select {
				case <-done:
					return
				default:
				}
				line := fmt.Sprintln("note", i)
				want.WriteString(line)
				if err := appendTo(path, line); err != nil {
					t.Error(err)
				}
			}
		})
		for range boxes {
			tick := func(data []byte) ([]byte, error) { return bytes.Replace(data, []byte(box), []byte("[x]"), 1), nil }
			if err := Amend(t.Context(), path, 1<<20, tick); err != nil {
				t.Error(err)
			}
		}
		close(done)
		person.Wait()
		if got, _ := os.ReadFile(path); !bytes.Equal(got, want.Bytes()) {
			t.Errorf("%s: the file has %d bytes, and not the %d that were written", box, len(got), want.Len())
		}
	}
}

func TestAmendMakesNoFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "plan")
	err := Amend(t.Context(), path, 100, func([]byte) ([]byte, error) { return []byte("new"), nil })
	if !errors.Is(err, fs.ErrNotExist) || Exists(path) {
		t.Errorf("got %v", err)
	}
}
