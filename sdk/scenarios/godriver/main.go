// Command godriver lets the shared scenarios steer the Go client. ../README.md is its contract.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"log"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

type object = map[string]any

type command struct {
	ID                                        int
	Op, SessionID, TurnID, Agent, Input, Gate string
	IdempotencyKey, Resumes, Cursor           string
	Traceparent, OnBusy, Follow               string
	Name, Answer, Remember, Grant             string
	NotBefore                                 time.Time
	Labels                                    map[string]string
	MustExist, RejectIfBusy, Wait, Durable    bool
	MaxAttempts, Last                         int32
	Limit, Concurrency                        int
	MaxTokens                                 *int64
	LeaseMs, IdleReleaseMs, ShutdownGraceMs   int
	TaskHeartbeatMs, WaitMs, TimeoutMs        int
	InterruptGraceMs, MaxWallClockMs          int
}

func (c command) follow() client.Follow { return client.Follow(sessionv1.Follow_value[c.Follow]) }

func (c command) grantee() client.Grantee {
	return client.Grantee{SessionID: c.SessionID, Agent: c.Agent}
}

type driver struct {
	client *client.Client
	worker *client.Worker
	gates  sync.Map // of *gate, by name
}

var output = log.New(os.Stdout, "", 0)

func write(line object) {
	text, err := json.Marshal(line)
	if err != nil {
		log.Fatal(err)
	}
	output.Print(string(text))
}

func main() {
	c, err := client.New("")
	if err != nil {
		log.Fatal(err)
	}
	d := &driver{client: c}
	for commands := json.NewDecoder(os.Stdin); ; {
		var cmd command
		if err := commands.Decode(&cmd); errors.Is(err, io.EOF) {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		go func() {
			if result, err := d.do(context.Background(), cmd); err != nil {
				write(object{"id": cmd.ID, "error": object{"reason": reasonOf(err), "message": err.Error()}})
			} else {
				write(object{"id": cmd.ID, "result": result})
			}
		}()
	}
}

func (d *driver) do(ctx context.Context, cmd command) (any, error) {
	switch cmd.Op {
	case "submit":
		return one(d.submit(ctx, cmd))
	case "wait":
		if cmd.Follow != "" {
			return one(d.client.Follow(ctx, cmd.SessionID, cmd.TurnID, cmd.follow()))
		}
		return one(d.client.Wait(ctx, cmd.SessionID, cmd.TurnID))
	case "retry":
		return one(d.client.Retry(ctx, cmd.SessionID, cmd.TurnID))
	case "answer":
		return one(d.client.Answer(ctx, client.Answer{
			SessionID: cmd.SessionID, TurnID: cmd.TurnID, Name: cmd.Name, Text: cmd.Answer, Remember: client.Scope(sessionv1.Scope_value[cmd.Remember]),
		}))
	case "listSteps":
		return many(collect(d.client.ListSteps(ctx, cmd.SessionID, cmd.TurnID)))
	case "listGrants":
		return many(collect(d.client.ListGrants(ctx, cmd.grantee())))
	case "revokeGrant":
		return nil, d.client.RevokeGrant(ctx, cmd.grantee(), cmd.Grant)
	case "interruptAll":
		_, queued, err := d.client.InterruptAll(ctx, cmd.SessionID)
		return many(queued, err)
	case "events":
		return many(d.events(ctx, cmd))
	case "interrupt":
		return one(d.client.Interrupt(ctx, cmd.SessionID, cmd.TurnID))
	case "readTranscript":
		return many(d.client.ReadTranscript(ctx, cmd.SessionID, client.TranscriptFilter{Last: cmd.Last}))
	case "listRecords":
		return many(collect(d.client.ListRecords(ctx, client.RecordFilter{Agent: cmd.Agent, Labels: cmd.Labels})))
	case "deleteRecord":
		return nil, d.client.DeleteRecord(ctx, cmd.SessionID)
	case "newWorker":
		return nil, d.newWorker(cmd)
	case "run":
		return nil, d.worker.Run(ctx, d.handle)
	case "close":
		return nil, d.worker.Close()
	case "runTurn":
		return one(d.runTurn(ctx, cmd))
	case "open":
		d.gate(cmd.Gate).open()
		return nil, nil
	}
	return nil, fmt.Errorf("unknown op %q", cmd.Op)
}

func (d *driver) submit(ctx context.Context, cmd command) (*client.Turn, error) {
	ctx = propagation.TraceContext{}.Extract(ctx, propagation.MapCarrier{"traceparent": cmd.Traceparent})
	submission := client.Submission{
		SessionID: cmd.SessionID, Agent: cmd.Agent, Input: cmd.Input, IdempotencyKey: cmd.IdempotencyKey,
		MaxAttempts: cmd.MaxAttempts, Labels: cmd.Labels, MustExist: cmd.MustExist, Resumes: cmd.Resumes,
		OnBusy: client.OnBusy(sessionv1.OnBusy_value[cmd.OnBusy]), NotBefore: cmd.NotBefore, Timeout: milliseconds(cmd.TimeoutMs), Follow: cmd.follow(),
	}
	if cmd.RejectIfBusy {
		submission.OnBusy = client.OnBusyReject
	}
	if cmd.Wait {
		return d.client.SubmitAndWait(ctx, submission)
	}
	return d.client.Submit(ctx, submission)
}

func (d *driver) events(ctx context.Context, cmd command) (events []*client.Event, _ error) {
	for event, err := range d.client.Events(ctx, cmd.SessionID, client.EventFilter{TurnID: cmd.TurnID, Cursor: cmd.Cursor, Follow: cmd.follow()}) {
		if err != nil {
			return nil, err
		}
		write(object{"note": "event", "event": protoJSON{event}})
		if events = append(events, event); len(events) == cmd.Limit {
			break
		}
	}
	return events, nil
}

func collect[T any](items iter.Seq2[T, error]) (all []T, _ error) {
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all = append(all, item)
	}
	return all, nil
}

