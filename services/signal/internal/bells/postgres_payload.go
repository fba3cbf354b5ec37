package bells

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	signalv1 "aimon.example/sessiond.git/gen/aimon/session/signal/v1"
)

const (
	payloadVersion = "b1"
	// In base64 and with its header, this stays under PostgreSQL's 8000 bytes.
	payloadBodyBytes = 5800
)

// A notice is one or more NOTIFY payloads, each "b1 <sender> <number> <base64 of a WatchResponse>".
type notice struct {
	sender string
	// number counts the sender's notices.
	number int64
	batch  *signalv1.WatchResponse
}

// encode returns at least one payload, because an empty notice serves as a probe.
func (n notice) encode() ([]string, error) {
	parts := []*signalv1.WatchResponse{{Missed: n.batch.GetMissed()}}
	used := 0
	for _, bell := range n.batch.GetBells() {
		size := protowire.SizeTag(1) + protowire.SizeBytes(proto.Size(bell))
		if used += size; used > payloadBodyBytes {
			parts, used = append(parts, &signalv1.WatchResponse{}), size
		}
		last := parts[len(parts)-1]
		last.Bells = append(last.Bells, bell)
	}
	payloads := make([]string, len(parts))
	for i, part := range parts {
		body, err := proto.Marshal(part)
		if err != nil {
			return nil, err
		}
		payloads[i] = fmt.Sprintf("%s %s %d %s", payloadVersion, n.sender, n.number, base64.StdEncoding.EncodeToString(body))
	}
	return payloads, nil
}

func decodeNotice(payload string) (n notice, ok bool) {
	fields := strings.Split(payload, " ")
	if len(fields) != 4 || fields[0] != payloadVersion {
		return n, false
	}
	number, err := strconv.ParseInt(fields[2], 10, 64)
	if err != nil {
		return n, false
	}
	body, err := base64.StdEncoding.DecodeString(fields[3])
	n = notice{sender: fields[1], number: number, batch: new(signalv1.WatchResponse)}
	return n, err == nil && proto.Unmarshal(body, n.batch) == nil
}
