package client_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"aimon.example/sessiond.git/client"
	"aimon.example/sessiond.git/internal/testkit/wiretest"
)

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content)
	return content
}

// once hides that a reader could be read again.
func once(content io.Reader) io.Reader { return struct{ io.Reader }{content} }

func (f *fixture) create(sessionID string) {
	f.t.Helper()
	_, err := f.CreateRecord(f.ctx, client.NewRecord{SessionID: sessionID, Agent: agent})
	require.NoError(f.t, err)
}

func (f *fixture) put(sessionID, name, content string) {
	f.t.Helper()
	_, err := f.PutFile(f.ctx, sessionID, name, "", strings.NewReader(content))
	require.NoError(f.t, err)
}

func (f *fixture) get(c *client.Client, sessionID, name string, part client.FileRange) (string, error) {
	file, err := c.OpenFile(f.ctx, sessionID, name, part)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(file)
	return string(content), err
}

func TestPhoto(t *testing.T) {
	f := start(t)
	f.create("s")
	photo, report := noise(3_500_000), noise(20_000_000)
	stored, err := f.PutFile(f.ctx, "s", "photo.jpg", "image/jpeg", bytes.NewReader(photo))
	require.NoError(t, err)
	assert.Equal(t, "image/jpeg", stored.GetContentType())
	_, err = f.PutFile(f.ctx, "s", "report.pdf", "application/pdf", once(bytes.NewReader(report)))
	require.NoError(t, err)

	f.work(f.Client, client.WorkerConfig{}, func(ctx context.Context, turn *client.RunningTurn) (string, error) {
		file, err := turn.OpenFile(ctx, turn.Input, client.FileRange{})
		if err != nil {
			return "", err
		}
		defer file.Close()
		hash := sha256.New()
		if _, err := io.Copy(hash, file); err != nil {
			return "", err
		}
		assert.NoError(t, turn.DeleteFile(ctx, turn.Input))
		_, err = turn.PutFile(ctx, "sum", "text/plain", strings.NewReader(file.SHA256))
		return fmt.Sprintf("%s %d %x, %d left", file.ContentType, file.Size, hash.Sum(nil), len(collect(t, turn.ListFiles(ctx)))), err
	})
	assert.Equal(t, fmt.Sprintf("image/jpeg 3500000 %x, 2 left", sha256.Sum256(photo)), f.ask("s", "photo.jpg"))
	assert.Equal(t, fmt.Sprintf("application/pdf 20000000 %x, 1 left", sha256.Sum256(report)), f.ask("s", "report.pdf"))
	assert.EqualValues(t, client.ErrFileNotFound, f.await(f.submit("s", "missing"), client.TurnFailed).GetError().GetReason())
	sum, err := f.get(f.Client, "s", "sum", client.FileRange{})
	require.NoError(t, err)
	assert.Equal(t, fmt.Sprintf("%x", sha256.Sum256(report)), sum)
}

func TestAnyIDNamesAFile(t *testing.T) {
	f := start(t)
	for _, id := range []string{".", "..", "/", "a/../b", `"사진" ?#%2F+.png`} {
		f.create(id)
		f.put(id, id, id)
		content, err := f.get(f.Client, id, id, client.FileRange{})
		require.NoError(t, err)
		assert.Equal(t, id, content)
		assert.Equal(t, id, collect(t, f.ListFiles(f.ctx, id))[0].GetName())
		require.NoError(t, f.DeleteFile(f.ctx, id, id))
		_, err = f.get(f.Client, id, id, client.FileRange{})
		assert.ErrorIs(t, err, client.ErrFileNotFound)
	}
}

func TestRanges(t *testing.T) {
	f := start(t)
	f.create("s")
	f.put("s", "digits", "0123456789")
	f.put("s", "empty", "")
	behindProxy, wire := f.wired()
	wire.OnOthers(func(string) wiretest.Hook {
		return func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
			request.Header.Del("Range")
			response, err := send()
			if err == nil {
				response.ContentLength = -1
			}
			return response, err
		}
	})
	for _, c := range []*client.Client{f.Client, behindProxy} {
		for part, want := range map[client.FileRange]string{{}: "0123456789", {Length: 2}: "01", {Offset: 7}: "789", {Offset: 3, Length: 1}: "3", {Offset: 8, Length: 1<<63 - 1}: "89"} {
			got, err := f.get(c, "s", "digits", part)
			require.NoError(t, err)
			assert.Equal(t, want, got)
		}
		got, err := f.get(c, "s", "empty", client.FileRange{Length: 1})
		require.NoError(t, err)
		assert.Empty(t, got)
	}
	for _, part := range []client.FileRange{{Offset: 10}, {Offset: -1}, {Length: -1}} {
		_, err := f.get(f.Client, "s", "digits", part)
		assert.ErrorIs(t, err, client.ErrInvalidField)
	}
	_, err := f.get(f.Client, "s", "empty", client.FileRange{Offset: 1})
	assert.ErrorIs(t, err, client.ErrInvalidField)
}

