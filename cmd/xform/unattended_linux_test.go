package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// signalRun signals the next child of a supervisor.
func (p *process) signalRun(signal syscall.Signal) {
	p.until("a run", func() bool {
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
		for _, list := range lists {
			text, _ := os.ReadFile(list)
			if child, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil && syscall.Kill(child, signal) == nil {
				return true
			}
		}
		return false
	})
}

func TestSignalToTheRunAloneIsAFailure(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "xform.yml", hookSettings,
		"models/b.sql", "{{ config(materialized='table') }} {{ log('endless', info=true) }} select sum(i) from range(1000000000000) t(i)")
	in := f.hooked(always(http.StatusOK))
	p := f.start("build", "--notify")
	p.await("endless", 1)
	p.signalRun(syscall.SIGTERM)
	p.ends(2)
	f.has(f.received(in, 1)[0], "a signal stopped xform")
}
