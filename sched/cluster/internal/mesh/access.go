package mesh

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
)

// parseServers reads a list of URLs. They may hold passwords, so no error quotes one.
func parseServers(list string, c *Config) (servers []*url.URL, err error) {
	for text := range strings.SplitSeq(list, ",") {
		if text = strings.TrimSpace(text); text == "" {
			continue
		}
		if !strings.Contains(text, "://") {
			text = "nats://" + text
		}
		u, err := url.Parse(text)
		if err != nil || u.Hostname() == "" || u.Scheme != "nats" && u.Scheme != "tls" {
			return nil, fmt.Errorf("server address %d is not HOST:PORT, or a URL with nats:// or tls://", len(servers)+1)
		}
		encrypted := u.Scheme == "tls" || c.TLS != TLS{}
		if !encrypted && !c.Insecure && !isLoopback(u.Hostname()) {
			return nil, fmt.Errorf("will not connect to %s without TLS, since it is not loopback: use tls://, or allow an insecure network", u.Host)
		}
		servers = append(servers, u)
	}
	if len(servers) == 0 {
		return nil, errors.New("the list of servers is empty")
	}
	return servers, nil
}

// login returns what gets a locality into its server.
func login(c *Config, path Path) (nats.Option, error) {
	if path == External {
		return c.Credentials.option()
	}
	return nats.Token(token(c.Secret)), nil
}

// clientTLS returns the settings for a connection that uses TLS.
func clientTLS(c *Config, path Path) (_ *tls.Config, err error) {
	secure := &tls.Config{MinVersion: tls.VersionTLS12}
	if path == InProcess {
		return secure, nil
	}
	trusted := c.TLS.CA
	if path == Embedded && trusted == "" {
		trusted = c.TLS.Cert // the server's own, so one that signs itself will do
	}
	if trusted != "" {
		pem, err := os.ReadFile(trusted)
		if err != nil {
			return nil, fmt.Errorf("cannot read the certificate to trust: %w", err)
		}
		if secure.RootCAs = x509.NewCertPool(); !secure.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s holds no PEM certificate", trusted)
		}
	}
	if path == External && c.TLS.Cert != "" {
		secure.Certificates, err = loadCertificate(c.TLS)
	}
	return secure, err
}

func loadCertificate(files TLS) ([]tls.Certificate, error) {
	certificate, err := tls.LoadX509KeyPair(files.Cert, files.Key)
	if err != nil {
		return nil, fmt.Errorf("cannot load the certificate %s with the key %s: %w", files.Cert, files.Key, err)
	}
	return []tls.Certificate{certificate}, nil
}

// option is nil without credentials, which nats.Connect accepts.
func (c Credentials) option() (nats.Option, error) {
	kinds := slices.DeleteFunc([]string{c.File, c.NKeyFile, c.Token, c.User}, func(s string) bool { return s == "" })
	switch {
	case len(kinds) > 1:
		return nil, errors.New("give one kind of NATS credentials: a credentials file, an nkey, a token, or a user")
	case c.Password != "" && c.User == "":
		return nil, errors.New("there is a NATS password, but no user")
	case c.File != "":
		if _, err := os.Stat(c.File); err != nil {
			return nil, fmt.Errorf("cannot read the NATS credentials: %w", err)
		}
		return nats.UserCredentials(c.File), nil
	case c.NKeyFile != "":
		option, err := nats.NkeyOptionFromSeed(c.NKeyFile)
		if err != nil {
			return nil, fmt.Errorf("cannot read an nkey seed from %s: %w", c.NKeyFile, err)
		}
		return option, nil
	case c.Token != "":
		return nats.Token(c.Token), nil
	case c.User != "":
		return nats.UserInfo(c.User, c.Password), nil
	}
	return nil, nil
}
