package records_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/testkit/servicetest"
	"aimon.example/sessiond.git/internal/testkit/testdb"
	"aimon.example/sessiond.git/services/records"
)

// BenchmarkCalls makes the calls of a turn, for one session and for many at once. An operation is one call for each session.
func BenchmarkCalls(b *testing.B) {
	message := strings.Repeat("text ", 40)
	for name, newStore := range map[string]func(testing.TB) string{
		"sqlite": testdb.SQLite, "postgres": testdb.Postgres, "mongo": testdb.Mongo, "redis": testdb.Redis,
	} {
		for _, sessions := range []int{1, 20} {
			b.Run(fmt.Sprint(name, "/", sessions), func(b *testing.B) {
				config := servicetest.Defaults[records.Config](b)
				rpc, ctx := recordsv1.NewRecordStoreServiceClient(servicetest.Start(b, records.Define(config), newStore(b))), b.Context()
				keys, turns := numbers(0, sessions-1), make([]int, sessions)
				commit := func(i int, messages ...string) error {
					last := map[bool]string{true: fmt.Sprint(turns[i])}[turns[i] > 0]
					turns[i]++
					_, err := rpc.Write(ctx, &recordsv1.WriteRequest{
						SessionKey: keys[i], HolderId: holder, Fence: 1, Change: committing(fmt.Sprint(turns[i]), last, message, messages...),
					})
					return err
				}
				for i, key := range keys {
					_, err := rpc.RaiseFence(ctx, &recordsv1.RaiseFenceRequest{SessionKey: key, HolderId: holder, Agent: "chat"})
					require.NoError(b, err)
					require.NoError(b, commit(i, slices.Repeat([]string{message}, 400)...))
				}
				run := func(name string, call func(i int) error) {
					b.Run(name, func(b *testing.B) {
						b.ReportAllocs()
						for b.Loop() {
							var callers sync.WaitGroup
							for i := range sessions {
								callers.Go(func() { assert.NoError(b, call(i)) })
							}
							callers.Wait()
						}
					})
				}
				run("Load", func(i int) error {
					_, err := rpc.Load(ctx, &recordsv1.LoadRequest{SessionKey: keys[i]})
					return err
				})
				run("ReadMessages", func(i int) error {
					_, err := rpc.ReadMessages(ctx, &recordsv1.ReadMessagesRequest{SessionKey: keys[i]})
					return err
				})
				run("Write", func(i int) error { return commit(i, message, message) })
			})
		}
	}
}
