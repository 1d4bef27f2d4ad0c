package agentstate

// GivenUp starts the Note of an agent whose task was parked.
const GivenUp = "An earlier attempt was given up: "
