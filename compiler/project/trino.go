package project

import (
	"cmp"
	"encoding/base64"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"xform/compiler/diag"
	"xform/compiler/value"
	"xform/compiler/yamldoc"
)

// Cluster says how to reach a Trino coordinator.
type Cluster struct {
	URL  string // scheme, host and port
	User string // whom the queries run as; empty leaves it to the credentials
	// Authorization is that header's value. It is set only with https.
	Authorization string
	// Authorities is a file or a folder of certificates to trust in place of the system's.
	Authorities      string
	Certificate, Key string // the client's, as files

	Headers, Properties, Roles map[string]string
	Tags                       []string
	TimeZone                   string
	// Attempts is how often a statement that is safe to repeat is tried.
	Attempts int
	// Scratch, if set, is all that may be written.
	Scratch *Scratch
}

// readCluster fills in Target from an output of type trino.
func (p *Project) readCluster(r *reader, output *yamldoc.Node) {
	t, owner := &p.Target, "the target '"+p.Target.Name+"'"
	r.checkClusterKeys(output)
	catalogKey := "database"
	if output.Get("catalog") != nil {
		if catalogKey = "catalog"; output.Get("database") != nil {
			r.fail(output.Get("catalog").Pos(), "'catalog' and 'database' are two names for one setting").hint("remove one of them")
		}
	}
	t.Type, t.Database, t.Schema = "trino", r.required(output, catalogKey, owner), r.required(output, "schema", owner)
	t.Threads = cmp.Or(p.Options.Threads, r.threads(output.Get("threads")))
	c := &Cluster{
		User: r.text(output.Get("user")), Tags: r.texts(output.Get("client_tags")), TimeZone: r.text(output.Get("timezone")),
		Headers: r.textsByKey(output.Get("http_headers")), Properties: r.textsByKey(output.Get("session_properties")),
		Roles: r.textsByKey(output.Get("roles")), Attempts: 3,
	}
	if retries := output.Get("retries"); !retries.IsNull() {
		c.Attempts = max(1, r.wholeNumber(retries, "retries", 0, 100))
	}
	method := cmp.Or(r.text(output.Get("method")), "none")
	protocol := p.readAuthentication(r, output, method, c)
	r.checkHeaders(output.Get("http_headers"), protocol)
	host, port := r.required(output, "host", owner), 0
	if r.required(output, "port", owner) != "" {
		port = r.wholeNumber(output.Get("port"), "port", 1, 65535)
	}
	c.URL = protocol + "://" + net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port))
	if address, err := url.Parse(c.URL); !output.Get("host").IsNull() && (err != nil || host == "" || address.Hostname() != strings.Trim(host, "[]") ||
		strings.Contains(host, ":") && strings.Count(host, ":") < 2) {
		r.fail(output.Get("host").Pos(), "'host' must be a name or an address alone").hint("give the scheme as http_scheme and the port as port")
	}
	switch cert := output.Get("cert"); {
	case cert.IsNull() || strings.EqualFold(cert.Text(), "true") || cert.Value() == true:
	case strings.EqualFold(cert.Text(), "false") || cert.Value() == false:
		if protocol == "https" {
			r.refuse(cert.Pos(), "TLS without verification").hint("set cert to a file with the server's certificate or its authority's")
		}
	default:
		c.Authorities = Absolute(p.WorkDir, expandHome(r.text(cert)))
	}
	t.Cluster, t.Path = c, c.URL
	t.Fields = value.NewDict("method", method, "host", host, "port", port, "user", output.Get("user").Value(), "database", t.Database,
		"catalog", t.Database, "schema", t.Schema, "cert", output.Get("cert").Value(),
		"prepared_statements_enabled", output.Get("prepared_statements_enabled").Value() != false,
		"type", t.Type, "threads", max(t.Threads, 1), "name", t.Name, "target_name", t.Name, "profile_name", t.Profile)
}

