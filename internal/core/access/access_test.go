package access_test

import (
	"strings"
	"testing"

	"github.com/overstory-go/overstory/agents"
	"github.com/overstory-go/overstory/internal/base/fault"
	"github.com/overstory-go/overstory/internal/core/access"
	"github.com/overstory-go/overstory/internal/core/board"
	"github.com/overstory-go/overstory/mail"
)

func TestWhoMayDoWhat(t *testing.T) {
	manages := []string{agents.Builder}
	own, other := agents.Agent{Name: "b1", Parent: "me"}, agents.Agent{Name: "b2", Parent: "else"}
	for name, c := range map[string]struct {
		who   access.Caller
		may   string
		actor board.Role
	}{
		"nobody":      {access.Caller{}, "", ""},
		"no name":     {access.Agent("", agents.Role{Name: agents.Coordinator}), "", ""},
		"stranger":    {access.Agent("me", agents.Role{}), "work self", board.RoleAgent},
		"builder":     {access.Agent("me", agents.Role{Name: agents.Builder}), "work self", board.RoleAgent},
		"merger":      {access.Agent("me", agents.Role{Name: agents.Merger}), "work self land-own land-other", board.RoleAgent},
		"supervisor":  {access.Agent("me", agents.Role{Name: agents.Supervisor, Spawns: manages}), "work manage self direct-own land-own", board.RoleManager},
		"coordinator": {access.Agent("me", agents.Role{Name: agents.Coordinator, Spawns: manages}), "work manage decide self direct-own direct-other land-own land-other", board.RoleCoordinator},
		"owner":       {access.Owner(), "work manage decide own self another direct-own direct-other land-own land-other", board.RoleOwner},
		"program":     {access.Program(), "work manage decide own self another direct-own direct-other land-own land-other", board.RoleProgram},
	} {
		var may []string
		try := func(what string, err error) {
			if err == nil {
				may = append(may, what)
			} else if fault.CodeOf(err) != fault.Forbidden {
				t.Errorf("%s, %s: %v", name, what, err)
			}
		}
		as := func(name string) error {
			_, err := c.who.As(name)
			return err
		}
		try("work", c.who.May(access.Work, ""))
		try("manage", c.who.May(access.Manage, ""))
		try("decide", c.who.May(access.Decide, ""))
		try("own", c.who.May(access.Own, ""))
		try("self", as(""))
		try("another", as("else"))
		try("direct-own", c.who.MayDirect(own, ""))
		try("direct-other", c.who.MayDirect(other, ""))
		try("land-own", c.who.MayLand(own))
		try("land-other", c.who.MayLand(other))
		if got := strings.Join(may, " "); got != c.may || c.who.Actor("").Role != c.actor {
			t.Errorf("%s may %q as %q, want %q as %q", name, got, c.who.Actor("").Role, c.may, c.actor)
		}
	}
}

func TestEachSessionOfTheOwnerHasItsOwnAddress(t *testing.T) {
	one, two := access.Owner().LeadAddress("one"), access.Owner().LeadAddress("two")
	if one == two || !access.IsPerson(one) || access.Owner().LeadAddress("") != mail.Owner {
		t.Errorf("got %s and %s", one, two)
	}
	if got := access.Agent("me", agents.Role{}).LeadAddress("one"); got != "me" || access.IsPerson(got) {
		t.Errorf("an agent leads as %s", got)
	}
}
