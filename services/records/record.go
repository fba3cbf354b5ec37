package records

import (
	"errors"
	"maps"
	"time"

	"github.com/go-json-experiment/json"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/modelproto"
	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// A record is one attempt's working copy of what is stored under a key.
type record struct {
	protocol
	row store.Row
	// live is false where there is no row, or a tombstone.
	live bool
	// now is the database's time at the load, in milliseconds, which is all that an export can carry to every backend.
	now time.Time
	// exactNow is finer, so that sessions which are active within a millisecond keep their order.
	exactNow time.Time

	labels map[string]string
	totals codec.Totals
	budget *codec.BudgetOverride

	// These are empty after a brief load. The result holds the part of the last commit that lastTurn lacks.
	systemPrompt, state string
	result              *recordsv1.CommittedTurn

	// These two are as they were stored.
	loaded       store.Row
	loadedLabels map[string]string

	changed bool
	// keptUpdatedAt, if set, is saved in place of now.
	keptUpdatedAt time.Time
	// pending has the texts and messages to save.
	pending store.Update
}

// decodeRecord returns the parts that it could read, even with an error.
func decodeRecord(found store.Snapshot) (*record, error) {
	r := &record{
		row: found.Row, loaded: found.Row, live: found.Stored && !found.Erased, labels: map[string]string{},
		now: found.Now.UTC().Truncate(time.Millisecond), exactNow: found.Now,
		systemPrompt: string(found.Texts.SystemPrompt), state: string(found.Texts.State), result: new(recordsv1.CommittedTurn),
	}
	var protocolErr, labelsErr, totalsErr, budgetErr error
	r.protocol, protocolErr = decodeProtocol(found.Protocol)
	if found.Labels != "" {
		labelsErr = json.Unmarshal([]byte(found.Labels), &r.labels)
		r.loadedLabels = maps.Clone(r.labels)
	}
	r.totals, totalsErr = codec.DecodeTotals(found.Totals)
	r.budget, budgetErr = codec.DecodeBudgetOverride(found.BudgetOverride)
	if found.Foreign() {
		r.CreatedAt = found.UpdatedAt.UTC() // The only time that such a row has.
	}
	if err := errors.Join(protocolErr, labelsErr, totalsErr, budgetErr, proto.Unmarshal(found.Texts.LastResult, r.result)); err != nil {
		return r, r.unreadable(err)
	}
	return r, nil
}

func (r *record) encode() (store.Update, error) {
	r.row.FileBytes = r.Files.usage().bytes
	update := r.pending
	update.Row = r.row
	var protocolErr, labelsErr error
	update.Row.Protocol, protocolErr = r.protocol.encode()
	update.Row.Labels, labelsErr = encodeLabels(r.labels)
	rest := r.row
	rest.Protocol, rest.Totals, rest.UpdatedAt = r.loaded.Protocol, r.loaded.Totals, r.loaded.UpdatedAt
	update.OnlyProgress = rest == r.loaded && maps.Equal(r.labels, r.loadedLabels)
	return update, errors.Join(protocolErr, labelsErr)
}

func encodeLabels(labels map[string]string) (string, error) {
	if len(labels) == 0 {
		return "", nil
	}
	document, err := json.Marshal(labels, json.Deterministic(true))
	return string(document), err
}

// provision creates, binds and labels the record, as far as each is needed.
func (r *record) provision(agent string, labels map[string]string) error {
	if r.Importing != nil && agent != "" {
		return r.importing()
	}
	if !r.live {
		r.live, r.row.Erased, r.CreatedAt, r.changed = true, false, r.now, true
		r.touch(r.exactNow)
	}
	if agent != "" && agent != r.row.Agent {
		if r.row.Agent != "" {
			return fault.AgentMismatch.Errorf("session %q is bound to agent %q, not %q", r.id(), r.row.Agent, agent)
		}
		r.row.Agent, r.changed = agent, true
	}
	merged, err := r.labelsWith(labels)
	if err == nil && !maps.Equal(merged, r.labels) {
		r.labels, r.changed = merged, true
	}
	return err
}

func (r *record) labelsWith(more map[string]string) (map[string]string, error) {
	merged := maps.Clone(r.labels)
	maps.Copy(merged, more)
	if len(merged) > limits.Labels {
		return nil, fault.TooLarge.Errorf("labels would number %d on session %q, over the limit of %d", len(merged), r.id(), limits.Labels)
	}
	return merged, nil
}

// raiseFence fences off every claim so far. No holder means that the new fence is nobody's.
func (r *record) raiseFence(holderID string) {
	r.Fence++
	r.HolderID, r.changed = holderID, true
}

func (r *record) appendMessage(body, turnID string, at time.Time) {
	r.MessageCount++
	r.pending.Append = append(r.pending.Append,
		store.Message{Seq: r.MessageCount, Offset: r.TranscriptBytes, TurnID: turnID, CreatedAt: at, Body: []byte(body)})
	r.TranscriptBytes += int64(len(body))
}

func (r *record) head() *recordsv1.Head {
	head := &recordsv1.Head{
		Fence: r.Fence, HolderId: r.HolderID, Generation: r.Generation, ImportId: r.ImportID,
		Rewrites: r.contextRewrites(), AllRewrites: r.Rewrites, OverwrittenTurnId: r.OverwrittenTurnID,
	}
	if !r.live {
		return head
	}
	if head.HasValues, head.BaseTurnId = r.LastPosition > r.ErasedPosition, r.Base.FirstTurnID; r.Run.Number != 0 {
		head.Progress = r.Run.progress(nil)
	}
	if r.Importing != nil {
		head.Importing, head.Record = true, &sessionv1.SessionRecord{
			SessionId: r.id(), Agent: r.row.Agent, Owner: r.owner(), Generation: r.Generation, Parent: r.Parent.proto(), UpdatedAt: timestamppb.New(r.row.UpdatedAt),
		}
		return head
	}
	head.Record = &sessionv1.SessionRecord{
		SessionId:              r.id(),
		Agent:                  r.row.Agent,
		Labels:                 r.labels,
		Version:                r.Version,
		SystemPrompt:           r.systemPrompt,
		MessageCount:           r.contextCount(),
		SummaryCount:           r.Summary.Count,
		CompactedCount:         r.Summary.Compacted,
		Owner:                  r.owner(),
		Title:                  r.Title,
		ActiveAt:               timestamppb.New(r.row.ActiveAt),
		FileBytes:              r.Files.Bytes,
		State:                  r.state,
		Totals:                 modelproto.TotalsProto(r.totals.SessionTotals),
		BudgetOverride:         modelproto.BudgetProto(r.budget.Budget()),
		CompactionFailureCount: r.row.CompactionFailures,
		CreatedAt:              timestamppb.New(r.CreatedAt),
		UpdatedAt:              timestamppb.New(r.row.UpdatedAt),
		LastTurnId:             r.LastTurn.ID,
		LastTurnState:          r.LastTurn.State,
		LastWriteId:            r.LastWrite.ID,
		RewrittenAfterTurnId:   r.RewrittenAfterTurnID,
		Generation:             r.Generation,
		Parent:                 r.Parent.proto(),
	}
	if turn := r.LastTurn; turn.ID != "" {
		head.LastTurn = &recordsv1.CommittedTurn{
			TurnId: turn.ID, State: turn.State, Fence: turn.Fence, CommittedAt: timestamppb.New(turn.CommittedAt),
			Answer: r.result.GetAnswer(), Error: r.result.GetError(),
			Waits: r.result.GetWaits(), UsedTurnIds: r.result.GetUsedTurnIds(), Progress: r.result.GetProgress(),
		}
	}
	r.showLostTurn(head)
	return head
}

func (r *record) id() string {
	_, id := keys.Split(r.row.Key)
	return id
}

func (r *record) notFound() error {
	return fault.SessionNotFound.Errorf("there is no session %q", r.id())
}

func (r *record) unreadable(cause error) error {
	return fault.UnknownFormat.Errorf("session %q is stored in a form that this sessiond cannot read: %v", r.id(), cause)
}
