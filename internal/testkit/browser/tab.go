package browser

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/overstory-go/overstory/internal/sys/proc"
	"github.com/overstory-go/overstory/internal/testkit"
)

// patience is how long a tab waits for a page to show something.
const patience = time.Minute

// Tab is a tab of a browser. Each behaves as if it were in front.
type Tab struct {
	t       testing.TB
	browser *Browser
	session string
}

// Tab opens a tab, which is closed when the test ends.
func (b *Browser) Tab(t testing.TB) *Tab {
	t.Helper()
	var target struct{ TargetID, SessionID string }
	b.call(t, "", &target, "Target.createTarget", params{"url": "about:blank"})
	b.call(t, "", &target, "Target.attachToTarget", params{"targetId": target.TargetID, "flatten": true})
	t.Cleanup(func() {
		if b.life.Err() == nil {
			b.call(t, "", nil, "Target.closeTarget", params{"targetId": target.TargetID})
		}
	})
	tab := &Tab{t, b, target.SessionID}
	tab.call(nil, "Runtime.enable", nil)
	tab.call(nil, "Log.enable", nil)
	tab.call(nil, "Emulation.setFocusEmulationEnabled", params{"enabled": true})
	tab.Resize(1280, 800, 1)
	return tab
}

func (b *Tab) call(result any, method string, p params) {
	b.t.Helper()
	b.browser.call(b.t, b.session, result, method, p)
}

// Problems returns the page's uncaught exceptions and what its policy has refused, a line each.
func (b *Tab) Problems() string { return strings.Join(b.browser.problems[b.session], "\n") }

// Visit goes to an address.
func (b *Tab) Visit(url string) { b.call(nil, "Page.navigate", params{"url": url}) }

// Resize sets the size of the window, and how many pixels a point has.
func (b *Tab) Resize(width, height int, scale float64) {
	b.call(nil, "Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": scale, "mobile": false})
}

// Prefer sets the colour scheme to "light" or "dark".
func (b *Tab) Prefer(scheme string) {
	b.call(nil, "Emulation.setEmulatedMedia", params{"features": []params{{"name": "prefers-color-scheme", "value": scheme}}})
}

// Eval returns the value of a JavaScript expression as a string, or "" if it throws. In it,
// all(selector) is an array of elements, and box(element) is a rectangle in the window.
func (b *Tab) Eval(format string, args ...any) string {
	b.t.Helper()
	var answer struct{ Result struct{ Value string } }
	expression := `(async (all, box) => { try { return String(await (` + fmt.Sprintf(format, args...) + `)) } catch { return '' } })
		((selector) => [...document.querySelectorAll(selector)], (e) => e.getBoundingClientRect())`
	b.call(&answer, "Runtime.evaluate", params{"expression": expression, "awaitPromise": true})
	return answer.Result.Value
}

// Until waits until a JavaScript expression is true.
func (b *Tab) Until(format string, args ...any) {
	b.t.Helper()
	if !proc.Until(b.t.Context(), patience, func() bool { return b.Eval(format, args...) == "true" }) {
		b.t.Fatalf("gave up waiting until %s\nThe page reads:\n%.5000s\n%s", fmt.Sprintf(format, args...), b.Eval("document.body.innerText"), b.Problems())
	}
}

// Await waits until there is an element that matches selector and holds text.
func (b *Tab) Await(selector, text string) {
	b.t.Helper()
	b.Until(`all(%q).some((e) => e.textContent.includes(%q))`, selector, text)
}

// Click awaits an element that is enabled and that nothing covers, and clicks it.
func (b *Tab) Click(selector, text string) {
	b.t.Helper()
	b.click(selector, text)
}

// DoubleClick is Click with a second click at the same point, whatever is there by then.
// It calls between in between.
func (b *Tab) DoubleClick(selector, text string, between func()) {
	b.t.Helper()
	x, y := b.click(selector, text)
	between()
	b.clickAt(x, y, 2)
}

func (b *Tab) click(selector, text string) (x, y float64) {
	b.t.Helper()
	b.Until(`all(%q).some((e) => {
		if (!e.textContent.includes(%q) || e.ariaDisabled === 'true') return false;
		e.scrollIntoView({block: 'nearest', inline: 'nearest'});
		window.point = [box(e).x + box(e).width / 2, box(e).y + box(e).height / 2];
		return e.contains(document.elementFromPoint(...point));
	})`, selector, text)
	var point [2]float64
	testkit.Must(b.t, json.Unmarshal([]byte(b.Eval("JSON.stringify(point)")), &point))
	b.clickAt(point[0], point[1], 1)
	return point[0], point[1]
}

func (b *Tab) clickAt(x, y float64, count int) {
	for _, kind := range []string{"mousePressed", "mouseReleased"} {
		b.call(nil, "Input.dispatchMouseEvent", params{"type": kind, "x": x, "y": y, "button": "left", "clickCount": count})
	}
}

// Drag drags the mouse from one point of the window to another.
func (b *Tab) Drag(fromX, fromY, toX, toY int) {
	send := func(kind string, x, y int) {
		b.call(nil, "Input.dispatchMouseEvent", params{"type": kind, "x": x, "y": y, "button": "left", "buttons": 1})
	}
	send("mouseMoved", fromX, fromY)
	send("mousePressed", fromX, fromY)
	send("mouseMoved", toX, toY)
	send("mouseReleased", toX, toY)
}

// Pinch turns the wheel at a point with Control held, as a pinch on a trackpad does.
func (b *Tab) Pinch(x, y, delta int) {
	b.call(nil, "Input.dispatchMouseEvent", params{"type": "mouseWheel", "x": x, "y": y, "deltaX": 0, "deltaY": delta, "modifiers": 2})
}

// Type types into whatever has the focus.
func (b *Tab) Type(text string) { b.call(nil, "Input.insertText", params{"text": text}) }

// Press presses keys such as "Tab", "ArrowDown", "+" or "Control+Enter".
func (b *Tab) Press(keys ...string) {
	for _, key := range keys {
		key, control := strings.CutPrefix(key, "Control+")
		event := params{"type": "keyDown", "key": key, "windowsVirtualKeyCode": map[string]int{"Tab": 9, "Enter": 13, "Escape": 27}[key]}
		if control {
			event["modifiers"] = 2
		} else if key == "Enter" {
			event["text"] = "\r"
		}
		b.call(nil, "Input.dispatchKeyEvent", event)
		event["type"] = "keyUp"
		b.call(nil, "Input.dispatchKeyEvent", event)
	}
}

// TabTo awaits an element, and presses Tab until it has the focus.
func (b *Tab) TabTo(selector, text string) {
	b.t.Helper()
	b.Await(selector, text)
	for range 60 {
		if b.Eval(`document.activeElement.matches(%q) && document.activeElement.textContent.includes(%q)`, selector, text) == "true" {
			return
		}
		b.Press("Tab")
	}
	b.t.Fatalf("Tab does not lead to %s with %q", selector, text)
}

// Picture returns what the window shows, as a PNG.
func (b *Tab) Picture() []byte {
	var picture struct{ Data []byte }
	b.call(&picture, "Page.captureScreenshot", nil)
	return picture.Data
}
