package plan

// Form is a way of writing a plan. The zero Form is Checklist, which is how a
// run that records none was read.
type Form string

// Checklist is our own form.
const Checklist Form = "checklist"

// ParseAs reads a plan of the given form.
func ParseAs(data []byte, _ Form) Plan { return Parse(data) }
