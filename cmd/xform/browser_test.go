//go:build browser

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// tab is a page in headless Chromium. Anything that it logs fails the test, which covers
// exceptions, breaches of its policy and loads from the network.
type tab struct {
	*shop
	ctx context.Context
}

func (s *shop) open(address string) tab {
	path, err := exec.LookPath("chromium")
	s.check(err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1440, 900),
		chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	s.Cleanup(stop)
	ctx, cancel := chromedp.NewContext(allocator)
	s.check(chromedp.Do(ctx, chromedp.Navigate("about:blank")))
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err != nil {
				return
			}
			if s.Context().Err() == nil { // then the workbench stops
				s.Errorf("the page logged: %s", message)
			}
		}
	}()
	s.Cleanup(func() { cancel(); <-heard })
	t := tab{s, ctx}
	t.do(chromedp.Navigate(address))
	return t
}

func (s *shop) openSite(hash string) tab {
	s.xform("docs", "generate")
	return s.open("file://" + filepath.Join(s.dir, "target", "index.html") + hash)
}

func (t tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.ctx, time.Minute)
	defer cancel()
	t.check(chromedp.Do(ctx, steps...))
}

// press sends each character with its key, as a keyboard does, so that the page can take it for a shortcut.
func (t tab) press(keys ...string) {
	for _, key := range strings.Join(keys, "") {
		events := kb.Encode(key)
		if len(events) == 3 {
			events[0].Text = events[1].Text
			events = slices.Delete(events, 1, 2)
		}
		for _, event := range events {
			_, err := chromedp.Call(t.ctx, input.DispatchKeyEvent, *event)
			t.check(err)
		}
	}
}

func (t tab) click(selector string) { t.Helper(); t.do(chromedp.Click(chromedp.CSS(selector))) }

// follow clicks in one step of the page, which the workbench may redraw between those of a mouse.
func (t tab) follow(selector string) {
	t.Helper()
	t.is(fmt.Sprintf("(e => (e?.click(), e !== null))(document.querySelector(%q))", selector), "true")
}

