package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

var valueScenarios = []scenario{valuesAreOrderedAndFenced, valuesGoWithTheCommit}

// values shows each as key=value, and reads them two at a time.
func (p peer) values(request *v1.ListValuesRequest) (shown []string) {
	p.t.Helper()
	request.SessionId, request.PageSize = p.id, 2
	for more := true; more; {
		page := call(p, p.ListValues, request)
		for _, value := range page.GetValues() {
			shown, request.After = append(shown, value.GetKey()+"="+string(value.GetValue())), value.GetKey()
		}
		more = page.GetMore()
	}
	return shown
}

func valuesAreOrderedAndFenced(t *testing.T, a, b peer) {
	claim := a.claim()
	call(a, a.PutValues, &v1.PutValuesRequest{Claim: claim, Values: map[string][]byte{
		"b/2": []byte("old"), "b/10": {0, 0xff}, "B": nil, "b/é": []byte("é"), "b%": []byte("%"), "c": []byte("goes"),
	}})
	call(a, a.PutValues, &v1.PutValuesRequest{Claim: claim, Values: map[string][]byte{"b/2": []byte("new")}, Remove: []string{"c", "missing"}})
	all := []string{"B=", "b%=%", "b/10=\x00\xff", "b/2=new", "b/é=é"}
	require.Equal(t, all, b.values(new(v1.ListValuesRequest)))
	require.Equal(t, []string{all[4], all[3], all[2]}, b.values(&v1.ListValuesRequest{Prefix: "b/", Reverse: true}))
	require.Equal(t, all[1:2], b.values(&v1.ListValuesRequest{Prefix: "b%"}))
	require.Equal(t, all[3:], b.values(&v1.ListValuesRequest{After: "b/10"}))

	for _, bad := range []*v1.PutValuesRequest{{Remove: []string{""}}, {Remove: []string{"\x00"}}, {Values: map[string][]byte{"B": nil}, Remove: []string{"B"}}} {
		bad.Claim = claim
		refused(a, "INVALID_FIELD", a.PutValues, bad)
	}
	refused(a, "TOO_LARGE", a.PutValues, &v1.PutValuesRequest{Claim: claim, Remove: []string{strings.Repeat("k", 1025)}})
	a.expire(claim)
	a.claim()
	refused(a, "LEASE_LOST", a.PutValues, &v1.PutValuesRequest{Claim: claim, Remove: []string{"B"}})
	require.Equal(t, all, b.values(new(v1.ListValuesRequest)))

	a.delete()
	refused(a, "SESSION_NOT_FOUND", a.ListValues, &v1.ListValuesRequest{SessionId: a.id})
	a.claim()
	require.Empty(t, b.values(new(v1.ListValuesRequest)))
}

func valuesGoWithTheCommit(t *testing.T, a, _ peer) {
	turn := a.startDurable()
	call(a, a.PutValues, &v1.PutValuesRequest{Claim: turn.claim, Values: map[string][]byte{"draft": []byte("1")}})
	commit := &v1.CompleteTurnRequest{Values: map[string][]byte{"final": []byte("2")}, RemoveValues: []string{"draft"}, Keep: new(int32(1))}
	refused(a, "INVALID_FIELD", a.CompleteTurn, turn.commit(commit))
	require.Equal(t, []string{"draft=1"}, a.values(new(v1.ListValuesRequest)))
	commit.Keep = nil
	turn.end(commit)
	require.Equal(t, []string{"final=2"}, a.values(new(v1.ListValuesRequest)))
}

func TestASessionsValuesAreLimited(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory, "--max-value-bytes", "1KiB")
	claim := p.claim()
	putting := func(key string, remove ...string) *v1.PutValuesRequest {
		return &v1.PutValuesRequest{Claim: claim, Values: map[string][]byte{key: make([]byte, 600)}, Remove: remove}
	}
	call(p, p.PutValues, putting("a"))
	call(p, p.PutValues, putting("a"))
	require.Contains(t, refused(p, "QUOTA_EXCEEDED", p.PutValues, putting("b")), "--max-value-bytes")
	call(p, p.PutValues, putting("b", "a"))
	require.Len(t, p.values(new(v1.ListValuesRequest)), 1)
}
