package access

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/overstory-go/overstory/mail"
)

// A person's session that delegates is a lead. It has an address of its own, so
// that two sessions never get each other's mail, and keeps it when it is resumed.
const leadPrefix = "session-"

// LeadAddress returns where the caller hears of what it delegates from the given
// conversation, which may be unknown.
func (c Caller) LeadAddress(conversation string) string {
	if !c.IsOwner() || conversation == "" {
		return c.Address()
	}
	sum := sha256.Sum256([]byte(conversation))
	return fmt.Sprintf("%s%x", leadPrefix, sum[:4])
}

// IsLead reports whether an address is that of one of the owner's sessions.
func IsLead(address string) bool { return strings.HasPrefix(address, leadPrefix) }

// IsPerson reports whether an address is the owner's or one of their sessions'.
func IsPerson(address string) bool { return address == mail.Owner || IsLead(address) }
