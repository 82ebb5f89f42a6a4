package mesh

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"time"

	"github.com/nats-io/nats.go"
)

// protocol is the version of everything but greetings, which must stay readable so
// that a difference can be reported. Raise it with any change to frames or notices.
const protocol = 2

const (
	maxProgram = 200  // bytes of a program's description
	maxReason  = 2000 // JSON may make six bytes of each, and the result must fit minPayload
)

// A greeting is a message of the handshake: a locality's hello, which it repeats
// until it has its answer, or that answer. The subject holds a nonce that
// the locality drew, and the signature covers the subject, so no answer serves twice.
type greeting struct {
	// In a hello.
	Protocol int    `json:"protocol,omitempty"`
	Rank     int    `json:"rank,omitempty"`
	Size     int    `json:"size,omitempty"`
	Program  string `json:"program,omitempty"`
	GaveUp   bool   `json:"gave_up,omitempty"`

	// In an answer, one of the first three.
	Missing     string        `json:"missing,omitempty"`
	Refusal     string        `json:"refusal,omitempty"`
	Session     string        `json:"session,omitempty"`
	FailureTime time.Duration `json:"failure_time,omitempty"`
}

func (m *Mesh) hello() greeting {
	program := m.config.Program
	if len(program) > maxProgram {
		digest := sha256.Sum256([]byte(program))
		program = clip(program, maxProgram) + hex.EncodeToString(digest[:8])
	}
	// Through runes, as JSON does it, so that the text compares equal on the other side.
	return greeting{Protocol: protocol, Rank: m.Rank(), Size: m.Size(), Program: string([]rune(program))}
}

// mac is part of the handshake, and so must stay as it is.
func mac(key, purpose string, data []byte) []byte {
	h := hmac.New(sha256.New, []byte(key))
	h.Write([]byte(purpose + "\x00"))
	h.Write(data)
	return h.Sum(nil)
}

func (g greeting) sign(secret, subject string) []byte {
	body, _ := json.Marshal(g) // numbers and strings cannot fail
	return append(mac(secret, "greeting "+subject, body), body...)
}

func (m *Mesh) greet(subject string, g greeting) {
	m.sent.control.Add(1)
	m.conn.publish(subject, g.sign(m.config.Secret, subject))
}

func (m *Mesh) readGreeting(message *nats.Msg) (g greeting, ok bool) {
	if data := message.Data; len(data) > sha256.Size && len(data) <= minPayload {
		given, body := data[:sha256.Size], data[sha256.Size:]
		ok = hmac.Equal(given, mac(m.config.Secret, "greeting "+message.Subject, body)) && json.Unmarshal(body, &g) == nil
	}
	if !ok {
		m.refused.Add(1)
		return greeting{}, false
	}
	m.received.control.Add(1)
	return g, true
}
