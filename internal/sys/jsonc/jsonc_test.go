package jsonc_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/sys/jsonc"
	"github.com/overstory-go/overstory/internal/testkit"
)

func TestAnEditThatIsUndoneLeavesEveryByte(t *testing.T) {
	const original = "\ufeff{\r\n\t// mine\r\n\t\"list\": [\r\n\t\t12345678901234567890 /* big */\r\n\t]\r\n}"
	doc, err := jsonc.Parse([]byte(original))
	testkit.Must(t, err)
	testkit.Must(t, doc.Append("ours", "list"))
	testkit.Must(t, doc.Append("ours", "a", "b"))

	got, err := jsonc.Object(doc.Bytes())
	testkit.Must(t, err)
	want := map[string]any{"list": []any{json.Number("12345678901234567890"), "ours"}, "a": map[string]any{"b": []any{"ours"}}}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("after the edit: %v", got)
	}

	ours := func(_ string, v any) bool { return v == "ours" }
	doc.Remove(ours, "list")
	doc.Remove(ours, "a", "b")
	if string(doc.Bytes()) != original {
		t.Errorf("after the undo: %q", doc.Bytes())
	}
}

func TestPlainJSONStaysPlain(t *testing.T) {
	for _, text := range []string{"", "{}", `{"a":{}}`, "{\"a\": {\"z\": 1 } }\n"} {
		doc, err := jsonc.Parse([]byte(text))
		testkit.Must(t, err)
		testkit.Must(t, doc.Set(true, "a", "b"))
		if !json.Valid(doc.Bytes()) || doc.Get("a", "b") != true {
			t.Errorf("%q became %q", text, doc.Bytes())
		}
		doc.Remove(func(key string, _ any) bool { return key == "b" }, "a")
		if !json.Valid(doc.Bytes()) {
			t.Errorf("%q ended as %q", text, doc.Bytes())
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\" 1}": "line 2", "[]": "object", "{\x00}\x00": "UTF-8",
		`{"a":` + strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000) + "}": "nested",
		`{"a":` + strings.Repeat("[", 2<<20):                                      "larger",
	} {
		if _, err := jsonc.Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", text, err)
		}
	}
	doc, err := jsonc.Parse([]byte(`{"a": 1} // no newline`))
	testkit.Must(t, err)
	if doc.Set(1, "a", "b") == nil || doc.Append(1, "a") == nil {
		t.Error("a number was taken for a container")
	}
}

func FuzzAnEditChangesNothingElse(f *testing.F) {
	f.Add("\ufeff{\"a\": [1, /* two */ 2,], // end\n}")
	f.Add(`{"hooks": {"x": {}}} // last`)
	f.Fuzz(func(t *testing.T, text string) {
		doc, err := jsonc.Parse([]byte(text))
		if err != nil {
			return
		}
		want := doc.Get().(map[string]any)
		testkit.Must(t, doc.Set(true, "hooks"))
		want["hooks"] = true
		edited, err := jsonc.Parse(doc.Bytes())
		testkit.Must(t, err)
		if got := edited.Get(); !reflect.DeepEqual(got, want) {
			t.Errorf("%q became %q", text, doc.Bytes())
		}
	})
}
