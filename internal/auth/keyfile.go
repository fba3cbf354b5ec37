package auth

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"aimon.example/sessiond.git/internal/auth/secretfile"
)

// The prefix tells an API key from other tokens, here and in secret scanners.
const keyPrefix = "sessiond_"

// A Key is one line of a keys file, which is JSON Lines. It holds the token's hash, never the token.
type Key struct {
	ID   string `json:"id"`
	Name string `json:"name,omitempty"`
	Grant
	// A plain hash is enough, since a token is 256 random bits and cannot be guessed from a list.
	SHA256    string    `json:"sha256"`
	CreatedAt time.Time `json:"createdAt,omitzero"`
}

// A revocation is a line that voids a key. The file only grows, so writers need no lock.
type revocation struct {
	Revoked string `json:"revoked"`
}

func hashOf(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// CreateKey adds a key to the file, creating it if need be, and returns the token.
func CreateKey(path, name string, grant Grant) (token string, key Key, err error) {
	if err := grant.Validate(); err != nil {
		return "", key, fmt.Errorf("the key is not valid: %w", err)
	}
	if _, err := ListKeys(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return "", key, err
	}
	token = keyPrefix + strings.ToLower(rand.Text()+rand.Text())
	key = Key{ID: strings.ToLower(rand.Text()[:10]), Name: name, Grant: grant, SHA256: hashOf(token), CreatedAt: time.Now().UTC().Truncate(time.Second)}
	return token, key, appendLine(path, key)
}

// ErrNoSuchKey says that a key is not in the file, or has been revoked.
var ErrNoSuchKey = errors.New("no key in force has that id")

// RevokeKey voids a key, and returns it. It takes the token too, which is all that one knows of a leaked key.
func RevokeKey(path, idOrToken string) (Key, error) {
	keys, err := ListKeys(path)
	if err != nil {
		return Key{}, err
	}
	i := slices.IndexFunc(keys, func(key Key) bool { return key.ID == idOrToken || key.SHA256 == hashOf(idOrToken) })
	if i < 0 {
		return Key{}, fmt.Errorf("%s: %w", path, ErrNoSuchKey)
	}
	return keys[i], appendLine(path, revocation{Revoked: keys[i].ID})
}

// ListKeys returns the keys that are in force.
func ListKeys(path string) ([]Key, error) {
	file, err := secretfile.Open(path, parseKeys)
	if err != nil {
		return nil, err
	}
	return file.Current()
}

func appendLine(path string, value any) error {
	line, err := json.Marshal(value)
	if err != nil {
		return err
	}
	// An editor may have left the last line open.
	if before, _ := os.ReadFile(path); len(before) > 0 && !bytes.HasSuffix(before, []byte("\n")) {
		line = append([]byte("\n"), line...)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append(line, '\n'))
	return errors.Join(err, file.Sync(), file.Close())
}

// parseKeys returns the good keys even with an error, which names each bad line.
func parseKeys(content []byte) (keys []Key, err error) {
	revoked := map[string]bool{}
	for i, line := range bytes.Split(content, []byte("\n")) {
		if line = bytes.TrimSpace(line); len(line) == 0 || line[0] == '#' {
			continue
		}
		switch key, voided, bad := parseLine(line); {
		case bad != nil:
			err = errors.Join(err, fmt.Errorf("line %d: %w", i+1, bad))
		case voided != "":
			revoked[voided] = true
		default:
			keys = append(keys, key)
		}
	}
	return slices.DeleteFunc(keys, func(key Key) bool { return revoked[key.ID] }), err
}

func parseLine(line []byte) (key Key, revoked string, err error) {
	type keyLine struct {
		Key
		revocation
	}
	var entry keyLine
	// A misspelt or repeated "agents" must not leave a key unrestricted.
	switch err := json.Unmarshal(line, &entry, json.RejectUnknownMembers(true)); {
	case err != nil:
		return key, "", err
	case entry.Revoked != "":
		return key, entry.Revoked, nil
	}
	var members map[string]any
	if err := json.Unmarshal(line, &members); err != nil {
		return key, "", err
	}
	if agents, present := members["agents"]; present && agents == nil {
		return key, "", errors.New(`its "agents" is null: list them, or leave it out for all`)
	}
	entry.SHA256 = strings.ToLower(entry.SHA256)
	if sum, err := hex.DecodeString(entry.SHA256); err != nil || len(sum) != sha256.Size || entry.ID == "" {
		return key, "", errors.New("it needs an id, and a sha256 of 64 hex digits")
	}
	return entry.Key, "", entry.Validate()
}
