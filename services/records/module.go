// Package records keeps each session's transcript, steps and side fields, and is the
// one commit point. What a write carries is stored together or not at all, and
// only while the writer holds the record's fence. Text comes back byte for byte.
//
// The rules are all here. Each change loads the record, decides, and saves it
// by compare-and-set, which is all that a backend has to offer.
package records

import (
	"time"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	"aimon.example/sessiond.git/internal/app/service"
	"aimon.example/sessiond.git/internal/contract/size"
	"aimon.example/sessiond.git/internal/storage/backend"
	"aimon.example/sessiond.git/internal/storage/cas"
	"aimon.example/sessiond.git/internal/storage/redisdb"
	"aimon.example/sessiond.git/services/records/internal/store"
)

// Config holds the service's flags.
type Config struct {
	MaxSessionFiles     uint       `name:"max-session-files" default:"10000" help:"How many files a session may have. 0 is no limit."`
	MaxSessionFileBytes size.Bytes `name:"max-session-file-bytes" default:"2GiB" help:"The size to which a session's files may grow, all together."`
	MaxOwnerFileBytes   size.Bytes `name:"max-owner-file-bytes" default:"20GiB" help:"The size to which the files of all an owner's sessions and sub-agents may grow."`
	MaxTranscriptBytes  size.Bytes `name:"max-transcript-bytes" default:"256MiB" help:"The size to which a session's messages may grow, all together, with those that have been compacted."`
	MaxValueBytes       size.Bytes `name:"max-value-bytes" default:"256MiB" help:"The size to which a session's values may grow, all together."`
}

// How often the journals of chains that have succeeded are removed, once past their retention.
const expiryInterval = time.Minute

// Define returns the service with that configuration.
func Define(config Config) service.Definition {
	return service.Definition{
		Schema: backend.Schema{Service: "records", Files: store.SchemaFiles, RedisSteps: store.RedisSteps, RedisNeeds: redisdb.Needs{Durable: true}},
		Mount: func(host service.Host) error {
			records := store.New(host.DB)
			host.Loops.Every("journal expiry", expiryInterval, service.InBatches(records.RemoveExpired))
			recordsv1.RegisterRecordStoreServiceHandler(host.RPC, &handler{config: config, store: records, loop: cas.NewLoop(), scrub: host.DB.Scrub})
			return nil
		},
	}
}