func (t tab) eval(expression string) string {
	t.Helper()
	text, err := chromedp.Run(t.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	t.check(err)
	return text
}

// is waits for an expression to have a value.
func (t tab) is(expression, want string) {
	t.Helper()
	t.eventually(func() string { return "«" + t.eval(expression) + "»" }, "«"+want+"»")
}

func texts(selector string) string {
	return fmt.Sprintf("[...document.querySelectorAll(%q)].map(e => e.textContent)", selector)
}

// reads waits for some elements to hold a text.
func (t tab) reads(selector, want string) {
	t.Helper()
	t.eventually(func() string { return t.eval(texts(selector)) }, want)
}

func (t tab) draws(titles ...string) {
	t.Helper()
	t.is(texts(".card .title")+".sort()", strings.Join(titles, ","))
}

func TestBrowserSelectsAsLsDoes(t *testing.T) {
	s := newShop(t)
	page := s.openSite("")
	for _, selector := range []string{
		"orders", "+orders", "orders+", "1+orders+1", "0+orders", "@stg_people", "+売上", "stg_*", "*", "st?_[op]*", "[!s]*", "shop.marts", "marts.*", "staging",
		"tag:daily", "tag:p*+", "tag:daily,tag:pii", "tag:finance orders", "+orders,stg_orders+", "+board", "+exposure:board", "exposure:shop.*",
		"path:models/marts", "models/staging/", "./models/*/stg_*.sql", "models/**/dim*", "models/**", "models/marts/marts.yml", "dbt_packages/extra", "orders.sql", "file:totals",
		"source:crm", "source:crm.people+", "source:shop.*.p*", "package:extra+", "package:this", "resource_type:seed+2", "unit_test:doubles",
		"dim", "dim.v1", "dim_v2", "version:latest", "version:old", "access:public", "test_type:singular", "test_type:data", "test_type:unit", "test_name:not*",
		"config.materialized:table", "config.severity:warn", "nothing",
		"--exclude marts", "+orders+ --exclude stg_orders tag:finance", "shop --exclude resource_type:test,orders --exclude +dim",
	} {
		args := strings.Fields("ls --quiet --resource-type all --output json --output-keys unique_id --select " + selector)
		if args[9] == "--exclude" {
			args = slices.Delete(args, 8, 9)
		}
		out, _ := s.command(args...).Output() // a name that matches nothing is an error there
		var want []string
		for line := range strings.Lines(string(out)) {
			var entry map[string]string
			s.check(json.Unmarshal([]byte(line), &entry))
			want = append(want, entry["unique_id"])
		}
		if len(want) == 0 && selector != "nothing" && selector != "+board" {
			t.Errorf("`xform ls` selects nothing by %s", selector)
		}
		if got := page.eval(fmt.Sprintf("select(state.project, %q).map(i => state.project.nodes[i].id).sort()", selector)); got != strings.Join(want, ",") {
			t.Errorf("%s\n got %s\nwant %s", selector, got, strings.Join(want, ","))
		}
	}
}

func TestBrowserByKeyboard(t *testing.T) {
	page := newShop(t).openSite("")
	page.is(texts(".card.warn .title")+".sort()", "stg_orders,stg_people")
	page.press("f", "+orders", kb.Enter)
	page.draws("orders", "raw_orders", "stg_orders")
	page.press(kb.Escape, "g", kb.ArrowRight, kb.ArrowRight, kb.Enter)
	page.reads("#panel h2", "orders")
	page.is("location.hash", "#node=model.shop.orders&select=%2Borders")
	page.press("d", kb.Tab, kb.Enter)
	page.reads("#panel .code", "{{ ref('stg_orders') }}")
	page.reads("#panel .code", `"shop"."main"."stg_orders"`)
	page.press(kb.Tab, kb.Enter)
	page.is(texts("#panel .check small"), "pass,pass,pass")
	page.press(kb.Tab, kb.Enter)
	page.is(texts("#panel figcaption bdi"), "Rows,Duration")
	page.is(texts("#panel .plot .first")+".length", "2")

	page.press("/", "ＴＷＩＣＥ", kb.ArrowDown)
	page.is("document.activeElement.title", "orders")
	page.press("/")
	page.eval("document.activeElement.select()")
	page.press("金額", kb.Enter)
	page.reads("#panel h2", "売上")
	page.is(texts(".card .note"), "raw_orders,stg_orders,orders,売上")
	page.draws("amount", "amount", "doubled", "金額")

	page.press(kb.Escape, kb.Escape, "r")
	page.reads("#sheet .step.on-path", "ms")
	page.reads("#sheet .check", "people_exist")
	page.press("h")
	page.reads("#sheet td", "build")
	page.press("f", " state:new", kb.Enter)
	page.reads("#selection", "only on the command line")
}

func TestBrowserKeepsTextAsText(t *testing.T) {
	page := newShop(t).openSite("#!/model/model.shop.orders")
	page.reads("#panel .prose", "One row per order. <script>pwned=1</script> <img src=x onerror=pwned=1>")
	page.is(texts(".prose strong"), "per order")
	page.is(`[...document.querySelectorAll(".prose a")].map(a => a.href)`, "https://example.com/,https://example.com/a.png")
	for _, id := range strings.Split(page.eval("state.project.nodes.map(node => node.id).join('\\n')"), "\n") {
		for _, tab := range []string{"", "code", "tests", "runs"} {
			page.eval(fmt.Sprintf("navigate({node: %q, tab: %q, column: '__proto__'})", id, tab))
			page.is(`document.querySelectorAll("img, b, [onload], [onerror], [href^=java]").length + " " + document.scripts.length + " " + window.pwned`, "0 2 undefined")
		}
	}
	page.click(`#list [title^="<svg"]`)
	page.reads("#panel h2", "<svg onload=pwned=1>&#")
	page.click(`[aria-label^="Filter the graph to"]`)
	page.draws("<svg onload=pwned=1>&#", "crm.people", "orders", "raw_orders", "stg_orders", "stg_people")
	link := page.eval("location.href")
	page.do(chromedp.Navigate("about:blank"), chromedp.Navigate(link))
	page.reads("#panel h2", "<svg onload=pwned=1>&#")
	page.is("performance.getEntriesByType('resource').length", "0")
}

func TestBrowserThemesAndNarrowWindows(t *testing.T) {
	page := newShop(t).openSite("#node=model.shop.orders")
	const background = "getComputedStyle(document.body).backgroundColor"
	page.is(background, "rgb(246, 247, 249)")
	page.click("#theme")
	page.is(background, "rgb(16, 18, 23)")
	page.do(chromedp.EmulateViewport(380, 740))
	page.is("document.querySelector('#panel').getBoundingClientRect().width + ' ' + document.body.scrollWidth", "380 380")
	page.click("#menu")
	page.click(`#list [title="totals"]`)
	page.reads("#panel h2", "totals")
	page.is("byId('sidebar').checkVisibility()", "false")
}

func TestBrowserLargeGraph(t *testing.T) {
	s := &shop{T: t, dir: t.TempDir()}
	s.save("xform.yml", "name: large")
	s.save("models/m0.sql", "select 1 as n")
	for i := 1; i < 2000; i++ {
		s.save(fmt.Sprintf("models/f%d/m%d.sql", i%7, i), fmt.Sprintf("select n from {{ ref('m%d') }}", i/4))
	}
	page := s.openSite("")
	page.is(texts(".card")+".length", "2000")
	page.is(`new Set([...document.querySelectorAll(".card")].map(e => e.getAttribute("transform"))).size`, "2000")
	page.is(`(({left, right, top, bottom}) => left >= 0 && top >= 0 && right <= innerWidth && bottom <= innerHeight)(byId("scene").getBoundingClientRect())`, "true")
	page.press("+++++")
	page.is(`(n => n > 0 && n < 1000)(`+texts(".card .title")+".length)", "true")
	page.press("0")
	page.click(`.card[data-key="model.large.m1999"]`)
	page.draws("m124", "m1999", "m31", "m499", "m7")
}

func TestBrowserWorkbench(t *testing.T) {
	s := newShop(t)
	s.serve()
	page := s.open(s.address + "/#node=model.shop.orders&tab=rows")
	page.is(texts(".preview td"), "1,20,<img src=x onerror=pwned=1>,2,40,NULL")

	s.save("models/marts/orders.sql", "select id, note,\n  amout as doubled\nfrom {{ ref('stg_orders') }}")
	page.reads("#banner", "models/marts/orders.sql:2")
	page.press("d")
	page.follow(`.tabs [href*="tab=code"]`)
	page.is(`document.querySelector("#panel .faulty")?.dataset.line`, "2")
	page.reads("#panel .faulty + .remark", "amout")

	s.save("models/marts/orders.sql", "select id, note, amount * 4 as doubled from {{ ref('stg_orders') }}")
	s.save("models/later/fresh.sql", "select * from {{ ref('orders') }}")
	page.reads(".card .title", "fresh")
	page.is(texts("#banner"), "")

	// The rows that fail were rolled back, so only the saved code gives them.
	if s.command("build").Run() == nil {
		t.Fatal("the build passed")
	}
	page.reads(".card.bad .title", "orders")
	page.follow(`.tabs [href*="tab=tests"]`)
	page.follow(`.check[title^="accepted_values"]`)
	page.is(texts(".preview td"), "80,1")
	page.follow(`[data-key="mode stored"]`)
	page.reads(".preview", "No failing rows")

	s.save("models/later/fresh.sql", "{{ config(materialized='table') }} select count(*) as n from range(1000000000000000) where hash(range) = 1")
	build := s.command("run", "--select", "fresh", "dim")
	s.check(build.Start())
	page.reads(".card.running .title", "fresh")
	page.reads("#pulse", " of 3")
	s.check(build.Process.Kill())
	_ = build.Wait()
	page.reads("#pulse", "interrupted")
}

// Cards never overlap and edges run rightwards, whatever the size and shape of the graph.
func TestBrowserLayout(t *testing.T) {
	page := newShop(t).openSite("")
	page.is(`[0, 1, 2, 9, 30, 70, 200, 400].flatMap(size => [0, 0.5, 1, 3].filter(density => {
		let seed = size + 1;
		const random = () => (seed = seed * 48271 % 2147483647) / 2147483647;
		const cards = Array.from({length: size}, (_, i) => ({parents: [...Array(i).keys()].filter(() => random() * i < density)}));
		const {boxes, edges, cardHeight, width, height} = layOut(cards, () => 120, 1.6);
		const clash = (a, b) => a !== b && Math.abs(a.y - b.y) < cardHeight && a.x < b.x + b.width && b.x < a.x + a.width;
		return !(boxes.length === size && boxes.every(a => a.x >= 0 && a.x + a.width <= width + 1 && a.y > 0 && a.y < height && !boxes.some(b => clash(a, b))) &&
			edges.every(({from, to, path}) => boxes[from].x + boxes[from].width < boxes[to].x && !path.includes("NaN")));
	}).map(density => size + " cards at " + density))`, "")
}
