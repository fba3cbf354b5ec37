// Package backend connects to the databases that stores run on, and manages
// their schemas. It knows no service's tables.
package backend

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Kind names a database product.
type Kind string

// The supported backends.
const (
	KindSQLite   Kind = "sqlite"
	KindPostgres Kind = "postgres"
	KindMongo    Kind = "mongo"
	KindRedis    Kind = "redis"
)

var schemes = map[string]Kind{
	"sqlite":      KindSQLite,
	"postgres":    KindPostgres,
	"postgresql":  KindPostgres,
	"mongodb":     KindMongo,
	"mongodb+srv": KindMongo,
	"redis":       KindRedis,
	"rediss":      KindRedis,
	"valkey":      KindRedis,
	"valkeys":     KindRedis,
}

const urlForms = "sqlite:FILE, sqlite::memory:, redis://USER:PASSWORD@HOST, postgres://USER:PASSWORD@HOST/DATABASE or mongodb://HOSTS/DATABASE"

// A URL locates a database. Printing one never shows its secrets.
type URL struct {
	kind Kind
	raw  string
	// shown is set if raw has a secret from a file. It names the file instead, and so can be pasted into a command.
	shown string
}

var schemePattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(.*)$`)

// ParseURL checks the scheme, and reads the files that `file:PATH` and the parameter
// password_file name. The driver checks the rest when the URL is opened.
func ParseURL(text string) (URL, error) {
	if scheme, path, _ := strings.Cut(strings.TrimSpace(text), ":"); strings.EqualFold(scheme, fileScheme) {
		return urlFromFile(path)
	}
	u, err := parseLiteralURL(text)
	if err != nil {
		return URL{}, err
	}
	return u.withPasswordFromFile()
}

func parseLiteralURL(text string) (URL, error) {
	parts := schemePattern.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return URL{}, errors.New("the store URL has no scheme: use " + urlForms)
	}
	scheme, rest := strings.ToLower(parts[1]), parts[2]
	kind, known := schemes[scheme]
	if !known {
		return URL{}, fmt.Errorf("the store URL has the unknown scheme %q: use %s", scheme, urlForms)
	}
	if kind != KindSQLite && !strings.HasPrefix(rest, "//") {
		return URL{}, fmt.Errorf("the store URL must start with %s://", scheme)
	}
	return URL{kind: kind, raw: scheme + ":" + rest}, nil
}

// UnmarshalText makes a URL usable as a flag. Blank text is the zero URL.
func (u *URL) UnmarshalText(text []byte) (err error) {
	if strings.TrimSpace(string(text)) == "" {
		*u = URL{}
		return nil
	}
	*u, err = ParseURL(string(text))
	return err
}

// Kind returns the backend that the scheme selects.
func (u URL) Kind() Kind { return u.kind }

// withDefault adds a parameter for the driver, unless the URL has it. MongoDB's names ignore case, and may follow a semicolon.
func (u URL) withDefault(name string, value int) URL {
	base, query, _ := strings.Cut(u.raw, "?")
	if regexp.MustCompile(`(?i)(^|[&;])` + name + `=`).MatchString(query) {
		return u
	}
	if strings.Count(base, "/") == len("//") {
		base += "/" // MongoDB's driver demands it before a parameter.
	}
	u.raw = strings.TrimSuffix(fmt.Sprintf("%s?%s=%d&%s", base, name, value, query), "&")
	return u
}

var secretParameter = regexp.MustCompile(`(?i)([?&;][^=&]*(?:password|secret|token|properties)[^=&]*=)[^&]*`)

func hideParameter(parameter string) string {
	if strings.HasPrefix(parameter[1:], passwordFileParameter) {
		return parameter
	}
	return secretParameter.ReplaceAllString(parameter, "${1}xxxxx")
}

// String hides passwords. It does not rely on the URL being well formed, since
// a password with an unescaped character is the usual reason why it is not.
func (u URL) String() string {
	if u.shown != "" {
		return u.shown
	}
	if u.kind == KindSQLite || u.raw == "" {
		return u.raw
	}
	scheme, rest, _ := strings.Cut(secretParameter.ReplaceAllStringFunc(u.raw, hideParameter), "://")
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		if user, _, hasPassword := strings.Cut(rest[:at], ":"); hasPassword {
			rest = user + ":xxxxx" + rest[at:]
		} else if u.kind == KindRedis {
			rest = "xxxxx" + rest[at:] // redis-cli takes a lone word for the password.
		}
	}
	return scheme + "://" + rest
}

// checkCredentials refuses a password that a parser would split, taking its
// pieces for a host or a database and showing them in connection errors.
func (u URL) checkCredentials() error {
	_, rest, _ := strings.Cut(u.raw, "://")
	at := strings.LastIndex(rest, "@")
	if at < 0 {
		return nil
	}
	if _, password, _ := strings.Cut(rest[:at], ":"); strings.ContainsAny(password, "/?#@") {
		return errors.New("the URL is ambiguous: percent-encode / ? # and @ in the password, and @ in parameters")
	}
	return nil
}
