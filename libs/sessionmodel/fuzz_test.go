package sessionmodel_test

import (
	"encoding/json"
	"errors"
	"io"
	"math/big"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

func FuzzAgentRuntimeID(f *testing.F) {
	f.Add("a:b", "")
	f.Add("%3A%", "c:d")
	f.Add("a%253a", "\x00")
	f.Fuzz(func(t *testing.T, agent, discriminator string) {
		// Parts come back from the text, so no two ids share one.
		if id, err := sessionmodel.NewAgentRuntimeID(agent, discriminator); err == nil {
			parsed, err := sessionmodel.ParseAgentRuntimeID(id.String())
			require.NoError(t, err)
			require.Equal(t, []string{agent, discriminator}, []string{parsed.Agent(), parsed.Discriminator()})
		}
		// And no id has two texts.
		text := "agent:" + agent + discriminator
		if id, err := sessionmodel.ParseAgentRuntimeID(text); err == nil {
			require.Equal(t, text, id.String())
			require.NoError(t, sessionmodel.ValidateID(id.Agent()))
		}
	})
}

func depthByDecoder(t *testing.T, text string) (deepest int) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	for depth := 0; ; deepest = max(deepest, depth) {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return deepest
		}
		require.NoError(t, err)
		switch token {
		case json.Delim('['), json.Delim('{'):
			depth++
		case json.Delim(']'), json.Delim('}'):
			depth--
		}
	}
}

// The text is wrapped to just within the limit, so that a bracket that is miscounted shows.
func FuzzMessageDepth(f *testing.F) {
	for _, seed := range []string{`[[1]]`, `[[[1]]]`, `{"[[[":"\\","a":"\"[[["}`, `1],[[[2]]`, `"\ud800"`, "\"\xff\"", `{`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, inner string) {
		text := strings.Repeat("[", sessionmodel.MaxJSONDepth-2) + inner + strings.Repeat("]", sessionmodel.MaxJSONDepth-2)
		valid := utf8.ValidString(text) && json.Valid([]byte(text)) && depthByDecoder(t, text) <= sessionmodel.MaxJSONDepth
		require.Equal(t, valid, sessionmodel.Message(text).Validate() == nil)
	})
}

func FuzzCost(f *testing.F) {
	for _, seed := range []string{"0.25", "2.5E-7", ".5", "5.", "1e99", "1e100", "-1", "0x10", "1/2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, amount string) {
		if (sessionmodel.Cost{Amount: amount}).Validate() != nil {
			return
		}
		exact, ok := new(big.Rat).SetString(amount)
		require.True(t, ok)
		require.GreaterOrEqual(t, exact.Sign(), 0)
		require.Less(t, exact.Num().BitLen()+exact.Denom().BitLen(), 1200, "a short text is no huge number")
	})
}
