package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/maphash"
	"io"
	"sync"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/grafana/dskit/backoff"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/transfercalls"
)

const (
	// A call ends before the item that would take it past this size, so it is within the request limit.
	chunkBytes = 4 << 20
	// The same for its fields, with room for those of the record.
	chunkFields = limits.ValuesPerRequest * 9 / 10
	// Items wait in each lane, so that two in a row for one lane do not leave the others idle.
	laneDepth = 2
)

// These outlast the lease of a gateway that died in the middle of a call.
var claimBackoff = backoff.Config{MinBackoff: 20 * time.Millisecond, MaxBackoff: time.Second, MaxRetries: 3 * int(limits.DefaultLease/time.Second)}

var (
	errSessionExists = client.Reason(fault.SessionExists.Name)
	errTaskExists    = client.Reason(fault.TaskExists.Name)
)

var errOldGateway = errors.New("the gateway is too old to store turns: upgrade all of the deployment first")

// Options say what an import may do beyond adding to the tenant that the file came from.
type Options struct {
	// Overwrite replaces the sessions and tasks that exist.
	Overwrite bool
	// OtherTenant allows a file from another tenant than the token's.
	OtherTenant bool
}

type importer struct {
	Options
	to    *client.Client
	tally *Tally
	// roots has, by id, the root session of each sub-agent's session that is in a lane.
	roots *sync.Map
}

// Import stores the sessions and tasks that do not exist.
// It returns an error only if it could not go on; what it had to leave out goes to the tally.
func Import(ctx context.Context, to *client.Client, from io.Reader, options Options, tally *Tally) error {
	im := importer{options, to, tally, new(sync.Map)}
	workers, ctx := errgroup.WithContext(ctx)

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
		if next.Tenant != "" {
			return im.checkTarget(ctx, next)
		}
		if next.Grant != nil {
			return im.grant(ctx, next)
		}
		select {
		case lanes[maphash.String(seed, im.family(next))%concurrency] <- next:
			return nil
		case <-ctx.Done():
			next.body.discard()
			return ctx.Err()
		}
	}}).read(from)

	for _, lane := range lanes {
		close(lane)
	}
	err := workers.Wait()
	for _, lane := range lanes {
		for left := range lane {
			left.body.discard()
		}
	}
	return cmp.Or(err, readErr)
}

// family names the items that must keep their order, in one lane: overwriting a session deletes its tasks and its sub-agents.
func (im importer) family(it *item) string {
	if root := it.Record.GetParent().GetRootSessionId(); root != "" {
		im.roots.Store(it.sessionID(), root)
	}
	if root, found := im.roots.Load(it.sessionID()); found {
		return root.(string)
	}
	return cmp.Or(it.sessionID(), it.Task.GetTaskId())
}

// grant takes no lane, so it is stored before any session that follows it can run.
func (im importer) grant(ctx context.Context, it *item) error {
	if _, err := transfercalls.Of(im.to).ImportGrant(ctx, &sessionv1.ImportGrantRequest{Agent: it.Agent, Grant: it.Grant}); err != nil {
		return fmt.Errorf("line %d: grant %q of agent %q: %w", it.number, it.Grant.GetName(), it.Agent, err)
	}
	return nil
}

// checkTarget runs before anything of a file is written.
func (im importer) checkTarget(ctx context.Context, first *item) error {
	identity, err := transfercalls.Of(im.to).GetIdentity(ctx, new(sessionv1.GetIdentityRequest))
	if err != nil {
		return err
	}
	// A deployment without authentication has only the default tenant, so its sessions have yet to be given to one.
	if first.Tenant != identity.GetTenant() && first.Tenant != keys.DefaultTenantName && !im.OtherTenant {
		return fmt.Errorf("line %d: the export is of the tenant %q, and this would store it for %q: use a token of %[2]q, or --other-tenant",
			first.number, first.Tenant, identity.GetTenant())
	}
	// A gateway that lacks this method would take the sessions and drop their turns. Any other refuses the empty request.
	_, err = transfercalls.Of(im.to).ExportRecord(ctx, new(sessionv1.ExportRecordRequest))
	if refusal, ok := errors.AsType[*client.Error](err); ok && refusal.Code == connect.CodeUnimplemented {
		return errOldGateway
	}
	return nil
}

