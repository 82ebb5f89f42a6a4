package mesh

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/spindle/spindle/internal/config/parts"
)

// Defaults and limits.
const (
	DefaultJoinTime    = time.Minute
	DefaultFailureTime = 10 * time.Second
	MinFailureTime     = 10 * time.Millisecond

	// StockWriteDeadline is how long a server waits for a client to read, unless it is configured.
	StockWriteDeadline = server.DEFAULT_FLUSH_DEADLINE

	MaxMessage = 1 << 30 // bytes; a longer message is refused with ErrTooLarge
	MaxSize    = 1 << 16 // localities
)

// A Config describes one locality's place in a job. Only Rank and Size are needed
// if Size is 1.
type Config struct {
	Rank, Size int
	// Job names the job's subjects. Any text will do, if it is the same everywhere.
	Job string
	// Secret is the same everywhere. It opens the embedded server,
	// and seals the messages that pass through an existing one.
	Secret string
	// Program describes the code. A locality whose text differs from locality 0's is refused.
	Program string

	// URL selects an existing server, or with commas the nodes of a cluster.
	// Without it, locality 0 embeds a server.
	URL         string
	Credentials Credentials // for an existing server

	// Listen is locality 0's HOST:PORT. What it leaves out is taken from Address, or
	// else is loopback and any free port.
	Listen string
	// Announce, if set, is told the embedded server's URL once locality 0 listens.
	Announce func(url string) error
	// Address is that URL, or HOST:PORT, for the other localities.
	Address string

	TLS TLS
	// Insecure allows a connection or a server off loopback without TLS.
	Insecure bool

	// JoinTime bounds Join. FailureTime is the time within which a loss is
	// declared; locality 0's holds for all. Zero means the default.
	JoinTime, FailureTime time.Duration

	// Settings holds the choice of [Transport] and its tunables, by their names:
	// "transport", "transport-embedded-window". Other names are ignored.
	Settings parts.Values

	// Wrap, if set, is given the connection to the server. Tests cut it.
	Wrap func(net.Conn) net.Conn
	// Pipe, if set, replaces the network, so that a test can run on a fake clock. It is
	// given the embedded server on locality 0, which then opens no socket, and nil elsewhere.
	Pipe func(embedded *server.Server) (net.Conn, error)
}

// Credentials open an existing server. At most one kind may be set.
type Credentials struct {
	File           string // a .creds file, with a JWT and its seed
	NKeyFile       string // a file with an nkey seed
	Token          string
	User, Password string
}

// TLS names PEM files. With Cert and Key, the embedded server requires TLS. To an
// existing server they are the client's certificate.
type TLS struct {
	CA        string // that signed the server's certificate; the default is the system's
	Cert, Key string
}

// Format leaves out the secret and the credentials, whatever the verb.
func (c Config) Format(f fmt.State, _ rune) {
	fmt.Fprintf(f, "locality %d of %d in job %q", c.Rank, c.Size, c.Job)
}

// complete fills in the defaults, and refuses what cannot work.
func (c *Config) complete() error {
	c.JoinTime = cmp.Or(c.JoinTime, DefaultJoinTime)
	c.FailureTime = cmp.Or(c.FailureTime, DefaultFailureTime)
	switch {
	case c.Size < 1 || c.Size > MaxSize:
		return fmt.Errorf("a job has 1 to %d localities, not %d", MaxSize, c.Size)
	case c.Rank < 0 || c.Rank >= c.Size:
		return noSuchLocality(c.Rank, c.Size)
	case c.JoinTime < 0:
		return fmt.Errorf("the time to join, %v, is negative", c.JoinTime)
	case c.FailureTime < MinFailureTime:
		return fmt.Errorf("the failure time, %v, is under %v", c.FailureTime, MinFailureTime)
	case c.Size == 1:
		return nil
	case c.Secret == "":
		return errors.New("the job has no secret; give every locality the same one")
	case c.URL == "" && c.Rank != 0 && c.Address == "":
		return errors.New("the address of locality 0 is unknown")
	case c.URL == "" && c.Credentials != Credentials{}:
		return errors.New("NATS credentials are for an existing server, but no URL names one")
	case c.URL != "" && c.Listen != "":
		return errors.New("a URL selects an existing NATS server, so locality 0 cannot listen as well")
	case (c.TLS.Cert == "") != (c.TLS.Key == "") && (c.Rank == 0 || c.URL != ""):
		return errors.New("a TLS certificate and its key must be given together")
	}
	return nil
}

// grace bounds a wait that only makes another locality's error clearer.
func (c *Config) grace() time.Duration { return min(time.Second, c.FailureTime/4) }
