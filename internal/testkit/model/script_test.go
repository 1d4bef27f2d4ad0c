package model

import "testing"

func TestScriptsKeepEachAgentsPlace(t *testing.T) {
	script := Team(map[string]Script{
		"builder": Steps(Say("one"), Say("two")).On("gate failed", Say("fix")),
		"b3":      Steps(Say("mine")),
	})
	talks := map[string]*Conversation{}
	for i, turn := range []struct{ talk, agent, news, want string }{
		{"a", "b1", "start", "one"},
		{"b", "b2", "start", "one"},
		{"c", "b3", "start", "mine"},
		{"a", "b1", "the gate failed", "two"},
		{"a", "b1", "", "fix"},
		{"a", "b1", "", ""},
		{"a", "b1", "the gate failed", "fix"},
		{"afresh", "b1", "start", "one"},
	} {
		c := talks[turn.talk]
		if c == nil {
			c = &Conversation{}
			c.add(User, "[OVERSTORY] "+turn.agent+" (builder)")
			c.identify()
			talks[turn.talk] = c
		}
		c.add(Result, turn.news)
		if got := script(*c).text; got != turn.want {
			t.Errorf("turn %d: %q, want %q", i, got, turn.want)
		}
		if c.LastResult() != turn.news || c.Turns() > 0 && c.News() != turn.news {
			t.Errorf("turn %d: the news is %q", i, c.News())
		}
		c.add(Assistant, turn.want)
	}
}
