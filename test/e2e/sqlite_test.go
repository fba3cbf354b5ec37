package e2e

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

func TestDeleteLeavesNothingInSQLitesFiles(t *testing.T) {
	t.Parallel()
	for name, split := range map[string]bool{"one file": false, "a file and a process for each service": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			l := layout{store: testdb.SQLite(t), split: split}
			if split {
				for service := range replicaCounts {
					l.ownStores = append(l.ownStores, "--"+service+"-store", "sqlite:"+filepath.Join(filepath.Dir(strings.TrimPrefix(l.store, "sqlite:")), service))
				}
			}
			a, b := l.start(t, setup{}).peers(t)
			kinds := []string{"input", "key", "name", "label", "event", "message", "state", "older", "answer", "task", "queued"}
			fill := func(p peer, owner string) {
				short := func(kind string) string { return owner + "_" + kind }
				long := func(kind string) string { return strings.Repeat(short(kind), 1000) }
				turnID := p.submitWith(&v1.SubmitRequest{
					Input: long("input"), IdempotencyKey: short("key"), Labels: map[string]string{short("name"): short("label")},
				})
				claim := p.claim()
				p.nextIs(claim, turnID)
				p.emit(claim, turnID, short("event"), long("event"))
				call(p, p.Append, &v1.AppendRequest{Claim: claim, State: new(long("older"))})
				call(p, p.Append, &v1.AppendRequest{Claim: claim, Messages: []string{`"` + long("message") + `"`}, State: new(short("state"))})
				call(p, p.CompleteTurn, &v1.CompleteTurnRequest{Claim: claim, TurnId: turnID, Answer: long("answer")})
				p.putTask(&v1.Task{Description: long("task")})
				p.submitWith(&v1.SubmitRequest{Input: short("queued"), Labels: map[string]string{short("name"): short("queued")}})
			}
			stored := func(owner string) (found []string) {
				files := testdb.SQLiteBytes(t, l.store)
				for _, kind := range kinds {
					if bytes.Contains(files, []byte(owner+"_"+kind)) {
						found = append(found, kind)
					}
				}
				return found
			}
			neighbour := b.on(unique("neighbour"))
			fill(neighbour, "kept")
			fill(a, "gone")
			require.Equal(t, kinds, stored("gone"))

			b.delete()
			require.Empty(t, stored("gone"))
			require.Len(t, stored("kept"), len(kinds)-1, "all but the state that was replaced")
			require.Len(t, neighbour.transcript(), 1)
		})
	}
}

func TestDeleteClearsSQLitesFilesWhenItsLastBatchOfTurnsIsFull(t *testing.T) {
	t.Parallel()
	store := testdb.SQLite(t)
	p := alone(t, t.Output(), store)
	for range 1000 {
		p.submit("gone_input")
	}
	require.True(t, bytes.Contains(testdb.SQLiteBytes(t, store), []byte("gone_input")))
	p.delete()
	require.False(t, bytes.Contains(testdb.SQLiteBytes(t, store), []byte("gone_input")))
}