func (d *driver) newWorker(cmd command) (err error) {
	config := client.WorkerConfig{
		Agent: cmd.Agent, Concurrency: cmd.Concurrency, Durable: cmd.Durable,
		InterruptGrace: milliseconds(cmd.InterruptGraceMs),
		Lease:          milliseconds(cmd.LeaseMs),
		IdleRelease:    milliseconds(cmd.IdleReleaseMs),
		ShutdownGrace:  milliseconds(cmd.ShutdownGraceMs),
		TaskHeartbeat:  milliseconds(cmd.TaskHeartbeatMs),
		Discriminator:  func(record *client.SessionRecord) string { return record.GetLabels()["region"] },
		NewRuntime:     func(_ context.Context, id sessionmodel.AgentRuntimeID) (any, error) { return id.Discriminator(), nil },
	}
	config.Budget.MaxTokens = cmd.MaxTokens
	if cmd.MaxWallClockMs != 0 {
		config.Budget.MaxWallClock = new(milliseconds(cmd.MaxWallClockMs))
	}
	d.worker, err = d.client.NewWorker(config)
	return err
}

func (d *driver) runTurn(ctx context.Context, cmd command) (*client.Turn, error) {
	live, err := d.worker.Open(ctx, cmd.SessionID, client.OpenOptions{Wait: milliseconds(cmd.WaitMs)})
	if err != nil {
		return nil, err
	}
	turn, err := live.RunTurn(ctx, client.TurnInput{Input: cmd.Input, IdempotencyKey: cmd.IdempotencyKey}, d.handle)
	return turn, cmp.Or(err, live.Close())
}

func milliseconds(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func reasonOf(err error) client.Reason {
	if failure, ok := errors.AsType[*client.StepError](err); ok {
		return failure.Reason
	}
	if cause, ok := errors.AsType[client.Reason](err); ok {
		return cause
	}
	if refusal, ok := errors.AsType[*client.Error](err); ok {
		return refusal.Reason
	}
	return ""
}

type protoJSON struct{ proto.Message }

func (p protoJSON) MarshalJSON() ([]byte, error) { return protojson.Marshal(p.Message) }

func one(turn *client.Turn, err error) (any, error) {
	if turn == nil {
		return nil, err
	}
	return protoJSON{turn}, err
}

func many[Message proto.Message](messages []Message, err error) (any, error) {
	list := []protoJSON{}
	for _, message := range messages {
		list = append(list, protoJSON{message})
	}
	return list, err
}
