package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/auth/secretfile"
	"aimon.example/sessiond.git/internal/transport/tlsconfig"
)

// A connection holds the flags that say how to reach a gateway.
type connection struct {
	URL       string `default:"${url}" placeholder:"URL" help:"The gateway to talk to. Commas separate replicas."`
	Token     string `placeholder:"TOKEN" help:"The API key or OIDC token. Prefer the variable, since other users of a machine can read a process's flags."`
	TokenFile string `placeholder:"FILE" help:"A file that holds the token. It is read again when it changes."`
	CAFile    string `name:"ca-file" placeholder:"FILE" help:"The PEM authorities to trust for an https gateway, in place of the system's."`
}

func (c *connection) dial(parsed *kong.Context) (*client.Client, error) {
	token, err := c.tokenOption(parsed)
	if err != nil {
		return nil, err
	}
	tlsConfig, err := tlsconfig.Files{}.Client(c.CAFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	gateway, err := client.New(c.URL, token, client.WithTLSConfig(tlsConfig))
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	return gateway, nil
}

// tokenOption lets either flag beat the other's variable.
func (c *connection) tokenOption(parsed *kong.Context) (client.Option, error) {
	tokenGiven := onCommandLine(parsed, "token")
	if c.Token != "" && c.TokenFile != "" && tokenGiven == onCommandLine(parsed, "token-file") {
		return nil, errors.New("--token and --token-file, or their variables, are both set: use one")
	}
	if c.TokenFile == "" || (tokenGiven && c.Token != "") {
		if c.Token == "" {
			return client.WithToken(""), nil
		}
		token, err := parseToken([]byte(c.Token))
		if err != nil {
			return nil, fmt.Errorf("--token: %w", err)
		}
		return client.WithToken(token), nil
	}
	file, err := secretfile.Open(c.TokenFile, parseToken)
	if err != nil {
		return nil, fmt.Errorf("--token-file: %w", err)
	}
	return client.WithTokenSource(func(context.Context) (string, error) { return file.Current() }), nil
}

func parseToken(content []byte) (string, error) {
	token := strings.TrimSpace(string(content))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }) {
		return "", errors.New("it must hold one token, and nothing else")
	}
	return token, nil
}

func onCommandLine(parsed *kong.Context, flagName string) bool {
	return slices.ContainsFunc(parsed.Path, func(given *kong.Path) bool {
		return given.Flag != nil && given.Flag.Name == flagName && !given.Resolved
	})
}
