// Package records keeps each session's transcript and side fields, and is the
// one commit point. What a write carries is stored together or not at all, and
// only while the writer holds the record's fence. Text comes back byte for byte.
//
// The rules are all here. Each change loads the record, decides, and saves it
// by compare-and-set, which is all that a backend has to offer.
package records

import (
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
	MaxTranscriptBytes size.Bytes `name:"max-transcript-bytes" default:"256MiB" help:"The size to which a session's messages may grow, all together."`
}

// Define returns the service with that configuration.
func Define(config Config) service.Definition {
	return service.Definition{
		Schema: backend.Schema{Service: "records", Files: store.SchemaFiles, RedisSteps: store.RedisSteps, RedisNeeds: redisdb.Needs{Durable: true}},
		Mount: func(host service.Host) error {
			recordsv1.RegisterRecordStoreServiceHandler(host.RPC, &handler{config: config, store: store.New(host.DB), loop: cas.NewLoop(), scrub: host.DB.Scrub})
			return nil
		},
	}
}
