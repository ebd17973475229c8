package project

import (
	"cmp"
	"net/mail"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"xform/compiler/diag"
	"xform/compiler/yamldoc"
)

// Occasion is a reason to notify.
type Occasion string

// The occasions.
const (
	OnFailure  Occasion = "failure"
	OnWarning  Occasion = "warning"
	OnRecovery Occasion = "recovery"
	OnSuccess  Occasion = "success"
)

// Notification is one destination of alerts: Webhook or Mail.
type Notification struct {
	When    []Occasion
	Webhook string
	Mail    *Mail
	// Timeout limits each try.
	Timeout time.Duration
	Pos     diag.Pos
}

// Mail is an SMTP server and whom it writes to.
type Mail struct {
	To                         []string
	From, Host, User, Password string
	Port                       int
	// ImplicitTLS encrypts from the first byte, where otherwise STARTTLS is demanded.
	ImplicitTLS bool
	// CAFile holds the certificates to trust in place of the system's.
	CAFile string
}

// Notifications reads where alerts go, and adds their credentials to the project's secrets. Only a
// command that notifies calls it, so no other needs their environment variables.
func (p *Project) Notifications() ([]Notification, error) {
	var r reader
	block, err := p.RenderPrivate(p.Root.Settings.Get("notifications"))
	if err != nil {
		return nil, p.RedactError(err)
	}
	var all []Notification
	for _, item := range r.items(block) {
		if !r.is(item, yamldoc.Mapping, "a notification with when, and webhook or email") {
			continue
		}
		r.only(item, "when", "webhook", "email", "timeout")
		n := Notification{When: r.occasions(item.Get("when")), Timeout: r.duration(item.Get("timeout"), 10*time.Second)}
		hook, email := item.Get("webhook"), item.Get("email")
		if hook.IsNull() && email.IsNull() {
			r.fail(item.Pos(), "a notification needs a 'webhook' or an 'email'")
		}
		if !hook.IsNull() {
			n.Pos, n.Webhook = hook.Pos(), strings.TrimSpace(r.text(hook))
			if parsed, err := url.Parse(n.Webhook); err != nil || parsed.Host == "" || parsed.Scheme != "https" && parsed.Scheme != "http" {
				r.fail(hook.Pos(), "the webhook is not an https:// or http:// URL")
			} else {
				p.Secrets = append(p.Secrets, n.Webhook)
			}
			all = append(all, n)
		}
		if r.is(email, yamldoc.Mapping, "keys such as to, from and host") {
			n.Pos, n.Webhook, n.Mail = email.Pos(), "", p.readMail(&r, email)
			all = append(all, n)
		}
	}
	return all, p.RedactError(r.errs.Err())
}

func (r *reader) occasions(node *yamldoc.Node) (when []Occasion) {
	known := []string{string(OnFailure), string(OnWarning), string(OnRecovery), string(OnSuccess)}
	for _, word := range r.texts(node, string(OnFailure), string(OnRecovery)) {
		if word = strings.ToLower(word); !slices.Contains(known, word) {
			r.fail(node.Pos(), "'%s' is not an occasion to notify", word).hint("use %s", strings.Join(known, ", ")).suggest(word, known)
		}
		when = append(when, Occasion(word))
	}
	return when
}

func (p *Project) readMail(r *reader, node *yamldoc.Node) *Mail {
	r.only(node, "to", "from", "host", "port", "user", "password", "tls", "ca_file")
	m := &Mail{
		From: r.required(node, "from", "email"), Host: r.required(node, "host", "email"),
		User: r.text(node.Get("user")), Password: r.text(node.Get("password")), Port: r.whole(node.Get("port"), 0, 1, 65535),
	}
	if m.Password != "" {
		p.Secrets = append(p.Secrets, m.Password)
	}
	if file := r.text(node.Get("ca_file")); file != "" {
		m.CAFile = Absolute(p.Dir, file)
	}
	const implicitPort, submissionPort = 465, 587
	switch mode := strings.ToLower(r.text(node.Get("tls"))); {
	case mode == "implicit" || mode == "" && m.Port == implicitPort:
		m.ImplicitTLS, m.Port = true, cmp.Or(m.Port, implicitPort)
	case mode == "starttls" || mode == "":
		m.Port = cmp.Or(m.Port, submissionPort)
	default:
		r.fail(node.Get("tls").Pos(), "tls must be starttls or implicit").hint("xform sends no mail without TLS")
	}
	if _, err := mail.ParseAddress(m.From); err != nil && m.From != "" {
		r.fail(node.Get("from").Pos(), "'%s' is not a mail address", m.From)
	}
	if len(r.texts(node.Get("to"))) == 0 {
		r.fail(node.Pos(), "email needs a 'to'")
	}
	for _, line := range r.texts(node.Get("to")) {
		addresses, err := mail.ParseAddressList(line)
		if err != nil {
			r.fail(node.Get("to").Pos(), "'%s' is not a mail address", line)
		}
		for _, address := range addresses {
			m.To = append(m.To, address.String())
		}
	}
	return m
}

// maskDestinations hides the webhooks and passwords that settings spell out, so that no excerpt
// shows them. It keeps every offset.
func maskDestinations(text string) string {
	if !strings.Contains(text, "notifications") {
		return text
	}
	return regexp.MustCompile(`(?i)https?://[^\s"']+|pass\w*["']?\s*:.*`).ReplaceAllStringFunc(text, func(found string) string {
		key, rest, _ := strings.Cut(found, ":")
		if strings.Contains(rest, "env_var") {
			return found
		}
		return key + ":" + string(starred([]byte(rest)))
	})
}
