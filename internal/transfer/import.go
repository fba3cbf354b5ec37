package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"time"

	"github.com/grafana/dskit/backoff"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/fault"
	"aimon.example/sessiond.git/internal/limits"
	"aimon.example/sessiond.git/internal/transfer/calls"
)

const (
	// A call ends before the entry that would take it past this size, so it is within the request limit.
	chunkBytes = 4 << 20
	// Items wait in each lane, so that two in a row for one lane do not leave the others idle.
	laneDepth = 2
)

// These outlast the lease of a gateway that died in the middle of a call.
var claimBackoff = backoff.Config{MinBackoff: 20 * time.Millisecond, MaxBackoff: time.Second, MaxRetries: 3 * int(limits.DefaultLease/time.Second)}

var (
	errSessionExists = client.Reason(fault.SessionExists.Name)
	errTaskExists    = client.Reason(fault.TaskExists.Name)
)

type importer struct {
	to        *client.Client
	overwrite bool
	tally     *Tally
}

// Import stores the sessions and tasks that do not exist, or with overwrite all of them.
// It returns an error only if it could not go on; what it had to leave out goes to the tally.
func Import(ctx context.Context, to *client.Client, from io.Reader, overwrite bool, tally *Tally) error {
	im := importer{to, overwrite, tally}
	workers, ctx := errgroup.WithContext(ctx)

	// One session's items keep their order, in one lane: overwriting a session deletes its tasks.
	var lanes [concurrency]chan *item
	for i := range lanes {
		lanes[i] = make(chan *item, laneDepth)
		workers.Go(func() error {
			for next := range lanes[i] {
				if err := im.store(ctx, next); err != nil {
					return err
				}
			}
			return nil
		})
	}
	seed := maphash.MakeSeed()
	readErr := (&reader{tally: tally, deliver: func(next *item) error {
		select {
		case lanes[maphash.String(seed, cmp.Or(next.sessionID(), next.Task.GetTaskId()))%concurrency] <- next:
			return nil
		case <-ctx.Done():
			next.entries.discard()
			return ctx.Err()
		}
	}}).read(from)

	for _, lane := range lanes {
		close(lane)
	}
	err := workers.Wait()
	for _, lane := range lanes {
		for left := range lane {
			left.entries.discard()
		}
	}
	return cmp.Or(err, readErr)
}

func (im importer) store(ctx context.Context, it *item) (err error) {
	defer it.entries.discard()
	name, stored, skipped := fmt.Sprintf("session %q", it.sessionID()), &im.tally.Sessions, &im.tally.SkippedSessions
	if it.Task != nil {
		name, stored, skipped = fmt.Sprintf("task %q", it.Task.GetTaskId()), &im.tally.Tasks, &im.tally.SkippedTasks
		_, err = calls.Of(im.to).PutTask(ctx, &sessionv1.PutTaskRequest{Task: it.Task, IfAbsent: !im.overwrite, KeepTimes: true})
	} else if err = im.session(ctx, it); im.overwrite && errors.Is(err, errSessionExists) {
		// The refusal shows that the gateway has no other objection to the new session.
		if err = im.to.DeleteRecord(ctx, it.sessionID()); err == nil {
			err = im.session(ctx, it)
		}
	}

	switch {
	case err == nil:
		stored.Add(1)
		im.tally.Messages.Add(int64(it.entries.count))
	case !im.overwrite && (errors.Is(err, errSessionExists) || errors.Is(err, errTaskExists)):
		skipped.Add(1)
	case concernsOneItem(err):
		im.tally.problem(fmt.Errorf("line %d: %s is left out: %w", it.number, name, err))
	default:
		return fmt.Errorf("line %d: %s: %w", it.number, name, err)
	}
	return nil
}

func (im importer) session(ctx context.Context, it *item) error {
	id, importID := it.sessionID(), rand.Text()
	chunk := &sessionv1.ImportRecordRequest{
		SessionId: id, ImportId: importID, Record: it.Record, LastTurn: it.LastTurn, TranscriptBytes: it.entries.messageBytes,
	}
	size := proto.Size(chunk)
	err := it.entries.each(func(entry *client.TranscriptEntry) error {
		if size += proto.Size(entry); size > chunkBytes || len(chunk.GetEntries()) == limits.ItemsPerRequest {
			if err := im.send(ctx, chunk); err != nil {
				return err
			}
			chunk, size = &sessionv1.ImportRecordRequest{SessionId: id, ImportId: importID}, proto.Size(entry)
		}
		chunk.Entries = append(chunk.Entries, entry)
		return nil
	})
	if err != nil {
		return err
	}
	return im.send(ctx, chunk)
}

// send tries again if the gateway could not take or keep its claim.
func (im importer) send(ctx context.Context, chunk *sessionv1.ImportRecordRequest) error {
	for pause := backoff.New(ctx, claimBackoff); ; pause.Wait() {
		_, err := calls.Of(im.to).ImportRecord(ctx, chunk)
		if !pause.Ongoing() || !errors.Is(err, client.ErrHeld) && !errors.Is(err, client.ErrLeaseLost) {
			return err
		}
	}
}
