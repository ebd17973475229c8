package main

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/pkg/browser"
	"golang.org/x/sync/errgroup"

	"xform/cmd/internal/site"
	"xform/cmd/internal/watch"
	"xform/compiler/diag"
	"xform/materialize/history"
)

func serveCommand() command {
	return command{
		name: "docs serve", summary: "open the workbench, which follows saves and builds", example: "xform docs serve --port 8001",
		flags: []flag{
			{name: "port", kind: number, standard: 8080, usage: "listen on this `port`; 0 takes a free one (default: 8080)"},
			{name: "host", kind: text, env: true, standard: "127.0.0.1", usage: "the loopback `address` to listen on"},
			{name: "browser", standard: true, usage: "open a browser; --no-browser does not"},
		},
		run: serveDocs,
	}
}

func serveDocs(s *session) error {
	listener, err := listenOnLoopback(s.args.text("host"), s.args.number("port"))
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := s.load(false); err != nil {
		return err
	}
	// The project is loaded again at each save, perhaps from another working directory.
	s.args.Set("project_dir", s.project.Dir)
	if dir := s.args.text("profiles_dir"); dir != "" {
		dir, _ = filepath.Abs(dir) // loading has just read it
		s.args.Set("profiles_dir", dir)
	}
	saves, err := watch.New(watch.Project(s.project))
	if err != nil {
		return err
	}
	defer saves.Close()

	work, ctx := errgroup.WithContext(s.ctx)
	w := newWorkbench(s, listener.Addr().(*net.TCPAddr))
	server := &http.Server{Handler: w.server, ReadHeaderTimeout: 10 * time.Second, BaseContext: func(net.Listener) context.Context { return ctx }}
	work.Go(func() error { w.keepCurrent(ctx); return server.Close() })
	work.Go(func() error { w.followBuilds(ctx); return nil })
	work.Go(func() error {
		for {
			if _, err := saves.Next(ctx); err != nil {
				return err
			}
			w.outdate()
		}
	})
	work.Go(func() error {
		select {
		case <-w.ready:
		case <-ctx.Done():
			return nil
		}
		s.announce("http://" + listener.Addr().String())
		return server.Serve(listener)
	})
	if err := work.Wait(); s.ctx.Err() == nil {
		return err
	}
	return nil // an interrupt is how it ends
}

func listenOnLoopback(host string, port int) (net.Listener, error) {
	if host == "localhost" {
		host = "127.0.0.1"
	}
	if !net.ParseIP(host).IsLoopback() {
		return nil, diag.Errorf(diag.Pos{}, "the workbench shows your data, so it listens only on loopback, not on '%s'", host).
			WithHint("to share the docs, publish the index.html that `xform docs generate` writes")
	}
	if port < 0 || port > 65535 {
		return nil, diag.Errorf(diag.Pos{}, "--port must be from 0 to 65535, not %d", port)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(host, strconv.Itoa(port)))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, diag.Errorf(diag.Pos{}, "port %d is in use", port).WithHint("choose another with --port; --port 0 takes a free one")
	}
	return listener, err
}

func (s *session) announce(address string) {
	s.report.Print("The workbench is at " + address + " (Ctrl+C stops it)")
	s.report.Flush()
	if s.args.on("browser") {
		browser.Stdout, browser.Stderr = io.Discard, io.Discard
		// Without a browser the printed address serves.
		go func() { _ = browser.OpenURL(address) }()
	}
}

const journalInterval = 200 * time.Millisecond

// followBuilds passes on what builds write to their journal, and has each that ends shown in full.
// It polls, because a build that is killed changes no file.
func (w *workbench) followBuilds(ctx context.Context) {
	var seen os.FileInfo
	for live, first := false, true; ctx.Err() == nil; first = false {
		journal := w.latest().journalFile()
		if info, err := os.Stat(journal); err == nil && (live || seen == nil || !info.ModTime().Equal(seen.ModTime()) || info.Size() != seen.Size()) {
			if runs, _ := history.ReadJournal(journal); len(runs) > 0 {
				last := runs[len(runs)-1]
				if seen, live = info, last.Live; !live && !first {
					w.showEnded(runs)
				}
				w.server.Follow(last)
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(journalInterval):
		}
	}
}

// showEnded colours the graph by a build at once, and then looks at what it built.
func (w *workbench) showEnded(runs []*history.Progress) {
	w.publish(func(in *site.Input) { in.Journal = runs })
	w.outdate()
}
