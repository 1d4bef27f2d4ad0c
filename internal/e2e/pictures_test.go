package e2e

import (
	"fmt"
	"html"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/overstory-go/overstory/internal/service/status"
	"github.com/overstory-go/overstory/internal/testkit"
	"github.com/overstory-go/overstory/internal/testkit/browser"
	"github.com/overstory-go/overstory/internal/testkit/model"
)

const picturedPlan = `# Rate limiting

## TODOs
- [ ] 1. Add a token bucket
  - files: limit/bucket.go
- [ ] 2. Read limits from the config
  - files: config/limits.go
- [ ] 3. Keep a bucket for each client
  - after: 1
  - files: limit/store.go
- [ ] 4. Count refusals in the metrics
  - after: 1
  - files: metrics/refusals.go
- [ ] 5. Limit the HTTP server
  - after: 2, 3
  - files: server/limit.go
- [ ] 6. Limit the gRPC server
  - after: 2, 3
  - files: rpc/limit.go
- [ ] 7. Back off in the client
  - after: 3
  - files: client/retry.go
- [ ] 8. Add a load test
  - after: 5, 6, 7
  - files: load/load.go
- [ ] 9. Document the limits
  - after: 4, 5
  - files: docs/limits.go
`

const picturedCode = `package %s

// Allow reports whether the client may make a request now.
func Allow(client string) bool {
	return buckets.For(client).Take(1)
}
`

// TestPictures takes the manual's pictures, into the folder that TEST_PICTURES
// names. They show real Claude Code, talking to a scripted model.
func TestPictures(t *testing.T) {
	dir := os.Getenv("TEST_PICTURES")
	if dir == "" {
		t.Skip("TEST_PICTURES is not set")
	}
	scripts := map[string]model.Script{}
	for i, match := range regexp.MustCompile(`files: (\w+)(.*)`).FindAllStringSubmatch(picturedPlan, -1) {
		usage := model.Usage{Input: 9000, Output: 2500 + 900*int64(i*7%5), CacheRead: 80000}
		steps := []model.Step{model.Bash("git log --oneline -3"), model.Write(match[1]+match[2], fmt.Sprintf(picturedCode, match[1])).Using(usage)}
		switch task := i + 1; task {
		case 5:
			steps = append(steps, model.Bash(`overstory mail send --to orchestrator --type question --subject "Should health checks be limited too?" `+
				`--body "The load balancer calls /healthz twice a second from one address, which would use up its bucket. I would exempt it."`),
				model.Say("I have asked whether health checks are exempt, and will go on when the answer comes."))
		case 6, 7:
			steps = append(steps, model.Bash("go test ./"+match[1]+"/"))
		default:
			steps = append(steps, model.Bash("sleep "+strconv.Itoa(2+task*5%7)), finish("Done"))
		}
		scripts[fmt.Sprint("builder-", i+2)] = model.Steps(steps...)
	}
	bin := t.TempDir() // with a go whose tests last as long as the pictures take
	testkit.Must(t, os.WriteFile(filepath.Join(bin, "go"), []byte("#!/bin/sh\ncase $2 in ./...) sleep 2;; *) sleep 115;; esac\n"), 0o700))
	w, _ := newModelWorld(t, model.Team(scripts), "go test ./...", "claude")
	w.Env = w.Env.With("PATH=" + bin + ":" + w.Env.Get("PATH"))
	w.Run("config", "set", "project.name", "gateway")
	w.Run("config", "set", "run.commitTicks", "true")
	w.Run("config", "set", "models.builder", "claude-sonnet-5-5")
	w.Write("plan.md", picturedPlan)
	w.Commit("Plan")

	run := w.openWindow(92, 28, `echo '$ overstory run plan.md'; overstory run plan.md`)
	w.awaitNeeds(status.NeedQuestion)
	run.shows("4/9 landed", "mail reply", "go test ./rpc/", "go test ./client/")
	dashboard := w.openWindow(150, 30, "overstory dashboard")
	dashboard.shows("1 thing needs you")
	dashboard.press("2")
	dashboard.shows("builder on claude", "Begin.")

	tab := browser.Open(t)
	save := func(name string) {
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name+".png"), tab.Picture(), 0o644))
	}
	for name, win := range map[string]window{"run": run, "dashboard": dashboard} {
		win.drawIn(tab, name)
		save(name)
	}
	address, _ := w.serve()
	tab.Resize(1280, 1170, 1.25)
	tab.Visit(address.String())
	tab.Await(".task[data-state=landed]", "token bucket")
	save("page")
	tab.Prefer("dark")
	save("page-dark")

	tab.Prefer("light")
	tab.Resize(1280, 680, 1.25)
	tab.Visit(reviewToPicture(t, bin))
	tab.Click(".need button", "Review")
	tab.Await("dialog", "The gate passes")
	tab.Await("dialog .file", "limit.go")
	save("page-review")
}

