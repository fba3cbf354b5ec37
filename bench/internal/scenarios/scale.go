package scenarios

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log"
	mathrand "math/rand/v2"
	"net/http"
	"time"

	"connectrpc.com/connect/v2"
	"connectrpc.com/connect/v2/connecthttp"
	"google.golang.org/protobuf/types/known/durationpb"

	"aimon.example/sessiond.git/bench/internal/report"
	"aimon.example/sessiond.git/bench/internal/rig"
	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/load"
	"aimon.example/sessiond.git/libs/codec"
)

// The probes and the sessions around them have one agent, so that no index can keep them apart.
const agent = "bench"

func (r *Run) scale(ctx context.Context) {
	var subjects []subject
	for _, filled := range []struct {
		name     string
		sessions int
		fill     func(context.Context, *rig.Store) error
	}{
		{report.EmptyStore, 0, func(context.Context, *rig.Store) error { return nil }},
		{report.StoredSessions, r.Stored, r.fillWithStored},
		// Last, since its leases run for only 10 minutes.
		{report.BusySessions, r.Busy, r.fillWithBusy},
	} {
		var store *rig.Store
		ready := r.attempt(ctx, report.Scale, filled.name, "set-up", func(ctx context.Context) (err error) {
			if store, err = r.Rig.NewStore(ctx, rig.Postgres); err != nil {
				return err
			}
			return filled.fill(ctx, store)
		})
		if store != nil {
			defer func() {
				if err := store.Drop(); err != nil {
					log.Print(err)
				}
			}()
		}
		if ready {
			subjects = append(subjects, subject{name: filled.name, measure: func(ctx context.Context, record recorder) error {
				return r.withGateway(ctx, store, func(gateway *rig.Gateway) error { return r.probe(ctx, gateway, filled.sessions, record) })
			}})
		}
	}
	r.interleave(ctx, report.Scale, subjects)
}

// An api makes the calls that the client's worker would make by itself, so that they can be timed.
type api struct {
	*client.Client
	holders sessionv1.HolderServiceClient
}

func apiOf(gateway *rig.Gateway) api {
	httpClient := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: atOnce, DisableCompression: true}}
	rpc := connect.NewClient(connecthttp.NewTransport(httpClient, gateway.URL, connecthttp.WithCompressors()))
	return api{gateway.Client, sessionv1.NewHolderServiceClient(rpc)}
}

const atOnce = 32

// scatteredID falls anywhere among the stored sessions' ids.
func scatteredID() string { return fmt.Sprintf("%08x-%s", mathrand.Uint32(), rand.Text()) }

func (r *Run) probe(ctx context.Context, gateway *rig.Gateway, sessions int, record recorder) error {
	a := apiOf(gateway)
	var submits, claims []time.Duration
	warm := time.Now().Add(r.Length / 4)
	for len(submits) == 0 || time.Since(warm) < r.Length {
		id := scatteredID()
		submit, claim, err := a.turn(ctx, id, load.Input(id, 0), load.Reply(id, 0))
		if err != nil {
			return err
		}
		if time.Now().After(warm) {
			submits, claims = append(submits, submit), append(claims, claim)
		}
	}
	record(report.Shape{}, report.Values{
		report.Sessions:  float64(sessions),
		report.SubmitP50: load.Percentile(submits, 50), report.SubmitP99: load.Percentile(submits, 99),
		report.ClaimNextP50: load.Percentile(claims, 50), report.ClaimNextP99: load.Percentile(claims, 99),
	})
	return nil
}

// turn runs a whole turn on a session that has no holder, and says how long Submit and ClaimNext took.
func (a api) turn(ctx context.Context, id, input, reply string) (submit, claim time.Duration, _ error) {
	started := time.Now()
	turn, err := a.Submit(ctx, client.Submission{SessionID: id, Agent: agent, Input: input, IdempotencyKey: rand.Text()})
	if err != nil {
		return 0, 0, err
	}
	submit = time.Since(started)
	token, err := a.claimNext(ctx, id)
	if err != nil {
		return 0, 0, err
	}
	claim = time.Since(started) - submit

	if _, err := a.holders.NextTurn(ctx, &sessionv1.NextTurnRequest{Claim: token}); err != nil {
		return 0, 0, err
	}
	_, err = a.holders.CompleteTurn(ctx, &sessionv1.CompleteTurnRequest{
		Claim: token, TurnId: turn.GetTurnId(), Answer: reply,
		Messages: []string{string(codec.UserMessage(input)), string(codec.AssistantMessage(reply))},
	})
	if err == nil {
		_, err = a.holders.Release(ctx, &sessionv1.ReleaseRequest{Claim: token})
	}
	return submit, claim, err
}

// claimNext may first be offered an earlier probe, whose input is not acknowledged yet. That time counts too.
func (a api) claimNext(ctx context.Context, id string) (string, error) {
	for {
		got, err := a.holders.ClaimNext(ctx, &sessionv1.ClaimNextRequest{Agent: agent, Holder: agent, RequestId: rand.Text(), Wait: durationpb.New(10 * time.Second)})
		switch {
		case err != nil:
			return "", err
		case got.GetClaim() == "":
			return "", errors.New("ClaimNext did not find the session that has input")
		case got.GetRecord().GetSessionId() == id:
			return got.GetClaim(), nil
		}
		next, err := a.holders.NextTurn(ctx, &sessionv1.NextTurnRequest{Claim: got.GetClaim()})
		if next.GetTurn() != nil {
			return "", errors.New("ClaimNext took a busy session")
		}
		if err == nil {
			_, err = a.holders.Release(ctx, &sessionv1.ReleaseRequest{Claim: got.GetClaim()})
		}
		if err != nil {
			return "", err
		}
	}
}

// fillWithBusy leaves each session held, with one turn running and another waiting.
func (r *Run) fillWithBusy(ctx context.Context, store *rig.Store) error {
	err := r.withGateway(ctx, store, func(gateway *rig.Gateway) error {
		a := apiOf(gateway)
		return load.Each(ctx, r.Busy, atOnce, func(ctx context.Context, _ int) error {
			id := scatteredID()
			held, err := a.holders.Claim(ctx, &sessionv1.ClaimRequest{SessionId: id, Agent: agent, Holder: agent, Lease: durationpb.New(10 * time.Minute)})
			if err == nil {
				_, err = a.holders.BeginTurn(ctx, &sessionv1.BeginTurnRequest{Claim: held.GetClaim(), Input: load.Input(id, 0)})
			}
			if err == nil {
				_, err = a.Submit(ctx, client.Submission{SessionID: id, Agent: agent, Input: load.Input(id, 1)})
			}
			return err
		})
	})
	if err == nil {
		_, err = store.SQL.Exec(ctx, "VACUUM ANALYZE")
	}
	return err
}
