package transfer_test

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/cli/transfer"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestImportTakesFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	saved := func(file string) string { return "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n \r\n") }
	target := start(t, memory)
	joined := saved(sessionLines("a", "1", "2")+endLine) + strings.TrimSpace(saved(sessionLines("b", "3")+endLine))
	require.Equal(t, "2+0 moved, 0+0 skipped", target.load(joined, false))
	require.Equal(t, []string{"1", "2"}, target.messages("a"))
}

func TestABadLineIsNamedAndCostsOnlyItsSession(t *testing.T) {
	t.Parallel()
	good := sessionLines("b", "1", "2")
	lines := strings.SplitAfter(good, "\n")
	for want, bad := range map[string]string{
		`line 5: session "b" is left out: entry.message`:                sessionLines("b", "1", "{"),
		`line 4: session "b" is left out: entry.seq is 2`:               lines[0] + lines[2] + lines[1],
		`line 6: session "b" is left out: the entry is past`:            good + lines[2],
		`line 3: session "b" is left out: it is cut short, with 1 of`:   lines[0] + lines[1],
		`line 4: session "b" is left out: it is cut short, or not`:      lines[0] + lines[1][:40] + "\n" + lines[2],
		`line 3: the entry does not follow the record`:                  lines[1] + lines[2],
		`line 3: session "b" is left out: record.state is`:              strings.Replace(good, `"messageCount"`, `"state":"`+strings.Repeat("x", 4<<20+1)+`","messageCount"`, 1),
		`line 3: session "b" is left out: lastTurn must`:                strings.Replace(good, `"messageCount"`, `"lastTurnId":"t","messageCount"`, 1),
		`line 3: it is cut short, or not valid`:                         strings.Replace(good, "messageCount", "messages", 1),
		`line 3: session "b" is left out: the transcript would be 2002`: sessionLines("b", "1", "1"+strings.Repeat("0", 2000)),
		`line 3: task.taskId`:                                           `{"format":"sessiond/1","task":{}}` + "\n",
		`line 3: it has no "format"`:                                    `{"role":"user"}` + "\n",
	} {
		target := start(t, memory, "--max-transcript-bytes=1KiB")
		got := target.load(sessionLines("a", "1")+bad+sessionLines("c", "1")+endLine, false)
		require.True(t, strings.HasPrefix(got, "2+0 moved, 0+0 skipped; "+want), "want %s\ngot %s", want, got)
		require.Equal(t, 1, strings.Count(got, "; line"), got)
		_, err := target.GetRecord(t.Context(), "b")
		require.ErrorIs(t, err, client.ErrSessionNotFound, want)
	}
}

func TestAFileCutAnywhereIsNoticed(t *testing.T) {
	t.Parallel()
	target, file := start(t, memory), sessionLines("a", "1", "2")+sessionLines("b")+turnLines("c", 1, "t1-a a")+endLine
	for cut := range len(file) - 1 {
		require.Contains(t, target.load(file[:cut], false), "the file is cut short", cut)
	}
	require.Equal(t, []string{"1", "2"}, target.messages("a"))
}

func TestAnotherFormatOrAnotherKindOfFileStopsTheImport(t *testing.T) {
	t.Parallel()
	target := start(t, memory)
	for file, want := range map[string]string{
		"\n" + `{"novel":1,"format":"sessiond/3"}` + "\n" + sessionLines("a"): `line 2: unknown format "sessiond/3"`,
		strings.Repeat("a,b\n", 1000):                                         "line 20: 20 lines in a row",
	} {
		require.ErrorContains(t, transfer.Import(t.Context(), target.Client, strings.NewReader(file), transfer.Options{}, &newOutcome().Tally), want)
	}
	require.Empty(t, target.ids())
}

func TestOnlyOverwriteReplacesWhatExists(t *testing.T) {
	t.Parallel()
	target := start(t, memory, "--delete-grace=1ms", "--max-transcript-bytes=1KiB")
	task := func(description string) string {
		return `{"format":"sessiond/1","task":{"taskId":"k","sessionId":"s","state":"TASK_STATE_RUNNING","description":"` + description + `"}}` + "\n"
	}
	description := func() string {
		found, err := target.GetTask(t.Context(), "k")
		require.NoError(t, err)
		require.Nil(t, found.GetLastHeartbeatAt(), "a heartbeat would have the reaper end a task that it had left alone")
		return found.GetDescription()
	}
	claim := target.claim("s", nil)
	target.load(task("old")+endLine, false)
	file := sessionLines("s", "2") + task("new") + endLine

	require.Equal(t, "0+0 moved, 1+1 skipped", target.load(file, false))
	require.Contains(t, target.load(sessionLines("s", "1"+strings.Repeat("0", 2000))+endLine, true), "over the limit")
	target.append(claim, "1")
	require.Equal(t, []string{"1"}, target.messages("s"))
	require.Equal(t, "old", description())

	require.Equal(t, "1+1 moved, 0+0 skipped", target.load(file, true))
	require.Equal(t, []string{"2"}, target.messages("s"))
	require.Equal(t, "new", description())
	_, err := target.holders.Append(t.Context(), &sessionv1.AppendRequest{Claim: claim, Messages: []string{"3"}})
	servicetest.RequireReason(t, fault.LeaseLost, err)
	record, err := target.GetRecord(t.Context(), "s")
	require.NoError(t, err)
	require.Greater(t, record.GetVersion(), int64(1), "a version must not repeat")
}

