package mesh

import (
	"crypto/rand"
	"net"
	"time"
)

// Defaults and limits.
const (
	DefaultJoinTime    = time.Minute
	DefaultFailureTime = 10 * time.Second

	MaxMessage = 1 << 30 // bytes; a longer message is refused with ErrTooLarge
	MaxSize    = 1 << 16 // localities
)

// A Config describes one locality's place in a job. Only Rank and Size are needed
// if Size is 1.
type Config struct {
	Rank, Size int
	// Job names the job's subjects. Any text will do, if it is the same everywhere.
	Job string
	// Secret is the same everywhere; see NewSecret. It opens the embedded server,
	// and signs the messages that pass through an existing one.
	Secret string
	// Program describes the code. A locality whose text differs from locality 0's is refused.
	Program string

	// URL selects an existing server, or with commas the nodes of a cluster.
	// Without it, locality 0 embeds a server.
	URL         string
	Credentials Credentials // for an existing server

	// Listen is locality 0's HOST:PORT. The default is loopback, and port 0 is any free one.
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

	// Transport forces or bars paths: "embedded", "^in-process".
	Transport string
	// Sizes overrides the sizes of a path, where a field is not zero.
	Sizes map[Path]Sizes

	// Wrap, if set, is given the connection to the server. Tests cut it.
	Wrap func(net.Conn) net.Conn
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

// NewSecret returns a random secret for one job.
func NewSecret() string { return rand.Text() }

// A Path is how a locality reaches the server.
type Path string

// The paths.
const (
	InProcess Path = "in-process" // locality 0 to its own server, or no server at all
	Embedded  Path = "embedded"   // by TCP to locality 0's server
	External  Path = "external"   // by TCP to an existing server
)

// Sizes tune a path. All are in bytes.
type Sizes struct {
	Batch  int // small messages share a NATS message of up to this size
	Chunk  int // a longer message is split into parts of this size
	Window int // Send waits while a receiver has this much of a channel's messages to deal with
}
