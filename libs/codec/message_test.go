package codec_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/libs/codec"
	"aimon.example/sessiond.git/libs/sessionmodel"
)

func TestMessageView(t *testing.T) {
	t.Parallel()
	const document = `{"role":"ASSISTANT","content":[` +
		`{"type":"text","text":"one","later":[1.0]},` +
		`{"type":"image","mimeType":"image/png","source":"base64","data":"+/8="},` +
		`{"type":"image","mimeType":"image/png","source":"url","url":"https://example.com/a.png"},` +
		`{"type":"document","mimeType":"text/plain","data":"aGk=","fileName":"a.txt"},` +
		`{"type":"text","text":""}],` +
		`"toolUses":[{"id":"u1","name":"add","input":{"n":9007199254740993},"later":[1.0]}],` +
		`"toolResults":[{"toolUseId":"u1","content":"no","isError":true,"later":[1.0]}],` +
		`"artifacts":[{"path":"out/a","fileName":"a","size":5000000000,"mimeType":"text/csv","toolUseId":"u1","downloadToken":"d","later":[1.0]}],` +
		`"reasoning":[{"provider":"p","payload":"x"}]}`
	want := codec.MessageView{
		Role: codec.RoleAssistant,
		Content: []codec.Block{
			{Type: codec.BlockText, Text: "one", Unknown: later},
			{Type: codec.BlockImage, MimeType: "image/png", Source: codec.ImageBase64, Data: []byte{0xfb, 0xff}},
			{Type: codec.BlockImage, MimeType: "image/png", Source: codec.ImageURL, URL: "https://example.com/a.png"},
			{Type: codec.BlockDocument, MimeType: "text/plain", Data: []byte("hi"), FileName: "a.txt"},
			{Type: codec.BlockText},
		},
		ToolUses:    []codec.ToolUse{{ID: "u1", Name: "add", Input: json.RawMessage(`{"n":9007199254740993}`), Unknown: later}},
		ToolResults: []codec.ToolResult{{ToolUseID: "u1", Content: "no", IsError: true, Unknown: later}},
		Artifacts: []codec.Artifact{
			{Path: "out/a", FileName: "a", Size: 5e9, MimeType: "text/csv", ToolUseID: "u1", DownloadToken: "d", Unknown: later},
		},
		Unknown: codec.UnknownKeys{"reasoning": json.RawMessage(`[{"provider":"p","payload":"x"}]`)},
	}
	got, err := codec.DecodeMessage(document)
	require.NoError(t, err)
	require.Equal(t, want, got)
	require.Equal(t, "one\n", got.Text())
	again, err := codec.EncodeMessage(want)
	require.NoError(t, err)
	require.Equal(t, sessionmodel.Message(document), again)
}

func TestEncodeMessageFillsInRequiredKeys(t *testing.T) {
	t.Parallel()
	view := codec.MessageView{Role: codec.RoleAssistant, ToolUses: []codec.ToolUse{{ID: "u", Name: "now"}}, Artifacts: []codec.Artifact{}}
	m, err := codec.EncodeMessage(view)
	require.NoError(t, err)
	require.Equal(t, sessionmodel.Message(`{"role":"ASSISTANT","content":[],"toolUses":[{"id":"u","name":"now","input":{}}]}`), m)
	require.Nil(t, view.ToolUses[0].Input, "the caller's view changed")
}

func TestMessageViewRefusesWhatItCannotRepresent(t *testing.T) {
	t.Parallel()
	for m, want := range map[sessionmodel.Message]string{
		`{"role":"NARRATOR"}`: `role "NARRATOR"`,
		`null`:                `role ""`,
		`{"role":"USER","content":[{"type":"hologram"}]}`:             `content[0]: type "hologram"`,
		`{"role":"USER","content":[{"type":"image","source":"ftp"}]}`: `content[0]: source "ftp"`,
		`{"role":"USER","content":[{"type":"document","data":"!"}]}`:  `/content/0/data`,
		`{"role":"ASSISTANT","toolUses":[{"input":[]}]}`:              `toolUses[0]: input`,
	} {
		_, err := codec.MessageText(m)
		require.ErrorContains(t, err, want)
	}
	_, err := codec.EncodeMessage(codec.MessageView{Role: "user"})
	require.ErrorContains(t, err, `role "user"`)
	_, err = codec.EncodeMessage(codec.MessageView{Role: codec.RoleUser, Content: []codec.Block{{Type: codec.BlockText, Text: "\xff"}}})
	require.ErrorContains(t, err, "UTF-8")
}

func TestTextMessageReplacesInvalidUTF8(t *testing.T) {
	t.Parallel()
	text, err := codec.MessageText(codec.AssistantMessage("a\xffb"))
	require.NoError(t, err)
	require.Equal(t, "a\uFFFDb", text)
}