func TestADownloadThatAProxyEndsEarlyGoesOn(t *testing.T) {
	f := start(t)
	f.create("s")
	f.put("s", "f", "0123456789")
	c, wire := f.wired()
	wire.On("f", wiretest.InTurn(func(request *http.Request, send wiretest.Sender) (*http.Response, error) {
		response, err := wiretest.CutReply(3, io.EOF)(request, send)
		if err == nil {
			response.ContentLength = -1
		}
		return response, err
	}))
	got, err := f.get(c, "s", "f", client.FileRange{})
	require.NoError(t, err)
	assert.Equal(t, "0123456789", got)
}

func TestContentThatHasShrunkIsNotSentAgain(t *testing.T) {
	f := start(t)
	f.create("s")
	_, err := f.PutFile(f.ctx, "s", "f", "", io.NewSectionReader(strings.NewReader("short"), 0, 10))
	require.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestARefusedUploadSaysWhyAndLeavesNothing(t *testing.T) {
	f := start(t, "--max-session-file-bytes", "1MiB")
	f.create("s")
	put := func(sessionID, name, contentType string, content io.Reader) error {
		_, err := f.PutFile(f.ctx, sessionID, name, contentType, content)
		return err
	}
	huge, broken := make([]byte, 32<<20+1), errors.New("the disk has failed")
	assert.ErrorIs(t, put("s", "f", "", bytes.NewReader(huge)), client.ErrTooLarge)
	assert.ErrorIs(t, put("s", "f", "", bytes.NewReader(huge[1:])), client.ErrQuotaExceeded)
	assert.ErrorIs(t, put("s", "f", "", once(bytes.NewReader(huge[1:]))), client.ErrQuotaExceeded)
	assert.ErrorIs(t, put("missing", "f", "", bytes.NewReader(huge[1:])), client.ErrSessionNotFound)
	assert.ErrorIs(t, put("s", "", "", strings.NewReader("x")), client.ErrInvalidField)
	assert.ErrorIs(t, put("s", "f", "a/b\r\n", strings.NewReader("x")), client.ErrInvalidField)
	assert.ErrorIs(t, put("s", "f", "", io.MultiReader(strings.NewReader("half"), iotest.ErrReader(broken))), broken)
	assert.Empty(t, collect(t, f.ListFiles(f.ctx, "s")))
}

type blockedReader struct {
	entered chan struct{}
	release <-chan struct{}
}

func (r blockedReader) Read([]byte) (int, error) {
	close(r.entered)
	<-r.release
	return 0, io.EOF
}

func TestCancellingEndsAnUploadWhoseContentBlocks(t *testing.T) {
	f := start(t)
	f.create("s")
	content := blockedReader{make(chan struct{}), t.Context().Done()}
	ctx, cancel := context.WithCancel(f.ctx)
	defer cancel()
	ended := make(chan error, 1)
	go func() {
		_, err := f.PutFile(ctx, "s", "f", "", io.MultiReader(strings.NewReader("part"), content))
		ended <- err
	}()
	receive(t, content.entered)
	cancel()
	require.ErrorIs(t, receive(t, ended), context.Canceled)
	assert.Empty(t, collect(t, f.ListFiles(f.ctx, "s")))
}

func TestAnUploadIsRetriedOnlyWithAllOfItsContent(t *testing.T) {
	f := start(t)
	f.create("s")
	c, wire := f.wired()
	wire.On("again", wiretest.InTurn(wiretest.DropRequest, wiretest.DropReply))
	content := strings.NewReader("skipped, kept")
	_, err := content.Seek(int64(len("skipped, ")), io.SeekStart)
	require.NoError(t, err)
	_, err = c.PutFile(f.ctx, "s", "again", "", content)
	require.NoError(t, err)
	got, err := f.get(c, "s", "again", client.FileRange{})
	require.NoError(t, err)
	assert.Equal(t, "kept", got)

	wire.On("once", wiretest.InTurn(wiretest.DropRequest))
	_, err = c.PutFile(f.ctx, "s", "once", "", once(strings.NewReader("gone")))
	require.ErrorIs(t, err, client.ErrUnavailable)
	assert.Len(t, collect(t, f.ListFiles(f.ctx, "s")), 1)
}

func TestADownloadResumesOnlyTheSameFile(t *testing.T) {
	f := start(t)
	f.create("s")
	f.put("s", "f", "0123456789")
	c, wire := f.wired(client.WithCallTimeout(250*time.Millisecond), client.WithRetryTimeout(patience))
	cut := wiretest.CutReply(3, io.ErrUnexpectedEOF)
	wire.On("f", wiretest.InTurn(cut, wiretest.Hang, cut))
	got, err := f.get(c, "s", "f", client.FileRange{Offset: 1, Length: 8})
	require.NoError(t, err)
	assert.Equal(t, "12345678", got)

	wire.On("f", wiretest.InTurn(cut, wiretest.DropReplyAfter(func() { f.put("s", "f", "x") })))
	got, err = f.get(c, "s", "f", client.FileRange{})
	require.ErrorIs(t, err, client.ErrVersionMismatch)
	assert.Equal(t, "012", got)
}
