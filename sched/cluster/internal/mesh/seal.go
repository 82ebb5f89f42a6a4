package mesh

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"strconv"
)

// derive makes 32 bytes from a secret, which differ for each purpose and salt.
func derive(secret, purpose, salt string) []byte {
	key, err := hkdf.Key(sha256.New, []byte(secret), []byte(salt), purpose, 32)
	if err != nil {
		panic(err) // only for a short secret under GODEBUG=fips140=only, which bars the cipher's nonces too
	}
	return key
}

// A seal tells a job's frames from all others.
//
// On an existing server, where strangers may publish and subscribe, it encrypts and
// authenticates them with AES-GCM. The embedded server lets in only those who know
// the secret, so there a constant tag is enough to tell a frame from garbage.
type seal struct {
	cipher cipher.AEAD // or nil
	tag    []byte
}

// newSeal takes a session, which locality 0 draws at random. So no key is used in
// two runs, even if the secret is.
func newSeal(secret, session string, encrypt bool) (seal, error) {
	if !encrypt {
		return seal{tag: derive(secret, "tag", session)[:tagSize]}, nil
	}
	block, err := aes.NewCipher(derive(secret, "frames", session))
	if err != nil {
		return seal{}, err
	}
	gcm, err := cipher.NewGCM(block)
	return seal{cipher: gcm}, err
}

// close appends the tag to an envelope and its body.
func (s seal) close(frame []byte) []byte {
	if s.cipher == nil {
		return append(frame, s.tag...)
	}
	return s.cipher.Seal(frame[:envelopeSize], frame[:envelopeSize], frame[envelopeSize:], nil)
}

// open undoes close, in place.
func (s seal) open(frame []byte) (e envelope, body []byte, ok bool) {
	if len(frame) < envelopeSize+tagSize || len(frame) > maxChunk {
		return e, nil, false
	}
	e, body = readEnvelope(frame), frame[envelopeSize:]
	if s.cipher == nil {
		end := len(body) - tagSize
		return e, body[:end], subtle.ConstantTimeCompare(body[end:], s.tag) == 1
	}
	body, err := s.cipher.Open(body[:0], frame[:envelopeSize], body, nil)
	return e, body, err == nil
}

// subjects names a job's NATS subjects. Those for joining follow from the job's name
// alone, so that a locality with the wrong secret can be told so.
type subjects struct{ public, private string }

func newSubjects(job, secret string) subjects {
	public := "spindle." + hex.EncodeToString(mac("", "job", []byte(job))[:8]) + "."
	return subjects{public, public + hex.EncodeToString(derive(secret, "subjects", job)[:6]) + "."}
}

func (s subjects) hello(nonce string) string  { return s.public + "hello." + nonce }
func (s subjects) answer(nonce string) string { return s.public + "answer." + nonce }
func (s subjects) link(rank int) string       { return s.private + "to." + strconv.Itoa(rank) }
func (s subjects) notices(rank int) string    { return s.private + "tell." + strconv.Itoa(rank) }
func (s subjects) everyone() string           { return s.private + "tell.all" }
