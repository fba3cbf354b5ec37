package upgrade

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

func TestTurnsOfTheFirstFormatAreInTheirTenantsList(t *testing.T) {
	eachDatabase(t, func(t *testing.T, d database) {
		store := d.newStore(t)
		d.load(t, store, readFile(t, d.file(1, d.extension)))
		migrate(t, store, false)
		for _, a := range serve(t, store).admins {
			want := map[string]*v1.Turn{}
			for _, record := range call(a, a.ListRecords, new(v1.ListRecordsRequest)).GetRecords() {
				for _, turn := range call(a, a.ListTurns, &v1.ListTurnsRequest{SessionId: record.GetSessionId()}).GetTurns() {
					turn.Agent, want[turn.GetTurnId()] = record.GetAgent(), turn
				}
			}
			require.NotEmpty(t, want)
			listed := call(a, a.ListTurns, new(v1.ListTurnsRequest)).GetTurns()
			require.Len(t, listed, len(want))
			for _, turn := range listed {
				require.True(t, proto.Equal(want[turn.GetTurnId()], turn), "want %v\n got %v", want[turn.GetTurnId()], turn)
			}
			require.True(t, slices.IsSortedFunc(listed, func(a, b *v1.Turn) int { return b.GetCreatedAt().AsTime().Compare(a.GetCreatedAt().AsTime()) }))
		}
	})
}
