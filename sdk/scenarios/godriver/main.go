// Command godriver lets the shared scenarios steer the Go client. ../README.md is its contract.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/otel/propagation"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

type object = map[string]any

type command struct {
	ID                                        int
	Op, SessionID, TurnID, Agent, Input, Gate string
	IdempotencyKey, Resumes, Cursor           string
	Traceparent                               string
	Labels                                    map[string]string
	MustExist, RejectIfBusy, Wait             bool
	MaxAttempts, Last                         int32
	Limit, Concurrency                        int
	MaxTokens                                 *int64
	LeaseMs, IdleReleaseMs, ShutdownGraceMs   int
	TaskHeartbeatMs, WaitMs                   int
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
		return one(d.client.Wait(ctx, cmd.SessionID, cmd.TurnID))
	case "events":
		return many(d.events(ctx, cmd))
	case "interrupt":
		return one(d.client.Interrupt(ctx, cmd.SessionID, cmd.TurnID))
	case "readTranscript":
		return many(d.client.ReadTranscript(ctx, cmd.SessionID, client.TranscriptFilter{Last: cmd.Last}))
	case "listRecords":
		return many(d.listRecords(ctx, cmd))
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
	for event, err := range d.client.Events(ctx, cmd.SessionID, client.EventFilter{TurnID: cmd.TurnID, Cursor: cmd.Cursor}) {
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

func (d *driver) listRecords(ctx context.Context, cmd command) (records []*client.SessionRecord, _ error) {
	for record, err := range d.client.ListRecords(ctx, client.RecordFilter{Agent: cmd.Agent, Labels: cmd.Labels}) {
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

func (d *driver) newWorker(cmd command) (err error) {
	config := client.WorkerConfig{
		Agent: cmd.Agent, Concurrency: cmd.Concurrency,
		Lease:         milliseconds(cmd.LeaseMs),
		IdleRelease:   milliseconds(cmd.IdleReleaseMs),
		ShutdownGrace: milliseconds(cmd.ShutdownGraceMs),
		TaskHeartbeat: milliseconds(cmd.TaskHeartbeatMs),
		Discriminator: func(record *client.SessionRecord) string { return record.GetLabels()["region"] },
		NewRuntime:    func(_ context.Context, id sessionmodel.AgentRuntimeID) (any, error) { return id.Discriminator(), nil },
	}
	config.Budget.MaxTokens = cmd.MaxTokens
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
