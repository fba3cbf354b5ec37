package sessionmodel_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/sessionmodel"
)

func TestValidateID(t *testing.T) {
	t.Parallel()
	for _, id := range []string{"a", "a ", " ", "{}", "a}b{c", "fence:a", "%", "a/b", "세션", "\uFFFD", strings.Repeat("x", 256)} {
		require.NoError(t, sessionmodel.ValidateID(id), id)
	}
	for id, want := range map[string]string{
		"":                      "is empty",
		"a\x00":                 "holds the control character U+0000",
		"a\n":                   "holds the control character U+000A",
		"\x7f":                  "holds the control character U+007F",
		"\u0085":                "holds the control character U+0085",
		"\xff":                  "is not valid UTF-8",
		strings.Repeat("세", 86): "is 258 bytes long, over the limit of 256",
	} {
		require.EqualError(t, sessionmodel.ValidateID(id), want)
	}
}

func TestNewExecutionIDIsValidAndFresh(t *testing.T) {
	t.Parallel()
	id := sessionmodel.NewExecutionID()
	require.NoError(t, sessionmodel.ValidateID(string(id)))
	require.NotEqual(t, id, sessionmodel.NewExecutionID())
}

func TestAgentRuntimeIDIsUnambiguous(t *testing.T) {
	t.Parallel()
	parts := []string{"a", "b", "a:b", ":", "a:", "%", "%3A", "%25", "%253A", "a%3Ab", "agent:a", strings.Repeat(":", 256)}
	for _, agent := range parts {
		for _, discriminator := range append([]string{""}, parts...) {
			id, err := sessionmodel.NewAgentRuntimeID(agent, discriminator)
			require.NoError(t, err)
			parsed, err := sessionmodel.ParseAgentRuntimeID(id.String())
			require.NoError(t, err)
			require.Equal(t, agent, parsed.Agent())
			require.Equal(t, discriminator, parsed.Discriminator())
		}
	}
}

func TestBadAgentRuntimeID(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"a":            `does not start with "agent:"`,
		"agent:":       "agent name is empty",
		"agent::d":     "agent name is empty",
		"agent:a:":     "discriminator is empty",
		"agent:a:\x00": "discriminator holds the control character",
		"agent:a%3ab":  "neither %25 nor %3A",
		"agent:100%":   "neither %25 nor %3A",
	} {
		_, err := sessionmodel.ParseAgentRuntimeID(text)
		require.ErrorContains(t, err, want, text)
	}
}

func TestAgentRuntimeIDIsAJSONString(t *testing.T) {
	t.Parallel()
	const document = `["agent:a%3Ab:c",""]`
	var ids []sessionmodel.AgentRuntimeID
	require.NoError(t, json.Unmarshal([]byte(document), &ids))
	require.Equal(t, "a:b", ids[0].Agent())
	again, err := json.Marshal(ids)
	require.NoError(t, err)
	require.Equal(t, document, string(again))
}

func TestPrincipalValidate(t *testing.T) {
	t.Parallel()
	require.NoError(t, sessionmodel.Principal{Type: sessionmodel.PrincipalUser, ID: "u1"}.Validate())
	require.EqualError(t, sessionmodel.Principal{Type: sessionmodel.PrincipalUser}.Validate(), "id is empty")
	require.ErrorContains(t, sessionmodel.Principal{Type: "ROBOT", ID: "r"}.Validate(), `type "ROBOT"`)
}
