package budget

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/telemetry"
)

func TestSmallRepliesLetMoreCallsRunAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := NewBudget(Config{Bytes: 256 * mib, Calls: 1000, ReplyWait: time.Millisecond}, telemetry.Off().Meter, "test")
		read := connect.Spec{Schema: recordsv1.File_aimon_session_records_v1_records_proto.Services().Get(0).Methods().ByName("ReadMessages")}
		// round starts as many calls as it can, and then gives each a reply of that size.
		round := func(replyBytes int) (calls int) {
			reply := &sessionv1.TranscriptEntry{Message: strings.Repeat("x", replyBytes)}
			for ; ; calls++ {
				c := &Call{budget: b}
				c.Begin("acme", New)
				done, err := c.Expect(t.Context(), read, new(recordsv1.ReadMessagesRequest))
				if err != nil {
					return calls
				}
				defer c.reply.close()
				defer done(reply)
			}
		}
		require.Equal(t, []int{2, 4, 6}, []int{round(10), round(10), round(10)})
		for range 20 {
			round(10)
		}
		require.Equal(t, 34, round(10), "the samples are bounded")
		b.open.Store(500)
		round(10)
		require.Equal(t, 18, round(2*mib), "open calls take their part of the memory")
		require.Equal(t, 2, round(10), "a large reply voids the samples")
		time.Sleep(sampleLife)
		require.Equal(t, 2, round(10), "and so does time")
	})
}
