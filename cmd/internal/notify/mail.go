package notify

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/textproto"
	"os"

	"github.com/wneessen/go-mail"

	"xform/compiler/project"
)

// send mails an alert, over TLS only.
func send(ctx context.Context, server *project.Mail, alert Alert) error {
	message := mail.NewMsg(mail.WithNoDefaultUserAgent())
	message.Subject(alert.Subject)
	message.SetBodyString(mail.TypeTextPlain, alert.Body+"\n")
	client, err := newClient(ctx, server)
	if err := errors.Join(err, message.From(server.From), message.To(server.To...)); err != nil {
		return refusal{err}
	}
	connection, err := client.DialToSMTPClientWithContext(ctx)
	if err == nil {
		err = client.SendWithSMTPClient(connection, message)
		_ = client.CloseWithSMTPClient(connection) // the server has the mail, whatever it says to a goodbye
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	reply, replied := errors.AsType[*textproto.Error](err)
	rejection, rejected := errors.AsType[*mail.SendError](err)
	if untrusted || replied && reply.Code/100 == 5 || rejected && rejection.ErrorCode()/100 == 5 {
		return refusal{err}
	}
	return err
}

func newClient(ctx context.Context, server *project.Mail) (*mail.Client, error) {
	config := &tls.Config{ServerName: server.Host, MinVersion: tls.VersionTLS12}
	if server.CAFile != "" {
		certificates, err := os.ReadFile(server.CAFile)
		if config.RootCAs = x509.NewCertPool(); err != nil || !config.RootCAs.AppendCertsFromPEM(certificates) {
			return nil, fmt.Errorf("cannot read a certificate from %s", server.CAFile)
		}
	}
	dial := (&net.Dialer{}).DialContext
	if server.ImplicitTLS {
		dial = (&tls.Dialer{Config: config}).DialContext
	}
	options := []mail.Option{
		mail.WithPort(server.Port), mail.WithTLSConfig(config), mail.WithTLSPolicy(mail.TLSMandatory),
		// The library's own limit misses a server that never greets.
		mail.WithDialContextFunc(func(dialing context.Context, network, address string) (net.Conn, error) {
			connection, err := dial(dialing, network, address)
			if err == nil {
				context.AfterFunc(ctx, func() { _ = connection.Close() })
			}
			return connection, err
		}),
	}
	login := mail.SMTPAuthAutoDiscover
	if server.ImplicitTLS {
		// Discovery would not know that the connection above is encrypted.
		options, login = append(options, mail.WithSSL()), mail.SMTPAuthPlain
	}
	if server.User != "" {
		options = append(options, mail.WithSMTPAuth(login), mail.WithUsername(server.User), mail.WithPassword(server.Password))
	}
	return mail.NewClient(server.Host, options...)
}
