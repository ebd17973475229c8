package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"
	"time"

	"xform/compiler/diag"
	"xform/compiler/graph"
)

// Job is one piece of work for a worker.
type Job struct {
	// Handler names a function of the runner as "module.function", and With holds its arguments.
	Handler string
	With    map[string]any
	// Name and Pos say whose work it is, in messages.
	Name  string
	Pos   diag.Pos
	Limit time.Duration // 0: the project's
	Log   func(line string)
	// Host, if set, says when the job's files are no longer read.
	Host graph.Host
	// Services answers what the worker asks meanwhile, by name.
	Services map[string]Service
}

// Service answers a worker's question.
type Service func(ctx context.Context, arguments json.RawMessage) (any, error)

// Serve makes a Service of a function whose argument is decoded for it.
func Serve[T any](answer func(context.Context, T) (any, error)) Service {
	return func(ctx context.Context, encoded json.RawMessage) (any, error) {
		var arguments T
		if err := json.Unmarshal(encoded, &arguments); err != nil {
			return nil, err
		}
		return answer(ctx, arguments)
	}
}

// message is a line from a worker: a question, or the end of a job.
type message struct {
	Ask    string
	With   json.RawMessage
	Result json.RawMessage
	Failed *Failure
	// Spent says that the job left threads or processes behind.
	Spent bool
}

// holder is the context key of the worker of a pool that waits for a service. A job that the
// service starts runs inside that worker.
type holder struct{ pool *Pool }

// stackWait is the unit of the waits for a dying worker to say where it is.
const stackWait = 200 * time.Millisecond

var errOverLimit = errors.New("over the time limit")

// Run performs a job and decodes its result.
func (p *Pool) Run(ctx context.Context, job Job, result any) (err error) {
	w, nested := ctx.Value(holder{p}).(*worker)
	if !nested {
		if w, err = p.take(ctx); err != nil {
			return diag.Wrap(job.Pos, err)
		}
		defer p.put(w)
	}
	folder, err := os.MkdirTemp(p.folder, "job-")
	if err != nil {
		return err
	}
	if job.Host != nil {
		job.Host.Afterwards(ctx, func() { _ = os.RemoveAll(folder) }) // Close tries again
	}
	log := func(line string) { job.Log(p.redact(line)) }
	defer w.log.Store(w.log.Swap(&log))

	limit := cmp.Or(job.Limit, p.project.Python.Timeout)
	limited, cancel := context.WithTimeoutCause(ctx, limit, errOverLimit)
	defer cancel()
	stop := context.AfterFunc(limited, func() {
		if ctx.Err() == nil && w.python.Process.Signal(syscall.SIGUSR1) == nil {
			// The signal ends it, once it has written its stack.
			select {
			case <-w.exited:
			case <-time.After(25 * stackWait):
			}
		}
		w.kill()
	})
	c := &conversation{worker: w, job: job}
	end, err := c.run(context.WithValue(limited, holder{p}, w), folder)
	if err == nil {
		<-w.drained
	}
	if stop() && err == nil {
		if end.Spent && !nested {
			w.kill()
		}
		return p.conclude(c, end, result)
	}
	return p.explainDeath(limited, c, limit)
}

// conversation is the messages of one job.
type conversation struct {
	worker *worker
	job    Job
	// refusals holds the services' errors, which the worker knows by number.
	refusals []error
	// halt is an error that ends the job, whatever the user's code makes of it.
	halt error
}

func (c *conversation) run(ctx context.Context, folder string) (end message, err error) {
	var reply any = map[string]any{"handler": c.job.Handler, "with": c.job.With, "folder": folder}
	for {
		var m message
		if err := c.worker.send(reply); err != nil {
			return m, err
		}
		if err := c.worker.answers.Decode(&m); err != nil || m.Ask == "" {
			return m, err
		}
		reply = c.answer(ctx, m)
	}
}

func (c *conversation) answer(ctx context.Context, question message) any {
	var answer any
	err := c.halt
	if service := c.job.Services[question.Ask]; service == nil {
		err = fmt.Errorf("'%s' cannot be served here", question.Ask)
	} else if err == nil {
		answer, err = service(ctx, question.With)
	}
	if err == nil {
		return map[string]any{"answer": answer}
	}
	if errors.Is(err, graph.ErrPostponed) || errors.Is(err, graph.ErrCycle) || errors.Is(err, graph.ErrNeedsData) {
		c.halt = err
	}
	c.refusals = append(c.refusals, err)
	return map[string]any{"refusal": diag.Wrap(diag.Pos{}, err).Text, "number": len(c.refusals), "halt": c.halt != nil}
}

func (p *Pool) conclude(c *conversation, end message, result any) error {
	switch {
	case c.halt != nil:
		return c.halt
	case end.Failed == nil:
		return json.Unmarshal(end.Result, result)
	}
	if n := end.Failed.Refusal; 0 < n && n <= len(c.refusals) {
		end.Failed.cause = c.refusals[n-1]
	}
	return p.Explain(end.Failed, c.job.Pos)
}

// redact hides each line of a secret too, since output is logged line by line.
func (p *Pool) redact(line string) string {
	for _, secret := range p.project.Secrets {
		if !strings.Contains(secret, "\n") {
			continue
		}
		for part := range strings.Lines(secret) {
			if part = strings.TrimSpace(part); len(part) > 3 {
				line = strings.ReplaceAll(line, part, "*****")
			}
		}
	}
	return p.project.Redact(line)
}
