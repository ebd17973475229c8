package trino

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"xform/compiler/diag"
	"xform/compiler/project"
	"xform/materialize/engine"
)

const (
	// A coordinator answers every request within about a second, whatever the query does. One that
	// has answered before gets longer, for it may only be collecting garbage.
	firstPatience, patience = 8 * time.Second, 25 * time.Second
	// A request that fails at once is repeated for retryFor.
	retryFor = 2 * time.Second
	// downFor is how long the server is not asked after it was found to be down.
	downFor = 30 * time.Second
	// maxAnswer is far above the 16 MB that Trino puts in one answer.
	maxAnswer = 256 << 20
)

var errSilent = errors.New("it does not answer")

// client sends requests to one coordinator. It is safe for concurrent use.
type client struct {
	cluster  *project.Cluster
	pos      diag.Pos // of the target
	base     *url.URL
	http     *http.Client
	answered atomic.Bool

	mu        sync.Mutex
	down      error
	downUntil time.Time
}

func newClient(target *project.Target) (*client, error) {
	c := &client{cluster: target.Cluster, pos: target.Pos}
	config, err := c.tlsConfig()
	if err == nil {
		c.base, err = url.Parse(c.cluster.URL)
	}
	if err != nil {
		return nil, diag.Wrap(target.Pos, err)
	}
	c.http = &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, MaxIdleConnsPerHost: 64, IdleConnTimeout: 20 * time.Second},
		CheckRedirect: func(next *http.Request, before []*http.Request) error {
			if len(before) > 5 {
				return diag.Errorf(c.pos, "Trino at %s redirects without end", c.base.Host)
			}
			return c.mayFollow(next.URL)
		},
	}
	return c, nil
}

func (c *client) tlsConfig() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path := c.cluster.Authorities; path != "" {
		files := []string{path}
		if entries, err := os.ReadDir(path); err == nil {
			for _, entry := range entries {
				files = append(files, filepath.Join(path, entry.Name()))
			}
		}
		config.RootCAs = x509.NewCertPool()
		found := false
		for _, file := range files {
			text, _ := os.ReadFile(file) // what cannot be read holds no certificate
			found = config.RootCAs.AppendCertsFromPEM(text) || found
		}
		if !found {
			return nil, diag.Errorf(c.pos, "cannot read a certificate from %s", path).WithHint("set cert to a PEM file, or to true for the system's authorities")
		}
	}
	if c.cluster.Certificate != "" {
		pair, err := tls.LoadX509KeyPair(c.cluster.Certificate, c.cluster.Key)
		if err != nil {
			return nil, diag.Errorf(c.pos, "cannot load the client's certificate: %v", err).
				WithHint("client_certificate and client_private_key name PEM files, and the key has no password")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// mayFollow keeps the credentials with the profile's host, and on TLS.
func (c *client) mayFollow(next *url.URL) error {
	if strings.EqualFold(next.Hostname(), c.base.Hostname()) && (next.Scheme == "https" || next.Scheme == c.base.Scheme) {
		return nil
	}
	return diag.Errorf(c.pos, "Trino at %s points to %s://%s, where xform does not follow", c.base, next.Scheme, next.Host).
		WithHint("behind a proxy, set http-server.process-forwarded=true on the coordinator; otherwise name that host in the profile")
}

// send makes a request, and repeats it while the server is away. That is safe for all of the
// protocol's: a query does not start before its first poll, and a poll gives the same answer twice.
func (c *client) send(ctx context.Context, method, address string, header http.Header, body string) (http.Header, []byte, error) {
	c.mu.Lock()
	down, until := c.down, c.downUntil
	c.mu.Unlock()
	if time.Now().Before(until) {
		return nil, nil, down
	}
	for began, pause := time.Now(), 50*time.Millisecond; ; pause *= 2 {
		answer, text, err := c.sendOnce(ctx, method, address, header, body)
		if ctx.Err() != nil && err != nil {
			return nil, nil, ctx.Err()
		}
		if err == nil {
			return answer, text, nil
		}
		if final := c.explain(err); final != nil {
			return nil, nil, final
		}
		if time.Since(began) > retryFor {
			return nil, nil, c.giveUp(err)
		}
		select {
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		case <-time.After(pause):
		}
	}
}

func (c *client) sendOnce(ctx context.Context, method, address string, header http.Header, body string) (http.Header, []byte, error) {
	wait := firstPatience
	if c.answered.Load() {
		wait = patience
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, nil, diag.Wrap(c.pos, err)
	}
	if err := c.mayFollow(request.URL); err != nil {
		return nil, nil, err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return nil, nil, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err == nil {
		err = c.refusal(response, text)
	}
	c.answered.Store(c.answered.Load() || err == nil)
	return response.Header, text, err
}

// refusal is a plain error where asking again may help, and otherwise a message.
func (c *client) refusal(response *http.Response, text []byte) error {
	reason, _, _ := strings.Cut(strings.TrimSpace(string(text[:min(len(text), 300)])), "\n")
	if strings.HasPrefix(reason, "<") {
		reason = ""
	}
	message := diag.Errorf(c.pos, "Trino at %s answers %s", c.base.Host, strings.TrimSuffix(response.Status+": "+reason, ": "))
	switch response.StatusCode {
	case http.StatusOK, http.StatusNoContent:
		return nil
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return errors.New("it answers " + response.Status)
	case http.StatusUnauthorized, http.StatusForbidden:
		return message.WithHint("check the target's method, user and credentials")
	case http.StatusNotFound, http.StatusGone:
		if response.Request.Method == http.MethodGet {
			message.Cause = engine.ErrTransient
			return message.WithHint("the coordinator has lost the query, as it does in a restart; run again")
		}
	}
	return message.WithHint("check the target's host, port and settings")
}

// explain returns the message for a failure that would only recur, or nil.
func (c *client) explain(err error) error {
	if message, ok := errors.AsType[*diag.Message](err); ok {
		return message
	}
	var hint string
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	operation, _ := errors.AsType[*net.OpError](err)
	switch {
	case unverified:
		hint = "set cert to a file with the server's certificate or its authority's"
	case errors.Is(err, http.ErrSchemeMismatch):
		hint = "credentials go only over TLS: give the port on which the coordinator serves https"
	case operation != nil && operation.Op == "remote error":
		hint = "the server refused the handshake: check client_certificate"
	case strings.Contains(err.Error(), "invalid header field"):
		hint = "a header or a credential of the target holds a line end or a control character"
	default:
		return nil
	}
	return diag.Errorf(c.pos, "cannot connect to Trino at %s: %v", c.base.Host, withoutURL(err)).WithHint("%s", hint)
}

func (c *client) giveUp(err error) error {
	if errors.Is(err, context.DeadlineExceeded) {
		err = errSilent
	}
	message := &diag.Message{
		Pos: c.pos, Text: fmt.Sprintf("cannot reach Trino at %s: %v", c.base.Host, withoutURL(err)), Cause: engine.ErrTransient, Public: true,
		Hint: "check that the coordinator is up, and the target's host and port; what was published is intact",
	}
	return c.markDown(message)
}

// markDown has err stand for the answer to all requests for a while, so that each of the nodes still
// to be built does not wait for it again.
func (c *client) markDown(err error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down, c.downUntil = err, time.Now().Add(downFor)
	return err
}

// withoutURL leaves out the address of a poll, which is the key to its query.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return cmp.Or(wrapped.Err, err)
	}
	return err
}
