// Package transfercalls gives export and import the calls that only they make, with the
// client's retries and errors, and keeps those calls out of the client's public API.
package transfercalls

import (
	"context"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
)

// A Set holds one client's calls.
type Set struct {
	GetIdentity  func(context.Context, *sessionv1.GetIdentityRequest) (*sessionv1.GetIdentityResponse, error)
	ExportRecord func(context.Context, *sessionv1.ExportRecordRequest) (*sessionv1.ExportRecordResponse, error)
	ImportRecord func(context.Context, *sessionv1.ImportRecordRequest) (*sessionv1.ImportRecordResponse, error)
	ImportGrant  func(context.Context, *sessionv1.ImportGrantRequest) (*sessionv1.ImportGrantResponse, error)
	PutTask      func(context.Context, *sessionv1.PutTaskRequest) (*sessionv1.PutTaskResponse, error)
}

// A Carrier is embedded in the client, to which it adds nothing exported.
type Carrier struct{ set Set }

// Carry returns the carrier of set.
func Carry(set Set) Carrier { return Carrier{set} }

func (c Carrier) carried() Set { return c.set }

// Of returns the calls of a client.
func Of(client interface{ carried() Set }) Set { return client.carried() }
