package main

import (
	"crypto/tls"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"
)

// inbox is what a mock server has received.
type inbox struct {
	mu       sync.Mutex
	tries    int
	messages []string
}

func (in *inbox) try() int {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.tries++
	return in.tries
}

func (in *inbox) add(message string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.messages = append(in.messages, message)
}

func (in *inbox) read() (messages []string, tries int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	return append(messages, in.messages...), in.tries
}

// webhook serves on loopback. answer gives the status for each try, from 1, or 0 to hang.
func webhook(t *testing.T, answer func(try int) int) (url string, in *inbox) {
	in = &inbox{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var message struct{ Text string }
		if err := json.NewDecoder(r.Body).Decode(&message); err != nil {
			t.Error(err)
		}
		_, _ = io.Copy(io.Discard, r.Body)
		status := answer(in.try())
		if status == 0 {
			<-r.Context().Done()
			return
		}
		if status == http.StatusOK {
			in.add(message.Text)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	t.Cleanup(server.Close)
	return server.URL + "/services/T0/B0/hooksecret", in
}

func always(status int) func(int) int { return func(int) int { return status } }

// mailServer is an SMTP server on loopback that takes the user "ops" with the password "mailsecret".
type mailServer struct {
	inbox
	port        int
	certificate []byte
	// deferrals is how many mails it puts off before it takes one.
	deferrals int
}

// serveMail starts a server whose mode is starttls, implicit, plain or silent.
func serveMail(t *testing.T, mode string, deferrals int) *mailServer {
	donor := httptest.NewTLSServer(nil)
	donor.Close()
	config := &tls.Config{Certificates: donor.TLS.Certificates}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	m := &mailServer{port: listener.Addr().(*net.TCPAddr).Port, deferrals: deferrals}
	m.certificate = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	server := smtp.NewServer(smtp.BackendFunc(func(*smtp.Conn) (smtp.Session, error) { return &mailSession{server: m}, nil }))
	server.AllowInsecureAuth = true
	switch mode {
	case "silent":
		return m
	case "starttls":
		server.TLSConfig = config
	case "implicit":
		listener = tls.NewListener(listener, config)
	}
	go func() { _ = server.Serve(listener) }()
	return m
}

type mailSession struct {
	server     *mailServer
	recipients string
	known      bool
}

func (s *mailSession) AuthMechanisms() []string { return []string{sasl.Plain} }
func (s *mailSession) Reset()                   {}
func (s *mailSession) Logout() error            { return nil }

func (s *mailSession) Auth(string) (sasl.Server, error) {
	return sasl.NewPlainServer(func(_, user, password string) error {
		try := s.server.try()
		if s.known = user == "ops" && password == "mailsecret"; !s.known {
			return smtp.ErrAuthFailed
		}
		if try <= s.server.deferrals {
			return &smtp.SMTPError{Code: 454, Message: "try later"}
		}
		return nil
	}), nil
}

func (s *mailSession) Mail(string, *smtp.MailOptions) error {
	if !s.known {
		return errors.New("who are you?")
	}
	return nil
}

func (s *mailSession) Rcpt(to string, _ *smtp.RcptOptions) error {
	s.recipients += "Delivered-To: " + to + "\r\n"
	return nil
}

func (s *mailSession) Data(r io.Reader) error {
	text, err := io.ReadAll(r)
	s.server.add(s.recipients + string(text))
	return err
}
