package backend

import (
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	fileScheme            = "file"
	passwordFileParameter = "password_file="
	maxSecretBytes        = 64 << 10
)

// urlFromFile reads the URL that `file:PATH` stands for.
func urlFromFile(path string) (URL, error) {
	text, err := readSecret(path)
	if err != nil {
		return URL{}, fmt.Errorf("read the store URL (a database file is sqlite:FILE): %w", err)
	}
	// The reason is left out, since it could quote a password that was put in the wrong file.
	u, err := parseLiteralURL(text)
	if err != nil {
		return URL{}, fmt.Errorf("%s does not hold a store URL: use %s", path, urlForms)
	}
	u, err = u.withPasswordFromFile()
	u.shown = fileScheme + ":" + path
	return u, err
}

// withPasswordFromFile moves the secret that password_file names to where every driver looks for it.
func (u URL) withPasswordFromFile() (URL, error) {
	base, query, _ := strings.Cut(u.raw, "?")
	parameters := strings.Split(query, "&")
	i := slices.IndexFunc(parameters, func(p string) bool { return strings.HasPrefix(p, passwordFileParameter) })
	if i < 0 || u.kind == KindSQLite {
		return u, nil
	}
	path, err := url.PathUnescape(strings.TrimPrefix(parameters[i], passwordFileParameter))
	if err != nil {
		return URL{}, fmt.Errorf("password_file: %w", err)
	}
	parameters = slices.Delete(parameters, i, i+1)

	scheme, location, _ := strings.Cut(base, "://")
	at := strings.LastIndex(location, "@")
	user, location := location[:max(at, 0)], location[at+1:]
	if strings.Contains(user, ":") || slices.ContainsFunc(parameters, func(p string) bool {
		return strings.HasPrefix(p, "password=") || strings.HasPrefix(p, passwordFileParameter)
	}) {
		return URL{}, errors.New("the store URL has both a password_file and another password: keep one")
	}
	password, err := readSecret(path)
	if err != nil {
		return URL{}, fmt.Errorf("password_file: %w", err)
	}

	u.shown = u.String()
	u.raw = scheme + "://" + user + ":" + strings.ReplaceAll(url.QueryEscape(password), "+", "%20") + "@" + location
	if len(parameters) > 0 {
		u.raw += "?" + strings.Join(parameters, "&")
	}
	return u, nil
}

// readSecret returns the one line of a file. Spaces stay, since a password may have them.
func readSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)), maxSecretBytes+1))
	switch secret := strings.Trim(string(content), "\r\n"); {
	case err != nil:
		return "", err
	case secret == "":
		return "", fmt.Errorf("%s is empty", path)
	case len(content) > maxSecretBytes || strings.ContainsAny(secret, "\r\n\x00"):
		return "", fmt.Errorf("%s must hold one line of text", path)
	default:
		return secret, nil
	}
}
