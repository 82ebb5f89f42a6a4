package jobtest

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// Server starts a server on loopback that belongs to no job.
func Server(t testing.TB, options server.Options) *server.Server {
	t.Helper()
	options.Host, options.Port, options.NoSigs, options.NoLog = "127.0.0.1", server.RANDOM_PORT, true, true
	options.AuthTimeout, options.TLSTimeout, options.WriteDeadline = testenv.Patience.Seconds(), testenv.Patience.Seconds(), testenv.Patience
	s, err := server.NewServer(&options)
	require.NoError(t, err)
	s.Start()
	t.Cleanup(func() {
		s.Shutdown()
		s.WaitForShutdown()
	})
	require.True(t, s.ReadyForConnections(testenv.Patience))
	return s
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Save returns a private file with the data.
func Save(t testing.TB, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, data, 0o600))
	return path
}

// Certificate makes one for 127.0.0.1 that signs itself.
func Certificate(t testing.TB) mesh.TLS {
	public, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{{127, 0, 0, 1}}}
	cert := Save(t, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: must(x509.CreateCertificate(rand.Reader, template, template, public, private))}))
	return mesh.TLS{CA: cert, Cert: cert, Key: Save(t, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))}
}

// An AuthMethod is a server's way of keeping strangers out, and what opens it.
type AuthMethod struct {
	Server      server.Options
	Credentials mesh.Credentials
	TLS         mesh.TLS
}

// AuthMethods returns one of each kind. Its token and its password hold the word "sesame".
func AuthMethods(t testing.TB) map[string]AuthMethod {
	user, account, operator := must(nkeys.CreateUser()), must(nkeys.CreateAccount()), must(nkeys.CreateOperator())
	resolver := new(server.MemAccResolver)
	require.NoError(t, resolver.Store(must(account.PublicKey()), must(jwt.NewAccountClaims(must(account.PublicKey())).Encode(operator))))
	creds := must(jwt.FormatUserConfig(must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account)), must(user.Seed())))
	fromWindows := func(text []byte) string {
		return Save(t, bytes.ReplaceAll(append(text, '\n'), []byte("\n"), []byte("\r\n")))
	}
	files, trusted := Certificate(t), x509.NewCertPool()
	trusted.AppendCertsFromPEM(must(os.ReadFile(files.CA)))
	mutual := &tls.Config{Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(files.Cert, files.Key))}, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
	return map[string]AuthMethod{
		"token":       {Server: server.Options{Authorization: "sesame"}, Credentials: mesh.Credentials{Token: "sesame"}},
		"password":    {Server: server.Options{Username: "u", Password: "sesame"}, Credentials: mesh.Credentials{User: "u", Password: "sesame"}},
		"nkey":        {Server: server.Options{Nkeys: []*server.NkeyUser{{Nkey: must(user.PublicKey())}}}, Credentials: mesh.Credentials{NKeyFile: fromWindows(must(user.Seed()))}},
		"file":        {Server: server.Options{TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: resolver}, Credentials: mesh.Credentials{File: fromWindows(creds)}},
		"certificate": {Server: server.Options{TLSConfig: mutual, TLSVerify: true}, TLS: files},
	}
}
