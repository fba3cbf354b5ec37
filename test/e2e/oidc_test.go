package e2e

import (
	"testing"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/auth/authtest"
)

func TestAWithdrawnKeyEndsItsTokensAndTheirStreams(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	p := alone(t, t.Output(), inMemory, append(issuer.Flags(), "--oidc-refresh-interval=50ms", "--poll-interval=50ms")...)
	old := p.as(issuer.Token(nil))
	stream, page := old.parkReader(""), p.as(old.eventsToken(0)).parkReader("")

	issuer.Rotate("second")
	issuer.WithdrawOldest()
	stream.refused("UNAUTHENTICATED")
	page.refused("UNAUTHENTICATED")
	refused(old, "UNAUTHENTICATED", old.ListRecords, new(v1.ListRecordsRequest))
	p.as(issuer.Token(nil)).submit("input")
}

func TestAStreamEndsOnceItsTokenCannotBeChecked(t *testing.T) {
	t.Parallel()
	issuer := authtest.NewIssuer(t)
	p := alone(t, t.Output(), inMemory, append(issuer.Flags(), "--oidc-refresh-interval=50ms", "--oidc-max-key-age=100ms", "--poll-interval=50ms")...)
	stream := p.as(issuer.Token(nil)).parkReader("")
	issuer.Down.Store(true)
	stream.refused("AUTH_UNAVAILABLE")
}