// part returns one call of the import of a session with three messages. Seq 1 makes it the first.
func part(id, importID string, seqs ...int32) *sessionv1.ImportRecordRequest {
	req := &sessionv1.ImportRecordRequest{SessionId: id, ImportId: importID}
	if seqs[0] == 1 {
		req.Record = &client.SessionRecord{SessionId: id, Agent: "a", MessageCount: 3, State: "half"}
	}
	for _, seq := range seqs {
		req.Entries = append(req.Entries, &client.TranscriptEntry{Seq: seq, Message: fmt.Sprint(seq)})
	}
	return req
}

func TestHalfASessionIsNeverServedAndCanBeFinishedOrDeleted(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, storeURL string) {
		ctx, target := t.Context(), start(t, storeURL)
		for _, id := range []string{"finished", "deleted"} {
			complete, err := target.importPart(part(id, "interrupted", 1, 2))
			require.NoError(t, err)
			require.False(t, complete)
		}
		require.Empty(t, target.ids())
		_, submitErr := target.Submit(ctx, client.Submission{SessionID: "finished", Agent: "a"})
		_, claimErr := target.holders.Claim(ctx, &sessionv1.ClaimRequest{SessionId: "finished", Agent: "a", Holder: "h"})
		_, getErr := target.records.GetRecord(ctx, &sessionv1.GetRecordRequest{SessionId: "finished"})
		_, readErr := target.records.ReadTranscript(ctx, &sessionv1.ReadTranscriptRequest{SessionId: "finished"})
		require.ErrorIs(t, submitErr, client.ErrImporting)
		for _, err := range []error{claimErr, getErr, readErr} {
			servicetest.RequireReason(t, fault.Importing, err)
		}

		require.Equal(t, "1+0 moved, 0+0 skipped", target.load(sessionLines("finished", "9")+endLine, false))
		require.NoError(t, target.DeleteRecord(ctx, "deleted"))
		for _, id := range []string{"finished", "deleted"} {
			_, err := target.records.ImportRecord(ctx, part(id, "interrupted", 3))
			servicetest.RequireReason(t, fault.ImportLost, err)
		}
		require.Equal(t, []string{"9"}, target.messages("finished"))
		record, err := target.GetRecord(ctx, "finished")
		require.NoError(t, err)
		require.Empty(t, record.GetState()+record.GetAgent())
		target.claim("deleted", nil)
		require.Empty(t, target.messages("deleted"))
	})
}

func TestAnyCallOfAnImportCanBeRepeated(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, storeURL string) {
		target := start(t, storeURL)
		send := func(wantComplete bool, seqs ...int32) {
			complete, err := target.importPart(part("s", "i", seqs...))
			require.NoError(t, err)
			require.Equal(t, wantComplete, complete)
		}
		send(false, 1)
		_, err := target.records.ImportRecord(t.Context(), part("s", "i", 3))
		servicetest.RequireReason(t, fault.SeqGap, err)
		_, err = target.records.ImportRecord(t.Context(), part("s", "i", 2, 3, 4))
		servicetest.RequireReason(t, fault.InvalidField, err)
		send(false, 2)
		send(false, 1)
		send(true, 2, 3)

		claim := target.claim("s", nil)
		send(true, 3)
		send(true, 1)
		target.append(claim, "4")
		require.Equal(t, []string{"1", "2", "3", "4"}, target.messages("s"))
	})
}

func TestASubmitThatRacesAnImportFindsAllOfTheSessionOrNone(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, storeURL string) {
		importer, submitter := start(t, storeURL), start(t, storeURL)
		for i := range 15 {
			id := fmt.Sprint(i)
			var submitErr error
			var racing sync.WaitGroup
			racing.Go(func() { _, submitErr = submitter.Submit(t.Context(), client.Submission{SessionID: id, Agent: "a"}) })
			_, importErr := importer.importPart(part(id, "i", 1, 2, 3))
			racing.Wait()

			if importErr != nil {
				assert.ErrorIs(t, importErr, client.Reason(fault.SessionExists.Name))
				assert.NoError(t, submitErr)
				assert.Empty(t, importer.messages(id))
				continue
			}
			assert.Len(t, importer.messages(id), 3)
			if submitErr != nil {
				assert.ErrorIs(t, submitErr, client.ErrImporting)
			}
		}
	})
}
