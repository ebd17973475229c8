package report

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"xform/compiler/diag"
	"xform/compiler/graph"
	"xform/materialize"
)

const (
	// firstFrame is how long a run lasts before anything is drawn, so a fast one draws nothing.
	firstFrame, nextFrame = 300 * time.Millisecond, 100 * time.Millisecond
	// barAfter is how long a statement runs before it gets a bar.
	barAfter = 500 * time.Millisecond
	barCells = 16
	maxRows  = 10
)

// board is the state of a run, which is drawn below the lines that have been printed.
// Between frames the cursor rests on its first line. One "erase below" then removes it, however
// a resize has wrapped it, and a killed process leaves no mode of the terminal to restore.
type board struct {
	gauges       materialize.Gauges
	began        time.Time
	timer        *time.Timer
	left         map[*graph.Node]bool
	running      []activity
	done, failed int
}

type activity struct {
	node  *graph.Node
	since time.Time
}

// eraseBelow starts in the second column, because tmux takes an erasure from the top left corner
// for a "clear", and keeps each frame in its history.
const eraseBelow = "\r \x1b[J\r"

// Follow shows the progress of a run of nodes, if there is a terminal for that. It returns the
// gauges to which the run should report, or nil.
func (r *Reporter) Follow(nodes []*graph.Node) *materialize.Gauges {
	if r.Terminal == nil || r.JSON || r.Level > Info {
		return nil
	}
	r.endBoard()
	b := &board{began: time.Now(), left: map[*graph.Node]bool{}}
	for _, node := range nodes {
		if !node.Inlined() {
			b.left[node] = true
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.board = b
	b.timer = time.AfterFunc(firstFrame, func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.board == b {
			r.flush()
			b.timer.Reset(nextFrame)
		}
	})
	return &b.gauges
}

func (r *Reporter) endBoard() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.board != nil {
		r.board.timer.Stop()
		r.board = nil
	}
}

// track enters an event on the board, and reports whether there is one.
func (r *Reporter) track(event materialize.Event) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	b := r.board
	switch {
	case b == nil:
	case event.Started != nil:
		b.running = append(b.running, activity{event.Started, time.Now()})
	case event.Finished != nil:
		node := event.Finished.Node
		b.running = slices.DeleteFunc(b.running, func(a activity) bool { return a.node == node })
		delete(b.left, node)
		if b.done++; event.Finished.Status.Failed() {
			b.failed++
		}
	}
	return b != nil
}

// frame returns what draws the board, or "" if there is nothing to draw. It needs the lock.
func (r *Reporter) frame() string {
	b := r.board
	if b == nil || time.Since(b.began) < firstFrame || len(b.running) == 0 && (len(b.left) == 0 || b.done == 0) {
		return ""
	}
	columns, rows := room(r.Terminal)
	if rows < 3 {
		return ""
	}
	lines := b.lines(columns-1, min(rows-2, maxRows), r.redact)
	// Wrapping is off, since terminals disagree on the width of some characters.
	return fmt.Sprintf("\x1b[?7l\n%s\x1b[?7h\r\x1b[%dA", strings.Join(lines, "\n"), len(lines))
}

// room returns a terminal's size, or none while the process is in the background.
func room(terminal *os.File) (columns, rows int) {
	fd := int(terminal.Fd())
	if group, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err == nil && group != unix.Getpgrp() {
		return 0, 0
	}
	size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ)
	if err != nil || size.Col == 0 {
		return 80, 24
	}
	return int(size.Col), int(size.Row)
}

// lines lays the board out in so many cells and rows.
func (b *board) lines(cells, rows int, redact func(string) string) []string {
	totals := fmt.Sprintf("%d done", b.done)
	if len(b.left) > 0 {
		totals += fmt.Sprintf(", %d left", len(b.left))
	}
	if b.failed > 0 {
		totals += fmt.Sprintf(", %d failed", b.failed)
	}
	shown := b.running[:min(len(b.running), rows-1)]
	if len(shown) < len(b.running) {
		totals += fmt.Sprintf(", %d running", len(b.running))
	}
	names, widest := make([]string, len(shown)), 0
	for i, a := range shown {
		names[i] = printable(redact(label(a.node)))
		widest = max(widest, diag.Width(names[i]))
	}
	var lines []string
	for i, a := range shown {
		part, took := b.gauges.Of(a.node).Read()
		lines = append(lines, activityLine(names[i], widest, time.Since(a.since), part, took, cells))
	}
	return append(lines, clip(totals+" ("+clock(time.Since(b.began))+")", cells))
}

// activityLine shows a node that has run for age, whose statement has done a part in took.
// As cells get fewer it drops the estimate, then the bar, then the middle of the name.
func activityLine(name string, widest int, age time.Duration, part float64, took time.Duration, cells int) string {
	tails := []string{fmt.Sprintf(" %6s", clock(age))}
	if part > 0 && took >= barAfter {
		part = min(part, 0.99)
		filled, percent := int(part*barCells), fmt.Sprintf(" %2d%%", int(part*100))
		bar := tails[0] + " [" + strings.Repeat("=", filled) + strings.Repeat(" ", barCells-filled) + "]" + percent
		tails = []string{bar, tails[0] + percent}
		if part >= 0.05 {
			rest := time.Duration(float64(took)*(1-part)/part).Truncate(time.Second) + time.Second
			tails = slices.Insert(tails, 0, fmt.Sprintf("%s, about %s more", bar, rest))
		}
	}
	const lead, enoughName = "RUN    ", 30
	for len(tails) > 1 && len(lead)+min(widest, enoughName)+len(tails[0]) > cells {
		tails = tails[1:]
	}
	width := min(widest, cells-len(lead)-len(tails[0]))
	if width < min(widest, 10) {
		return clip(name, cells)
	}
	name = clip(name, width)
	return lead + name + strings.Repeat(" ", width-diag.Width(name)) + tails[0]
}

func clock(length time.Duration) string {
	if length < time.Minute {
		return fmt.Sprintf("%.1fs", length.Seconds())
	}
	return length.Truncate(time.Second).String()
}

// clip fits text in so many cells by leaving out its middle.
func clip(text string, cells int) string {
	runes := []rune(text)
	for keep := len(runes) - 1; diag.Width(text) > cells; keep-- {
		if keep < 0 {
			return ""
		}
		text = string(runes[:keep/3]) + ".." + string(runes[len(runes)-(keep-keep/3):])
	}
	return text
}
