package cluster

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// Arguments are public on a host, so every secret comes from a file or from the environment.
func init() {
	path := func(name, usage string) config.Row {
		return config.Row{Name: name, Usage: usage, Kind: config.Path}
	}
	duration := func(name, usage string, usual time.Duration) config.Row {
		return config.Row{Name: name, Usage: usage, Kind: config.Duration, Default: usual.String(), Check: checkPositive}
	}
	config.Add(
		path("rendezvous", "the `file` through which locality 0 tells the others its address and the job's secret"),
		config.Row{Name: "listen", Usage: "the `host:port` of locality 0's own server (default that of --connect, or loopback on any free port)"},
		config.Row{Name: "connect", Usage: "the `host:port` at which to find that server, without a rendezvous file", Check: checkNoPassword},
		path("secret-file", "a `file` with the job's secret, in place of SPINDLE_SECRET or a random one"),
		config.Row{Name: "nats-url", Usage: "use the NATS server at this `url`, or with commas the nodes of a cluster", Check: checkNoPassword},
		path("nats-credentials", "a .creds `file` for that server"),
		path("nats-nkey", "a `file` with an nkey seed for that server"),
		path("nats-token-file", "a `file` with a token for that server, in place of NATS_TOKEN"),
		config.Row{Name: "nats-user", Usage: "a user's `name` on that server"},
		path("nats-password-file", "a `file` with that user's password, in place of NATS_PASSWORD"),
		path("tls-ca", "a PEM `file` of the authority that signed the server's certificate"),
		path("tls-cert", "a PEM `file` with the certificate of locality 0's server, or with --nats-url the client's"),
		path("tls-key", "a PEM `file` with that certificate's key"),
		config.Row{Name: "insecure", Usage: "allow traffic off loopback without TLS", Kind: config.Switch, Default: "false"},
		duration("failure-time", "the `time` within which a silent locality is declared lost", mesh.DefaultFailureTime),
		duration("join-time", "the `time` that the localities have to find each other", mesh.DefaultJoinTime),
	)
	config.AddPart(mesh.Transport(func(v parts.Values) mesh.Config {
		id, _ := launch.FromEnv() // joining tells its error
		return mesh.Config{Rank: id.Rank, Size: id.Size, URL: v["nats-url"]}
	}))
}

func checkPositive(text string) error {
	if d, err := time.ParseDuration(text); err != nil || d <= 0 {
		return errors.New("give a time above zero, such as 5s")
	}
	return nil
}

func checkNoPassword(url string) error {
	if strings.Contains(url, "@") {
		return errors.New("an address may hold no password or token; see --nats-password-file, --nats-token-file and --secret-file")
	}
	return nil
}

// meshConfig returns what the settings alone decide.
func meshConfig(v parts.Values) (c mesh.Config, err error) {
	c = mesh.Config{
		URL: v["nats-url"], Listen: v["listen"], Address: v["connect"], Settings: v,
		TLS:      mesh.TLS{CA: v["tls-ca"], Cert: v["tls-cert"], Key: v["tls-key"]},
		Insecure: v["insecure"] == "true", JoinTime: mesh.DefaultJoinTime, FailureTime: mesh.DefaultFailureTime,
	}
	for name, d := range map[string]*time.Duration{"join-time": &c.JoinTime, "failure-time": &c.FailureTime} {
		if given, err := time.ParseDuration(v[name]); err == nil { // the table has checked it
			*d = given
		}
	}
	if c.URL == "" {
		return c, nil
	}
	if c.Listen != "" || c.Address != "" {
		return c, errors.New("--listen and --connect are for locality 0's own server, and --nats-url selects another")
	}
	c.Credentials = mesh.Credentials{File: v["nats-credentials"], NKeyFile: v["nats-nkey"], User: v["nats-user"]}
	switch {
	case c.Credentials.User != "":
		c.Credentials.Password, err = readSecret(v, "nats-password-file", "NATS_PASSWORD")
	case v["nats-password-file"] != "":
		err = errors.New("--nats-password-file needs --nats-user")
	}
	if err == nil && (c.Credentials == mesh.Credentials{} || v["nats-token-file"] != "") {
		c.Credentials.Token, err = readSecret(v, "nats-token-file", "NATS_TOKEN")
	}
	return c, err
}

func readSecret(v parts.Values, setting, variable string) (string, error) {
	if v[setting] == "" {
		return os.Getenv(variable), nil
	}
	secret, err := launch.Secret(v[setting])
	if err != nil {
		return "", fmt.Errorf("--%s: %w", setting, err)
	}
	return secret, nil
}