// readAuthentication returns the scheme to use, which is https whenever there are credentials.
func (p *Project) readAuthentication(r *reader, output *yamldoc.Node, method string, c *Cluster) string {
	owner := "a target with `method: " + method + "`"
	switch method {
	case "none":
		r.required(output, "user", owner)
		for _, key := range []string{"password", "jwt_token", "client_certificate"} {
			if !output.Get(key).IsNull() {
				r.errs.Add(diag.Warnf(output.Get(key).Pos(), "'%s' is not sent, because the target has no method", key).
					WithHint("set method to ldap, jwt or certificate"))
			}
		}
		protocol := cmp.Or(r.text(output.Get("http_scheme")), "http")
		if protocol != "http" && protocol != "https" {
			r.fail(output.Get("http_scheme").Pos(), "'http_scheme' must be http or https")
			return "https"
		}
		return protocol
	case "ldap":
		pair := base64.StdEncoding.EncodeToString([]byte(r.required(output, "user", owner) + ":" + r.required(output, "password", owner)))
		c.Authorization, p.Secrets = "Basic "+pair, append(p.Secrets, pair)
		c.User = cmp.Or(r.text(output.Get("impersonation_user")), c.User)
	case "jwt":
		c.Authorization = "Bearer " + strings.TrimSpace(r.required(output, "jwt_token", owner))
	case "certificate":
		c.Certificate = Absolute(p.WorkDir, expandHome(r.required(output, "client_certificate", owner)))
		c.Key = Absolute(p.WorkDir, expandHome(r.required(output, "client_private_key", owner)))
	default:
		r.refuse(output.Get("method").Pos(), "the authentication method '"+method+"'").hint("use ldap for a password, jwt, certificate or none")
	}
	return "https"
}

func (r *reader) checkClusterKeys(output *yamldoc.Node) {
	known := strings.Fields(`type method host port user database catalog schema threads password impersonation_user jwt_token
		client_certificate client_private_key cert http_scheme http_headers session_properties client_tags roles retries timezone
		prepared_statements_enabled suppress_cert_warning`)
	for _, entry := range output.Entries {
		switch {
		case slices.Contains(known, entry.Key):
		case strings.HasPrefix(entry.Key, "starburst_"):
			r.refuse(entry.Pos(), "'"+entry.Key+"' in a profile").hint("remove it; xform does not copy descriptions to Starburst's catalog")
		default:
			r.errs.Add(diag.Warnf(entry.Pos(), "a Trino target has no key '%s', so it has no effect", entry.Key).WithSuggestion(entry.Key, known))
		}
	}
}

func (r *reader) checkHeaders(headers *yamldoc.Node, protocol string) {
	ownKeys := map[string]string{"catalog": "database", "schema": "schema", "user": "user", "time-zone": "timezone", "role": "roles",
		"client-tags": "client_tags", "session": "session_properties"}
	for _, entry := range headers.Fields() {
		name := strings.ToLower(entry.Key)
		if own, ofTrino := strings.CutPrefix(name, "x-trino-"); ofTrino && ownKeys[own] != "" {
			r.fail(entry.Pos(), "the header %s has a setting of its own", entry.Key).hint("use %s", ownKeys[own])
		} else if protocol != "https" && isSecretHeader(name) {
			r.fail(entry.Pos(), "the header %s may hold a credential, which xform does not send over plain HTTP", entry.Key).hint("set http_scheme to https")
		}
	}
}

// isSecretHeader tells by its name whether a header may hold a credential.
func isSecretHeader(name string) bool {
	name = strings.ToLower(name)
	return slices.ContainsFunc(strings.Fields("auth cookie token key secret password credential jwt session signature assertion"),
		func(word string) bool { return strings.Contains(name, word) })
}

func (r *reader) textsByKey(node *yamldoc.Node) map[string]string {
	texts := map[string]string{}
	for _, entry := range r.entries(node) {
		if texts[entry.Key] = r.text(entry.Value); entry.Value.Value() == true || entry.Value.Value() == false {
			texts[entry.Key] = strconv.FormatBool(entry.Value.Value() == true)
		}
	}
	return texts
}

func (r *reader) wholeNumber(node *yamldoc.Node, key string, least, most int) int {
	number, err := strconv.Atoi(strings.TrimSpace(node.Text()))
	if err != nil || number < least || number > most {
		r.fail(node.Pos(), "'%s' must be a whole number from %d to %d", key, least, most)
		return least
	}
	return number
}
