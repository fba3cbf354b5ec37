package transfer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/transfercalls"
)

// maxReads bounds how often a session is read again because it changed too much between two pages.
const maxReads = 10

// A Selection says what to export. Every field that is set applies, and the zero value selects all.
type Selection struct {
	client.RecordFilter
	SessionIDs []string
}

func (s Selection) matches(record *client.SessionRecord) bool {
	for name, want := range s.Labels {
		if value, has := record.GetLabels()[name]; !has || value != want {
			return false
		}
	}
	return (s.Agent == "" || s.Agent == record.GetAgent()) && (s.Owner == "" || s.Owner == record.GetOwner())
}

func (s Selection) all() bool {
	return s.Agent == "" && s.Owner == "" && len(s.Labels) == 0 && len(s.SessionIDs) == 0
}

type exporter struct {
	Selection
	from  *client.Client
	to    io.Writer
	tally *Tally
	// agents has those whose grants have been written.
	agents map[string]bool
	// called says that the sessions are the sub-agents of one that has been written, and so need not be selected.
	called bool
}

// A snapshot is one session as of one moment. It may be looked at once done is closed.
type snapshot struct {
	id   string
	done chan struct{}
	head line
	body
	// running says that a turn was.
	running bool
	err     error
}

// Export writes sessions in the order of their ids, but sub-agents and tasks after their sessions. Each write is one line.
// It returns an error only if it could not go on; what it had to leave out goes to the tally.
func Export(ctx context.Context, from *client.Client, to io.Writer, selection Selection, tally *Tally) error {
	identity, err := transfercalls.Of(from).GetIdentity(ctx, new(sessionv1.GetIdentityRequest))
	if err != nil {
		return err
	}
	tally.Identity = identity
	if err := (line{Tenant: identity.GetTenant()}).writeTo(to); err != nil {
		return err
	}
	e := exporter{Selection: selection, from: from, to: to, tally: tally, agents: map[string]bool{}}
	if err := e.grants(ctx, e.Agent); err != nil {
		return err
	}
	if err := e.sessions(ctx, e.ids(ctx)); err != nil {
		return err
	}
	if e.all() {
		if err := e.tasks(ctx, ""); err != nil {
			return err
		}
	}
	return line{End: true}.writeTo(to)
}

// sessions reads a few sessions ahead of the one that it writes.
func (e exporter) sessions(ctx context.Context, ids iter.Seq2[string, error]) error {
	ctx, cancel := context.WithCancel(ctx)
	var ahead []*snapshot
	defer func() {
		cancel()
		for _, s := range ahead {
			<-s.done
			s.discard()
		}
	}()
	writeDownTo := func(left int) error {
		for ; len(ahead) > left; ahead = ahead[1:] {
			if err := e.write(ctx, ahead[0]); err != nil {
				return err
			}
		}
		return nil
	}
	for id, err := range ids {
		if err != nil {
			return err
		}
		s := &snapshot{id: id, done: make(chan struct{})}
		ahead = append(ahead, s)
		go s.take(ctx, e)
		if err := writeDownTo(concurrency - 1); err != nil {
			return err
		}
	}
	return writeDownTo(0)
}

func (e exporter) ids(ctx context.Context) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for _, id := range slices.Compact(slices.Sorted(slices.Values(e.SessionIDs))) {
			if !yield(id, nil) {
				return
			}
		}
		if len(e.SessionIDs) > 0 {
			return
		}
		for record, err := range e.from.ListRecords(ctx, e.RecordFilter) {
			if !yield(record.GetSessionId(), err) {
				return
			}
		}
	}
}

func (s *snapshot) take(ctx context.Context, e exporter) {
	defer close(s.done)
	for range maxReads {
		if s.err = s.read(ctx, e); !errors.Is(s.err, client.ErrVersionMismatch) {
			return
		}
	}
}

func (s *snapshot) read(ctx context.Context, e exporter) error {
	s.discard()
	for token := ""; ; {
		page, err := transfercalls.Of(e.from).ExportRecord(ctx, &sessionv1.ExportRecordRequest{SessionId: s.id, PageToken: token})
		if err != nil {
			return err
		}
		if record := page.GetRecord(); record != nil {
			if err := e.leaveToParent(ctx, record); err != nil {
				return err
			}
			record.Generation = 0 // It counts the deletes in one deployment.
			s.head = line{Record: record, LastTurn: page.GetLastTurn(), LostTurn: page.GetLostTurn(), ResumedTurnID: page.GetResumedTurnId(), Chains: page.GetChains()}
			s.running = page.GetRunningTurnId() != ""
		}
		for _, entry := range page.GetEntries() {
			if err := s.addEntry(entry); err != nil {
				return err
			}
		}
		for _, value := range page.GetValues() {
			if err := s.addValue(value); err != nil {
				return err
			}
		}
		for _, turn := range page.GetTurns() {
			if err := s.turns.add(turn); err != nil {
				return err
			}
		}
		s.head.ValueCount, s.head.TurnCount = s.values.count, s.turns.count
		if token = page.GetNextPageToken(); token == "" {
			return nil
		}
	}
}

func (e exporter) write(ctx context.Context, s *snapshot) error {
	<-s.done
	defer s.discard()
	switch {
	case errors.Is(s.err, errComesWithParent) || e.called && errors.Is(s.err, client.ErrSessionNotFound):
		return nil
	case errors.Is(s.err, client.ErrSessionNotFound) && len(e.SessionIDs) == 0:
		e.tally.SkippedSessions.Add(1)
		return nil
	case concernsOneItem(s.err) || e.called && errors.Is(s.err, client.ErrPermissionDenied):
		e.tally.problem(fmt.Errorf("session %q is left out: %w", s.id, s.err))
		return nil
	case s.err != nil || !e.called && !e.matches(s.head.Record):
		return s.err
	}

	if err := e.grants(ctx, s.head.Record.GetAgent()); err != nil {
		return err
	}
	if err := s.head.writeTo(e.to); err != nil {
		return err
	}
	if err := s.writeTo(e.to, s.id); err != nil {
		return err
	}
	e.tally.Sessions.Add(1)
	e.tally.Messages.Add(int64(s.entries.count))
	e.tally.Files.Add(int64(s.fileCount))
	e.tally.Turns.Add(int64(s.turns.count))
	if s.running {
		e.tally.RunningTurns.Add(1)
	}
	if !e.all() {
		if err := e.tasks(ctx, s.id); err != nil {
			return err
		}
	}
	e.called = true
	return e.sessions(ctx, s.subAgents)
}

// grants writes those of an agent, once, and only if all its sessions are selected: they would apply to all in the target.
func (e exporter) grants(ctx context.Context, agent string) error {
	if agent == "" || e.agents[agent] || len(e.SessionIDs) > 0 || !e.matches(&client.SessionRecord{Agent: agent}) {
		return nil
	}
	e.agents[agent] = true
	for grant, err := range e.from.ListGrants(ctx, client.Grantee{Agent: agent}) {
		if err == nil {
			err = line{Agent: agent, Grant: grant}.writeTo(e.to)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// tasks writes those of one session, or all of them.
func (e exporter) tasks(ctx context.Context, sessionID string) error {
	for task, err := range e.from.ListTasks(ctx, client.TaskFilter{SessionID: sessionID}) {
		if concernsOneItem(err) {
			e.tally.problem(fmt.Errorf("a list of tasks stops early: %w", err))
			return nil
		}
		if err == nil {
			err = line{Task: task}.writeTo(e.to)
		}
		if err != nil {
			return err
		}
		e.tally.Tasks.Add(1)
	}
	return nil
}
