package notify

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"xform/cmd/internal/supervise"
	"xform/compiler/diag"
	"xform/compiler/project"
)

// refusal is a failure that another try would meet again.
type refusal struct{ error }

// busy is a failure with the wait that the server asked for.
type busy struct {
	error
	wait time.Duration
}

const (
	firstWait = 500 * time.Millisecond
	// maxQueued bounds the alerts that wait for one destination.
	maxQueued = 1000
)

// Outbox delivers alerts in the background: in order to each destination, and none behind another's.
type Outbox struct {
	retries int
	report  func(*diag.Message)
	ctx     context.Context
	abandon context.CancelFunc

	sending sync.WaitGroup
	mu      sync.Mutex
	queues  map[string][]letter // by destination; the first of each is being sent
}

type letter struct {
	to    project.Notification
	alert Alert
}

// NewOutbox returns an outbox that retries each delivery, and reports those that it gives up.
func NewOutbox(retries int, report func(*diag.Message)) *Outbox {
	o := &Outbox{retries: retries, report: report, queues: map[string][]letter{}}
	o.ctx, o.abandon = context.WithCancel(context.Background())
	return o
}

// Send queues an alert for each destination that wants it.
func (o *Outbox) Send(destinations []project.Notification, alert Alert) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, to := range destinations {
		if !slices.ContainsFunc(alert.Occasions, func(occasion project.Occasion) bool { return slices.Contains(to.When, occasion) }) {
			continue
		}
		key := fmt.Sprint(to.Webhook, to.Mail)
		queue := o.queues[key]
		if len(queue) > maxQueued {
			o.giveUp(queue[1], errors.New("too many later alerts are waiting"))
			queue = slices.Delete(queue, 1, 2)
		}
		if o.queues[key] = append(queue, letter{to, alert}); len(queue) == 0 {
			o.sending.Go(func() { o.drain(key, letter{to, alert}) })
		}
	}
}

func (o *Outbox) drain(key string, next letter) {
	for more := true; more; {
		if err := o.deliver(next); err != nil {
			o.giveUp(next, err)
		}
		o.mu.Lock()
		o.queues[key] = o.queues[key][1:]
		if more = len(o.queues[key]) > 0; more {
			next = o.queues[key][0]
		} else {
			delete(o.queues, key)
		}
		o.mu.Unlock()
	}
}

func (o *Outbox) deliver(l letter) error {
	for retry := 0; ; retry++ {
		err := o.try(l)
		if _, final := errors.AsType[refusal](err); err == nil || final {
			return err
		}
		if retry == o.retries || o.ctx.Err() != nil {
			return fmt.Errorf("%w (try %d)", err, retry+1)
		}
		asked, _ := errors.AsType[busy](err)
		supervise.Sleep(o.ctx, max(asked.wait, supervise.Backoff(firstWait, retry)))
	}
}

func (o *Outbox) try(l letter) (err error) {
	ctx, cancel := context.WithTimeout(o.ctx, l.to.Timeout)
	defer cancel()
	if l.to.Mail != nil {
		err = send(ctx, l.to.Mail, l.alert)
	} else {
		err = post(ctx, l.to.Webhook, l.alert)
	}
	switch {
	case err != nil && o.ctx.Err() != nil:
		return errors.New("xform was stopped first")
	case err != nil && ctx.Err() != nil:
		return fmt.Errorf("it did not answer within %s", l.to.Timeout)
	}
	return err
}

func (o *Outbox) giveUp(l letter, err error) {
	kind := "webhook"
	if l.to.Mail != nil {
		kind = "mail server"
	}
	o.report(diag.Warnf(l.to.Pos, "\"%s\" was not delivered to the %s: %s", l.alert.Subject, kind, oneLine(err.Error())))
}

// Close waits for the deliveries. Once ctx ends, they have only grace left.
func (o *Outbox) Close(ctx context.Context, grace time.Duration) {
	defer o.abandon()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, o.abandon) })()
	o.sending.Wait()
}
