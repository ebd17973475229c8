package project

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

// Schedule is one entry under schedules.
type Schedule struct {
	Name, Cron, Timezone string
	// Command is xform's arguments.
	Command   []string
	Retries   int
	RetryWait time.Duration

	CronPos, TimezonePos, CommandPos diag.Pos
}

// The bounds of retrying.
const (
	MaxRetries       = 100
	DefaultRetryWait = 10 * time.Second
)

// Schedules reads the project's schedules.
func (p *Project) Schedules() ([]Schedule, error) {
	r := reader{globals: p.Base()}
	var all []Schedule
	for _, item := range r.items(r.setting(p.Root, "schedules")) {
		if !r.is(item, yamldoc.Mapping, "a schedule with name, cron and command") {
			continue
		}
		r.only(item, "name", "cron", "timezone", "command", "retries", "retry_wait")
		s := Schedule{
			Name: r.required(item, "name", "a schedule"), Cron: r.required(item, "cron", "a schedule"), Timezone: r.text(item.Get("timezone")),
			Command: r.command(item), Retries: r.whole(item.Get("retries"), 0, 0, MaxRetries), RetryWait: r.duration(item.Get("retry_wait"), DefaultRetryWait),
			CronPos: item.Get("cron").Pos(), TimezonePos: item.Get("timezone").Pos(), CommandPos: item.Get("command").Pos(),
		}
		if s.Name != "" && slices.ContainsFunc(all, func(other Schedule) bool { return other.Name == s.Name }) {
			r.fail(item.Get("name").Pos(), "two schedules are named '%s'", s.Name)
		}
		all = append(all, s)
	}
	return all, p.RedactError(r.errs.Err())
}

// command reads a list of words, or a line that is split as a shell would, but never expanded.
func (r *reader) command(schedule *yamldoc.Node) (words []string) {
	node := schedule.Get("command")
	if node.IsNull() || node.Kind != yamldoc.List {
		var err error
		if words, err = shellquote.Split(r.required(schedule, "command", "a schedule")); err != nil {
			r.fail(node.Pos(), "cannot split the command into words: %s", strings.ToLower(err.Error()))
		}
	} else {
		words = r.texts(node)
	}
	if at := slices.IndexFunc(words, func(word string) bool { return slices.Contains([]string{"&&", "||", ";", "|", ">", ">>"}, word) }); at >= 0 {
		r.fail(node.Pos(), "a schedule runs one xform command and no shell, so '%s' has no meaning", words[at]).hint("give each command a schedule; those due together run in the order listed")
	}
	if len(words) > 0 && words[0] == "xform" {
		return words[1:]
	}
	return words
}

func (r *reader) duration(node *yamldoc.Node, fallback time.Duration) time.Duration {
	if node.IsNull() {
		return fallback
	}
	length, ok := ParseDuration(r.text(node))
	if !ok {
		r.fail(node.Pos(), "expected a length of time here, such as 30s, 10m, 12h or 2d")
	}
	return length
}

// ParseDuration reads a positive length of time in Go's units, or a number of days such as 2d.
func ParseDuration(text string) (time.Duration, bool) {
	text, scale := strings.ToLower(strings.ReplaceAll(text, " ", "")), int64(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, scale = days+"h", 24
	}
	length, err := time.ParseDuration(text)
	return time.Duration(int64(length) * scale), err == nil && length > 0 && int64(length) <= math.MaxInt64/scale
}
