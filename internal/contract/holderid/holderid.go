// Package holderid makes and reads the id of a claim's holder: its worker's name, and a secret.
package holderid

import "strings"

// New takes a secret that has no "#".
func New(name, secret string) string { return name + "#" + secret }

// Name returns the name that a holder id was made from.
func Name(holderID string) string { return holderID[:max(strings.LastIndex(holderID, "#"), 0)] }
