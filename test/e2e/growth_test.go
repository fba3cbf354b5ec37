package e2e

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

// grow appends 2,000 messages of 20 KB, which fill the transcript, and calls measure after each half.
func grow(t *testing.T, store string, measure func()) {
	const messages, messageSize, batch = 2000, 20_000, 50
	a, b := layout{store: store}.start(t, setup{flags: []string{"--max-transcript-bytes", strconv.Itoa(messages * messageSize)}}).peers(t)
	// Random text keeps a store from compressing the growth away.
	noise := make([]byte, messageSize)
	_, _ = rand.Read(noise)
	filler := base64.StdEncoding.EncodeToString(noise)[:messageSize-len(`"0000"`)]
	message := func(n int) string { return fmt.Sprintf(`"%04d%s"`, n, filler) }

	var innerBytes atomic.Int64
	claim, metered := a.claim(), a.tampered(func(e exchange) error {
		defer func() { innerBytes.Add(int64(proto.Size(e.request) + proto.Size(e.reply))) }()
		return e.forward()
	})
	for n := 0; n < messages; {
		var texts []string
		for range batch {
			n++
			texts = append(texts, message(n))
		}
		metered.append(claim, texts...)
		require.InDelta(t, batch*messageSize, innerBytes.Swap(0), 2000, "an append moves what it appends, however long the transcript")
		if n%(messages/2) == 0 {
			measure()
		}
	}

	require.Contains(t, refused(a, "TRANSCRIPT_FULL", a.Append, &v1.AppendRequest{Claim: claim, Messages: []string{"1"}}), "--max-transcript-bytes")
	require.Equal(t, []string{message(messages - 1), message(messages)}, b.read(&v1.ReadTranscriptRequest{Last: 2}))
	page := call(b, b.ReadTranscript, &v1.ReadTranscriptRequest{SessionId: a.id})
	require.Equal(t, message(1), page.GetEntries()[0].GetMessage())
	require.Less(t, proto.Size(page), 5<<20)
	require.NotEmpty(t, page.GetNextPageToken())
}

// storedBytes has the backends whose size a test can read. On the others, only the traffic is measured.
var storedBytes = map[string]func(t *testing.T, store string) int64{"sqlite": sqliteBytes, "postgres": postgresBytes, "mongodb": mongoBytes, "redis": redisBytes}

func sqliteBytes(t *testing.T, store string) (total int64) {
	files, err := filepath.Glob(strings.TrimPrefix(store, "sqlite:") + "*")
	require.NoError(t, err)
	for _, file := range files {
		info, err := os.Stat(file)
		require.NoError(t, err)
		total += info.Size()
	}
	return total
}

// Like TestLimits, this runs by itself.
func TestGrowth(t *testing.T) {
	testdb.Each(t, func(t *testing.T, store string) {
		scheme, _, _ := strings.Cut(store, ":")
		var appended int64
		grow(t, store, func() {
			appended += 20_000_000
			if size := storedBytes[scheme]; size != nil {
				require.InEpsilon(t, appended, size(t, store), 0.5)
			}
		})
	})
}
