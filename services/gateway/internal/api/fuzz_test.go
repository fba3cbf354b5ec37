package api

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"connectrpc.com/connect/v2/connectproto"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/check"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/holderid"
	"aimon.example/sessiond.git/internal/contract/keys"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/services/gateway/internal/token"
)

// forge seals any JSON, as anyone can: a fuzzer would never guess the checksum.
func forge(field, scope, payload string) string {
	if !json.Valid([]byte(payload)) {
		return payload
	}
	return token.Kind[json.RawMessage]{Field: field}.Seal(scope, json.RawMessage(payload))
}

func FuzzClaim(f *testing.F) {
	for _, seed := range []string{
		`{"s":"s1","h":"w#1","f":1,"g":0,"l":30000000000}`, `{"s":"acme\u001fs1","h":"w#1","f":1,"l":30000000000}`,
		`{"s":"s1","h":"w#1","f":1,"l":-1}`, `{"s":"s1","h":"w#1","f":1,"l":9223372036854775807}`,
		`{"s":"s1","h":"\u0000","f":1,"l":30000000000}`, `{"s":"s1","h":"w#1","f":-1,"l":30000000000}`, "null", "", "AAAA",
	} {
		f.Add(seed, true)
		f.Add(seed, false)
	}
	f.Fuzz(func(t *testing.T, payload string, named bool) {
		own := map[bool]string{true: "acme", false: keys.DefaultTenant}[named]
		c, err := openClaimOf(own, forge("claim", own, payload))
		if err != nil {
			require.True(t, fault.InvalidField.Is(err), err)
			return
		}
		tenant, _ := keys.Split(c.SessionKey)
		require.Equal(t, own, tenant, "a claim stays within its tenant")
		// What reaches the services is what Claim could have made.
		require.NoError(t, keys.Validate(c.SessionKey))
		require.NoError(t, check.ID("holder", holderid.Name(c.HolderID)))
		require.NotContains(t, c.HolderID, "\x00")
		require.True(t, c.Lease >= limits.MinLease && c.Lease <= limits.MaxLease, c.Lease)
		require.True(t, c.Fence > 0 && c.Generation >= 0)

		again, err := openClaimOf(own, sealClaim(c))
		require.NoError(t, err)
		require.Equal(t, c, again)
	})
}

// opensOrRefuses holds a kind to this: what opens survives being sealed again, and neither damage nor another scope goes unnoticed.
func opensOrRefuses[T any](t *testing.T, kind token.Kind[T], payload string, damageAt uint) {
	value, err := kind.Open("s1", forge(kind.Field, "s1", payload))
	if err != nil {
		require.True(t, fault.InvalidField.Is(err), err)
		return
	}
	sealed := kind.Seal("s1", value)
	if len(sealed) > 4<<10 {
		return // Escapes have made it longer than any token that is handed out.
	}
	again, err := kind.Open("s1", sealed)
	require.NoError(t, err)
	require.Equal(t, sealed, kind.Seal("s1", again))

	_, err = kind.Open("s2", sealed)
	require.True(t, fault.InvalidField.Is(err), "in another scope")
	// The last character has spare bits.
	at := damageAt % uint(len(sealed)-1)
	_, err = kind.Open("s1", sealed[:at]+map[bool]string{true: "B", false: "A"}[sealed[at] == 'A']+sealed[at+1:])
	require.True(t, fault.InvalidField.Is(err), "damaged")
}

func FuzzCursorsAndPageTokens(f *testing.F) {
	for _, seed := range []string{`[1,18446744073709551615]`, `[1]`, `-7`, `"s\u0000"`, `{"from_seq":2,"to_seq":9,"version":3}`, "null", "", "!"} {
		f.Add(seed, uint(3))
	}
	f.Fuzz(func(t *testing.T, payload string, damageAt uint) {
		opensOrRefuses(t, cursors, payload, damageAt)
		opensOrRefuses(t, turnPages, payload, damageAt)
		opensOrRefuses(t, transcriptPages, payload, damageAt)
		opensOrRefuses(t, recordPages, payload, damageAt)
		opensOrRefuses(t, taskPages, payload, damageAt)
		opensOrRefuses(t, runTokens, payload, damageAt)
		opensOrRefuses(t, workerTokens, payload, damageAt)
	})
}

// The codecs add counting and advice to protobuf's decoders. They must agree with those, and miss no item.
func FuzzRequestBodies(f *testing.F) {
	const whole = `{"sessionId":"s","record":{"labels":{"a":"b"},"totals":{"turnCount":"1"}},"entries":[{"seq":1,"createdAt":"2026-01-31T12:00:00Z"},{}]}`
	sample := new(sessionv1.ImportRecordRequest)
	require.NoError(f, protojson.Unmarshal([]byte(whole), sample))
	wire, err := proto.Marshal(sample)
	require.NoError(f, err)
	for _, seed := range []string{whole, string(wire), "\ufeff{}", `{"record":{"totals":{"turnCount":[]}}}`, `{"lastTurn":{"state":"x"}}`, `{"entries":7`, "",
		`{"transcriptBytes":1e,"entries":[{},{},{},{},{}]}`} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		got, want := new(sessionv1.ImportRecordRequest), new(sessionv1.ImportRecordRequest)
		items := func() int { return len(got.GetEntries()) + len(got.GetRecord().GetLabels()) }

		err := binaryCodec{connectproto.NewBinaryCodec()}.UnmarshalRead(t.Context(), bytes.NewBuffer(body), got)
		require.Equal(t, proto.Unmarshal(body, want) == nil, err == nil)
		if count := countFields(body, got.ProtoReflect().Descriptor()); err == nil {
			require.True(t, proto.Equal(want, got))
			require.GreaterOrEqual(t, count, items())
		}

		err = newJSONCodec().UnmarshalRead(t.Context(), bytes.NewBuffer(body), got)
		body = bytes.TrimPrefix(body, []byte("\ufeff"))
		require.Equal(t, protojson.Unmarshal(body, want) == nil, err == nil)
		if count, damage := countJSONValues(body); err == nil {
			require.True(t, proto.Equal(want, got))
			require.True(t, count >= items() || (damage != nil && !json.Valid(body)))
		} else {
			require.True(t, utf8.ValidString(badRequest(err.Error()).Message()), "a refusal can be sent")
		}
	})
}

func TestTheRichestValidRequestIsNotTooMany(t *testing.T) {
	t.Parallel()
	const entry = `{"seq":1,"turnId":"t","createdAt":"2026-01-31T12:00:00.5Z","message":"[1,2,3,4,5,6,7,8,9]"}`
	request := new(sessionv1.ImportRecordRequest)
	body := `{"entries":[` + strings.Repeat(entry+",", limits.ItemsPerRequest-1) + entry + `]}`
	require.NoError(t, newJSONCodec().UnmarshalRead(t.Context(), strings.NewReader(body), request))
	wire, err := proto.Marshal(request)
	require.NoError(t, err)
	require.NoError(t, binaryCodec{connectproto.NewBinaryCodec()}.UnmarshalRead(t.Context(), bytes.NewReader(wire), request))
}
