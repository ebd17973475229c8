package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"xform/compiler/diag"
)

// onTerminal is xform on a pseudo-terminal.
type onTerminal struct {
	*process
	keyboard *os.File
	drained  chan struct{}
}

func (f *folder) startOnTerminal(env []string, arguments ...string) onTerminal {
	outer, err := os.OpenFile("/dev/ptmx", os.O_RDWR|syscall.O_NOCTTY, 0)
	f.must(err)
	f.must(unix.IoctlSetPointerInt(int(outer.Fd()), unix.TIOCSPTLCK, 0))
	number, err := unix.IoctlGetUint32(int(outer.Fd()), unix.TIOCGPTN)
	f.must(err)
	inner, err := os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|syscall.O_NOCTTY, 0)
	f.must(err)
	defer inner.Close()
	// By default Ctrl-C is echoed, and drops what has not been read; either may split a frame.
	modes, err := unix.IoctlGetTermios(int(inner.Fd()), unix.TCGETS)
	f.must(err)
	modes.Lflag = modes.Lflag&^unix.ECHO | unix.NOFLSH
	f.must(unix.IoctlSetTermios(int(inner.Fd()), unix.TCSETS, modes))
	p := onTerminal{&process{Cmd: exec.Command("xform", arguments...), f: f}, outer, make(chan struct{})}
	p.resize(100)
	p.Dir, p.Env = f.dir, append([]string{"HOME=" + f.dir, "TERM=xterm"}, env...)
	p.Stdin, p.Stdout, p.Stderr, p.SysProcAttr = inner, inner, inner, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	f.must(p.Start())
	f.Cleanup(func() { _, _ = p.Process.Kill(), outer.Close() })
	go func() {
		defer close(p.drained)
		_, _ = io.Copy(p.process, outer) // it ends with an error, when the process does
	}()
	return p
}

func (p onTerminal) resize(columns uint16) {
	p.f.must(unix.IoctlSetWinsize(int(p.keyboard.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: columns}))
}

func (p onTerminal) interrupt() string {
	_, err := p.keyboard.WriteString("\x03")
	p.f.must(err)
	<-p.drained
	return p.ends(exitBroken)
}

const endlessModel = `{{ config(materialized='table') }} {{ log('a word from the template', info=true) }}
select count(distinct md5(i::varchar)[1:2]) as n from range(1000000000) t(i)`

func TestProgressOnATerminal(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", "", "models/とても長い名前の売上集計テーブル.sql", endlessModel, "models/after.sql", "from {{ ref('とても長い名前の売上集計テーブル') }}")
	p := f.startOnTerminal([]string{"NO_COLOR=1"}, "build")
	bar := regexp.MustCompile(`RUN    table main.とても長い名前の売上集計テーブル +[\d.]+s \[[= ]+\] +\d+%.*\r\n0 done, 2 left`)
	p.until("a bar", func() bool { return bar.MatchString(p.text()) })
	p.resize(32)
	p.await("..", 2)
	output := p.interrupt()

	frame := regexp.MustCompile(`(?s)\x1b\[\?7l(.*?)\x1b\[\?7h\r\x1b\[(\d+)A\r \x1b\[J\r`)
	frames := frame.FindAllStringSubmatch(output, -1)
	last := frames[len(frames)-1]
	for line := range strings.SplitSeq(last[1], "\r\n") {
		if diag.Width(line) >= 32 {
			t.Errorf("%q is too wide", line)
		}
	}
	if fmt.Sprint(strings.Count(last[1], "\n")) != last[2] {
		t.Errorf("the cursor does not return to the top of %q", last[0])
	}
	left := frame.ReplaceAllString(output, "")
	f.has(left, "a word from the template", "SKIP=2", "interrupted")
	f.lacks(left, "\x1b", "RUN")
}

func TestTerminalsWithoutProgress(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", "", "models/slow.sql", endlessModel)
	p := f.startOnTerminal([]string{"TERM=dumb"}, "build")
	p.await("...    table main.slow", 1)
	f.lacks(p.interrupt(), "\x1b")

	f.write("models/slow.sql", "select 1 as n")
	p = f.startOnTerminal(nil, "build", "--no-progress")
	<-p.drained
	f.has(p.ends(0), "\x1b[32mOK")
	f.lacks(p.text(), "\x1b[J")
}
