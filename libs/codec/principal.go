package codec

import "aimon.example/sessiond.git/libs/sessionmodel"

// Principal is a stored principal. Neither decoding nor encoding validates it,
// so one of a newer type passes through.
type Principal struct {
	sessionmodel.Principal
	Unknown UnknownKeys
}

type storedPrincipal struct {
	Type        string      `json:"type"`
	ID          string      `json:"id"`
	DisplayName string      `json:"displayName"`
	Unknown     UnknownKeys `json:",embed"`
}

// DecodePrincipal reads a stored principal.
func DecodePrincipal(document string) (Principal, error) {
	var stored storedPrincipal
	if err := decode("principal", document, &stored); err != nil {
		return Principal{}, err
	}
	return Principal{
		Principal: sessionmodel.Principal{
			Type:        sessionmodel.PrincipalType(stored.Type),
			ID:          stored.ID,
			DisplayName: stored.DisplayName,
		},
		Unknown: stored.Unknown,
	}, nil
}

// EncodePrincipal writes p.
func EncodePrincipal(p Principal) (string, error) {
	return encode("principal", storedPrincipal{
		Type:        string(p.Type),
		ID:          p.ID,
		DisplayName: p.DisplayName,
		Unknown:     p.Unknown,
	})
}
