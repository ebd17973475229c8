package python

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"xform/compiler/project"
)

const codeFolder = "code"

// guardScript leads a worker's process group. Its input ends when xform does, however that comes
// about, and it acts even while Python is stuck in native code.
const guardScript = `read -r _; rm -rf -- "$1"; kill -s KILL 0`

// endOfOutput ends what a job printed.
const endOfOutput = "\x00end of job\x00\n"

// longestLine is where a printed line is broken.
const longestLine = 1 << 20

// worker is one Python process, with whatever that starts.
type worker struct {
	guard, python *exec.Cmd
	requests      *os.File
	answers       *json.Decoder
	// stackFile is where Python writes its stack when it crashes, or is asked to.
	stackFile string

	log     atomic.Pointer[func(line string)]
	drained chan struct{} // has a value once a job's output is logged, and is closed at the end of all
	exited  chan struct{}
	kill    func()
}

func startWorker(interpreter, folder string, p *project.Project, modules []string) (*worker, error) {
	w := &worker{drained: make(chan struct{}, 1), exited: make(chan struct{})}
	w.guard = exec.Command("/bin/sh", "-c", guardScript, "xform-guard", folder)
	w.guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := w.guard.StdinPipe(); err != nil {
		return nil, err
	}
	if err := w.guard.Start(); err != nil {
		return nil, err
	}
	group := w.guard.Process.Pid
	killGroup := sync.OnceFunc(func() {
		_ = syscall.Kill(-group, syscall.SIGKILL) // the guard is in it until it is waited for
		_ = w.guard.Wait()
	})
	w.stackFile = filepath.Join(folder, fmt.Sprint("stack-", group))
	settings, _ := json.Marshal(map[string]any{"project": p.Dir, "stack": w.stackFile, "preload": modules})
	w.python = exec.Command(interpreter, "-u", filepath.Join(folder, codeFolder, "main.py"), string(settings))
	w.python.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: group}
	w.python.Dir = p.WorkDir
	w.python.Env = append(os.Environ(), "PYTHONIOENCODING=utf-8:backslashreplace")
	ours, err := w.startPython()
	if err != nil {
		killGroup()
		return nil, fmt.Errorf("cannot start %s: %w", interpreter, err)
	}
	go func() {
		_ = w.python.Wait() // its state says how it ended
		killGroup()         // its children would hold the pipes open
		close(w.exited)
	}()
	w.kill = sync.OnceFunc(func() {
		killGroup()
		_ = w.python.Process.Kill() // it may have left the group
		<-w.exited
		closeAll(ours)
	})
	return w, nil
}

// startPython starts the process with pipes for its output, its requests and its answers.
func (w *worker) startPython() (ours []*os.File, err error) {
	var reading, writing [3]*os.File
	for i := range reading {
		var failed error
		reading[i], writing[i], failed = os.Pipe()
		err = errors.Join(err, failed)
	}
	ours = []*os.File{reading[0], writing[1], reading[2]}
	defer closeAll([]*os.File{writing[0], reading[1], writing[2]})
	w.python.Stdout, w.python.Stderr, w.python.ExtraFiles = writing[0], writing[0], []*os.File{reading[1], writing[2]}
	if err == nil {
		err = w.python.Start()
	}
	if err != nil {
		closeAll(ours)
		return nil, err
	}
	w.requests, w.answers = writing[1], json.NewDecoder(reading[2])
	go w.relay(reading[0])
	return ours, nil
}

func closeAll(files []*os.File) {
	for _, file := range files {
		_ = file.Close() // nothing is buffered in a pipe's end
	}
}

// relay gives each printed line to the job that is running.
func (w *worker) relay(output io.Reader) {
	defer close(w.drained)
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, 2*longestLine)
	lines.Split(splitOutput)
	for lines.Scan() {
		line, ended := bytes.CutSuffix(lines.Bytes(), []byte(endOfOutput))
		if log := w.log.Load(); log != nil && len(line) > 0 {
			(*log)(strings.ToValidUTF8(strings.TrimRight(string(line), "\r\n"), "\uFFFD"))
		}
		if ended {
			w.drained <- struct{}{}
		}
	}
}

// splitOutput gives lines with their ends. It breaks a long one, but never within endOfOutput.
func splitOutput(data []byte, atEnd bool) (length int, line []byte, _ error) {
	switch length = bytes.IndexByte(data, '\n') + 1; {
	case length > 0:
	case len(data) > longestLine+len(endOfOutput):
		length = longestLine
	case atEnd && len(data) > 0:
		length = len(data)
	default:
		return 0, nil, nil
	}
	return length, data[:length], nil
}

func (w *worker) alive() bool {
	select {
	case <-w.exited:
		return false
	default:
		return true
	}
}

func (w *worker) send(message any) error { return json.NewEncoder(w.requests).Encode(message) }