func (im importer) store(ctx context.Context, it *item) (err error) {
	defer it.body.discard()
	defer im.roots.Delete(it.Record.GetSessionId())
	name, stored, skipped := fmt.Sprintf("session %q", it.sessionID()), &im.tally.Sessions, &im.tally.SkippedSessions
	if it.Task != nil {
		name, stored, skipped = fmt.Sprintf("task %q", it.Task.GetTaskId()), &im.tally.Tasks, &im.tally.SkippedTasks
		_, err = transfercalls.Of(im.to).PutTask(ctx, &sessionv1.PutTaskRequest{Task: it.Task, IfAbsent: !im.Overwrite, KeepTimes: true})
	} else if err = im.session(ctx, it); im.Overwrite && errors.Is(err, errSessionExists) {
		// The refusal shows that the gateway has no other objection to the new session.
		if err = im.to.DeleteRecord(ctx, it.sessionID()); err == nil {
			err = im.session(ctx, it)
		}
	}

	switch {
	case err == nil:
		stored.Add(1)
		im.tally.Messages.Add(int64(it.body.entries.count))
		im.tally.Files.Add(int64(it.body.fileCount))
	case !im.Overwrite && (errors.Is(err, errSessionExists) || errors.Is(err, errTaskExists)):
		skipped.Add(1)
	case concernsOneItem(err):
		im.tally.problem(fmt.Errorf("line %d: %s is left out: %w", it.number, name, err))
	default:
		return fmt.Errorf("line %d: %s: %w", it.number, name, err)
	}
	return nil
}

func (im importer) session(ctx context.Context, it *item) error {
	chunk := it.firstCall()
	chunk.ImportId, chunk.TranscriptBytes, chunk.ValueBytes, chunk.FileCount = rand.Text(), it.body.messageBytes, it.body.valueBytes, it.body.fileCount
	size, fields, stored, skipped := proto.Size(chunk), 0, int32(0), int32(0)
	flush := func() error {
		reply, err := im.send(ctx, chunk)
		stored, skipped = stored+reply.GetStoredTurns(), skipped+reply.GetSkippedTurns()
		sent := chunk.GetTurnsBefore() + int32(len(chunk.GetTurns()))
		if err == nil && stored+skipped != sent {
			err = fmt.Errorf("%w, then import again with --overwrite", errOldGateway)
		}
		chunk, size, fields = &sessionv1.ImportRecordRequest{
			SessionId: chunk.GetSessionId(), ImportId: chunk.GetImportId(), TurnsBefore: sent, ValuesBefore: chunk.GetValuesBefore() + int32(len(chunk.GetValues())),
		}, 0, 0
		return err
	}
	makeRoom := func(next proto.Message, full bool) (err error) {
		moreSize, moreFields := proto.Size(next), countFields(next.ProtoReflect())
		if full || size+moreSize > chunkBytes || fields+moreFields > chunkFields {
			err = flush()
		}
		size, fields = size+moreSize, fields+moreFields
		return err
	}

	err := it.body.entries.each(func(entry *client.TranscriptEntry) error {
		err := makeRoom(entry, len(chunk.GetEntries()) == limits.ItemsPerRequest)
		chunk.Entries = append(chunk.Entries, entry)
		return err
	})
	if err == nil {
		err = it.body.values.each(func(value *sessionv1.ExportedValue) error {
			err := makeRoom(value, len(chunk.GetValues()) == limits.PageSize)
			chunk.Values = append(chunk.Values, value)
			return err
		})
	}
	if err == nil {
		err = it.body.turns.each(func(turn *sessionv1.ExportedTurn) error {
			err := makeRoom(turn, len(chunk.GetTurns()) == limits.TurnsPerImport)
			chunk.Turns = append(chunk.Turns, turn)
			return err
		})
	}
	if err == nil {
		err = flush()
	}
	if err == nil {
		im.tally.Turns.Add(int64(stored))
		im.tally.SkippedTurns.Add(int64(skipped))
	}
	return err
}

// countFields counts a message and all that it holds, as the request limit does.
func countFields(message protoreflect.Message) int {
	count := 1
	for field, value := range message.Range {
		switch {
		case field.IsMap():
			count += 3 * value.Map().Len()
		case field.IsList() && field.Message() != nil:
			for i := range value.List().Len() {
				count += countFields(value.List().Get(i).Message())
			}
		case field.IsList():
			count += value.List().Len()
		case field.Message() != nil:
			count += countFields(value.Message())
		default:
			count++
		}
	}
	return count
}

// send tries again if the gateway could not take or keep its claim.
func (im importer) send(ctx context.Context, chunk *sessionv1.ImportRecordRequest) (*sessionv1.ImportRecordResponse, error) {
	for pause := backoff.New(ctx, claimBackoff); ; pause.Wait() {
		reply, err := transfercalls.Of(im.to).ImportRecord(ctx, chunk)
		if !pause.Ongoing() || !errors.Is(err, client.ErrHeld) && !errors.Is(err, client.ErrLeaseLost) {
			return reply, err
		}
	}
}
