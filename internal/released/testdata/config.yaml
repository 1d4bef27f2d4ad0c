# Every key that the release reads, none with its default, and those that it accepts and ignores.
project:
  name: letters
  canonicalBranch: trunk
  qualityGates: [make lint, {name: tests, command: make test, description: All of them}]
  root: .
  defaultProfile: old
run: {parallel: 3}
agents:
  maxConcurrent: 5
  maxDepth: 3
  maxSessionsPerRun: 40
  timeLimit: 1h30m
  yolo: true
  baseDir: roles
  manifestPath: manifest.json
  staggerDelayMs: 1
  maxAgentsPerLead: 1
watchdog:
  silence: 90s
  backoff: 2m
  tier0Enabled: true
  tier0IntervalMs: 1
  tier1Enabled: true
  tier1IntervalMs: 1
  tier2Enabled: true
  staleThresholdMs: 1
  zombieThresholdMs: 1
  nudgeIntervalMs: 1
  rpcTimeoutMs: 1
  triageTimeoutMs: 1
  maxEscalationLevel: 1
  notifyParentOnDeath: true
notify: {command: "true"}
worktrees: {baseDir: trees, copy: [.env], setup: make deps}
merge:
  auto: true
  strategy: squash
  sharedFiles: ["**/deps.lock"]
  autoResolveEnabled: false
  aiResolveEnabled: false
  reimagineEnabled: true
  regenerate: {"**/deps.lock": make deps}
  gateTimeout: 1m
  resolveTimeout: 2m
  reimagineTimeout: 3m
runtime:
  default: codex
  capabilities: {scout: mine}
  codex: {path: bin/codex, args: [--add-dir, cache]}
  mine: {command: [my-agent, "{prompt}"], ready: "^ready$"}
  printCommand: old
  shellInitDelayMs: 1
  claudeHeadlessByDefault: true
  pi: {provider: old, modelMap: {big: small}}
models: {builder: own/small}
providers:
  own: {type: gateway, baseUrl: "http://gateway.invalid", authTokenEnv: OWN_TOKEN}
budget: {maxUsd: 50, agentMaxUsd: 2.5}
prices:
  small: {input: 1, output: 2, cacheRead: 0.25, cacheWrite: 1.5}
guards:
  deny:
    - {command: terraform apply, reason: only CI deploys}
    - {path: migrations/**, roles: [builder]}
cluster:
  listen: 127.0.0.1:7000
  advertise: hub.invalid
  maxAgents: 10
  cpu: 500
  memory: 512
  datacenters: [north]
  nodePool: agents
  constraints: ["${attr.kernel.name} = linux"]
  lostAfter: 5m
  program: ov
  user: agent
  dir: /srv/clones
  env: {COLOUR: green}
  trust: true
taskTracker: {backend: board, enabled: false}
mulch: {enabled: false, domains: [letters], primeFormat: xml}
logging: {verbose: true}
coordinator: {exitTriggers: {allAgentsDone: true}}
