package main

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/internal/launch"
)

const patience = time.Minute

// One subscription takes all of these, so they stay in order.
const (
	everySubject     = "s.*"
	successorSubject = "s.n"
	addSubject       = "s.a"
	takeSumSubject   = "s.t"
)

func encode(b []byte, i int64) []byte { return binary.AppendVarint(b[:0], i) }

func decode(b []byte) int64 {
	i, _ := binary.Varint(b) // a bad one is 0, and the answer is then wrong
	return i
}

func onNATS(warmUp, job work.Job) error {
	id, err := launch.FromEnv()
	if err != nil {
		return err
	}
	if id.Rank != 0 {
		return answerNATS(id)
	}
	secret := launch.NewSecret()
	s, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: secret, NoSigs: true, NoSystemAccount: true,
		MaxPending: math.MaxInt32, // nothing slows the publisher, and nothing may be dropped
	})
	if err != nil {
		return err
	}
	s.Start()
	defer s.Shutdown()
	withdraw, err := launch.Publish(id.Rendezvous, id, launch.Address{URL: s.ClientURL(), Secret: secret})
	if err != nil {
		return err
	}
	for start := time.Now(); !s.GlobalAccount().SubscriptionInterest(addSubject) && time.Since(start) < patience; {
		time.Sleep(time.Millisecond)
	}
	withdraw()
	conn, err := nats.Connect("", nats.InProcessServer(s), nats.Token(secret), nats.NoReconnect())
	if err != nil {
		return err
	}
	defer conn.Close()

	buffer := make([]byte, binary.MaxVarintLen64)
	request := func(subject string, i int64) (int64, error) {
		reply, err := conn.Request(subject, encode(buffer, i), patience)
		if err != nil {
			return 0, err
		}
		return decode(reply.Data), nil
	}
	return printSample(map[work.Kind]work.Run{
		work.RemoteCall: calling(func(i int64) (int64, error) { return request(successorSubject, i) }),
		work.RemoteApply: applying(func(n int64) (int64, error) {
			for i := range n {
				if err := conn.Publish(addSubject, encode(buffer, i+1)); err != nil {
					return 0, err
				}
			}
			return request(takeSumSubject, 0)
		}),
	}, warmUp, job)
}

// answerNATS serves until the first process has stopped its server.
func answerNATS(id launch.Identity) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	address, err := launch.Await(ctx, id.Rendezvous, id)
	if err != nil {
		return err
	}
	closed := make(chan struct{})
	conn, err := nats.Connect(address.URL, nats.Token(address.Secret), nats.NoReconnect(), nats.ClosedHandler(func(*nats.Conn) { close(closed) }))
	if err != nil {
		return err
	}
	var sum int64
	buffer := make([]byte, binary.MaxVarintLen64)
	// A reply that fails shows as the other's timeout.
	subscription, err := conn.Subscribe(everySubject, func(m *nats.Msg) {
		switch m.Subject {
		case addSubject:
			sum += decode(m.Data)
		case successorSubject:
			_ = m.Respond(encode(buffer, decode(m.Data)+1))
		case takeSumSubject:
			_ = m.Respond(encode(buffer, sum))
			sum = 0
		}
	})
	if err == nil {
		err = subscription.SetPendingLimits(-1, -1)
	}
	if err != nil && !errors.Is(err, nats.ErrBadSubscription) { // a short job may be over
		return err
	}
	<-closed
	return nil
}