// reviewToPicture returns the address of a page on which one task waits for a review.
func reviewToPicture(t *testing.T, bin string) string {
	const before = `package server

func limited(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !limit.Allow(r.RemoteAddr) {
			http.Error(w, "slow down", http.StatusTooManyRequests)
			return
		}
		next.ServeHTTP(w, r)
	})
}
`
	after := strings.Replace(before, "if !limit.Allow(r.RemoteAddr) {\n",
		"if r.URL.Path != \"/healthz\" && !limit.Allow(r.RemoteAddr) {\n\t\t\tw.Header().Set(\"Retry-After\", \"1\")\n", 1)
	w, _ := newModelWorld(t, model.Team(map[string]model.Script{"builder-2": model.Steps(
		model.Bash("rm server/limit.go"), model.Write("server/limit.go", after), finish("Health checks skip the limiter, and a refusal now has Retry-After."),
	)}), "go test ./...", "claude")
	w.Env = w.Env.With("PATH=" + bin + ":" + w.Env.Get("PATH"))
	w.Run("config", "set", "project.name", "gateway")
	w.Write("server/limit.go", before)
	w.Write("plan.md", "- [ ] 1. Exempt health checks\n  The load balancer must never be refused. Tell other clients when to come back.\n  - files: server/limit.go\n")
	w.Commit("Plan")
	w.Start("run", "plan.md", "--review")
	w.awaitNeeds(status.NeedRequest)
	address, _ := w.serve()
	return address.String()
}

// drawIn shows a window's screen in a tab that is just as large.
func (win window) drawIn(tab *browser.Tab, title string) {
	tab.Visit("data:text/html;charset=utf-8," + url.PathEscape(terminalPage(title, win.tmux("capture-pane", "-p", "-e", "-N"))))
	tab.Await("title", title)
	width, _ := strconv.Atoi(tab.Eval(`document.querySelector('pre').offsetWidth`))
	height, _ := strconv.Atoi(tab.Eval(`document.querySelector('pre').offsetHeight`))
	tab.Resize(width, height, 1.5)
}

// terminalPage turns a screen with the colours that we use into a page.
func terminalPage(title, screen string) string {
	styles := map[string][2]string{ // by SGR parameter, an attribute and its style
		"1": {"weight", "font-weight:700"}, "2": {"weight", "opacity:.55"}, "22": {"weight"},
		"7": {"reverse", "background:#d8ded9;color:#161a18"}, "27": {"reverse"},
		"31": {"colour", "color:#ec8176"}, "32": {"colour", "color:#6cc395"}, "33": {"colour", "color:#e0aa4e"},
		"36": {"colour", "color:#6cbcd8"}, "39": {"colour"},
	}
	page := `<title>` + title + `</title><body style="margin:0"><pre style="margin:0;padding:20px 24px;width:max-content;` +
		`background:#161a18;color:#d8ded9;font:14px/19px 'JetBrains Mono',monospace;font-variant-ligatures:none">`
	set := map[string]string{}
	for _, part := range strings.Split("m"+strings.TrimRight(screen, " \n"), "\x1b[") {
		codes, text, _ := strings.Cut(part, "m")
		for code := range strings.SplitSeq(codes, ";") {
			if code == "0" {
				clear(set)
			}
			set[styles[code][0]] = styles[code][1]
		}
		page += `<span style="` + set["weight"] + ";" + set["colour"] + ";" + set["reverse"] + `">` + html.EscapeString(text) + "</span>"
	}
	return page
}
