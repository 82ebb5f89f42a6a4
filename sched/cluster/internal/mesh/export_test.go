package mesh

import (
	"net"
	"strconv"
)

// LinkSubject returns the subject on which a locality gets its frames.
func LinkSubject(c Config, rank int) string { return newSubjects(c.Job, c.Secret).link(rank) }

// NoticeSubject is LinkSubject for notices.
func NoticeSubject(c Config, rank int) string { return newSubjects(c.Job, c.Secret).notices(rank) }

// HelloOfNextProtocol returns what a later release would say first.
func HelloOfNextProtocol(c Config) (subject string, data []byte) {
	subject = newSubjects(c.Job, c.Secret).hello("NONCE")
	return subject, greeting{Protocol: protocol + 1, Rank: c.Rank, Size: c.Size}.sign(c.Secret, subject)
}

// CheckListen says whether locality 0 would listen, without doing so.
func CheckListen(c Config) (address string, err error) {
	options, err := serverOptions(&c)
	if err != nil {
		return "", err
	}
	return net.JoinHostPort(options.Host, strconv.Itoa(options.Port)), nil
}

// CheckServers says whether a locality would connect, without doing so.
func CheckServers(c Config) error {
	_, err := parseServers(c.URL, &c)
	return err
}

// HangUp closes the connection without a word, as the end of the process would.
func (m *Mesh) HangUp() { m.conn.nats.Close() }
