package store

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"aimon.example/sessiond.git/internal/contract/keys"
)

// Each entry is in one list, which is that of its state unless it has an open wait. One index on (list, place)
// thus serves every listing of a tenant's turns. The numbers of the lists and the text of a place are stored formats.

// Waiting is the list of the entries that have an open wait. No entry has this state.
const Waiting int32 = 0

// List returns the list that a save puts the entry in.
func (e *Entry) List() int32 {
	if e.Waiting {
		return Waiting
	}
	return e.State
}

// A Place is where an entry stands in its list. It never changes.
type Place struct {
	CreatedAt  time.Time
	SessionKey string
	Seq        int64
}

// Place returns the text of the place that its first save gives the entry.
func (e *Entry) Place(sessionKey string) string {
	return Place{e.CreatedAt, sessionKey, e.Seq}.String()
}

const placeTime = "20060102150405.000000000"

// String is ordered, byte by byte, by tenant, time, session and seq.
func (p Place) String() string {
	tenant, id := keys.Split(p.SessionKey)
	seq := strconv.FormatInt(p.Seq, 10)
	return fmt.Sprintf("%s%s%s%02d%s", FirstPlaceAt(tenant, p.CreatedAt), id, keys.Separator, len(seq), seq)
}

// PlacePrefix starts each of a tenant's places, and no other tenant's.
func PlacePrefix(tenant string) string { return tenant + keys.Separator }

// FirstPlaceAt sorts after the tenant's places of an earlier time, and before its others.
func FirstPlaceAt(tenant string, t time.Time) string {
	return PlacePrefix(tenant) + t.UTC().Format(placeTime)
}

// ParsePlace accepts only what String makes of a valid session key.
func ParsePlace(text string) (p Place, err error) {
	tenant, rest, _ := strings.Cut(text, keys.Separator)
	rest, seq, _ := strings.Cut(rest, keys.Separator)
	if len(rest) > len(placeTime) && len(seq) > 2 {
		// What does not parse fails the comparison below.
		p.CreatedAt, _ = time.Parse(placeTime, rest[:len(placeTime)])
		p.Seq, _ = strconv.ParseInt(seq[2:], 10, 64)
		p.SessionKey = keys.Scope(tenant, rest[len(placeTime):])
	}
	if p.String() != text || keys.Validate(p.SessionKey) != nil {
		return p, fmt.Errorf("%q is not a turn's place", text)
	}
	return p, nil
}

// A PlaceQuery selects the places in some lists that are at least From, and less than Before.
type PlaceQuery struct {
	Lists        []int32
	From, Before string
	Limit        int
}

// Greatest merges what was read of several lists, each of which was asked for one more than the limit.
// An entry that changed its list meanwhile may have been read twice.
func (q PlaceQuery) Greatest(places []string) (_ []string, more bool) {
	more = len(places) > q.Limit
	slices.Sort(places)
	slices.Reverse(places)
	places = slices.Compact(places)
	return places[:min(len(places), q.Limit)], more
}
