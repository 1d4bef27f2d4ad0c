package session

import "testing"

func TestWhichLastWordsAreAQuestion(t *testing.T) {
	for words, want := range map[string]string{
		"Should I keep the old name?":                          "Should I keep the old name?",
		"Two ways.\n\n**Which one?**\n\n1. A map\n2. A list\n": "**Which one?**",
		"Is it `a?.b` or `c`? I will wait.":                    "Is it `a?.b` or `c`? I will wait.",
		"Let me know which you prefer.":                        "Let me know which you prefer.",
		"Je garde l'ancien nom ?\r\n":                          "Je garde l'ancien nom ?\r",
		"どちらにしますか？":                                            "どちらにしますか？",
		"":                                                     "",
		"Done. Let me know if you need more.":                  "",
		"It calls /search?q=1 now.":                            "",
		"The pattern is `colou? r` now.":                       "",
		"```\nx = ok ? a : b\n```\nThat is all.":               "",
		"Why did it fail?\n1\n2\n3\n4\n5\n6\n7\n8\n9\nFixed.":  "",
	} {
		if got := questionIn(words); got != want {
			t.Errorf("%q: got %q, want %q", words, got, want)
		}
	}
}
