package e2e

import (
	"bytes"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"

	recordsv1 "aimon.example/sessiond.git/gen/aimon/session/records/v1"
	v1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/testkit/testdb"
)

const fileChunk = limits.FileChunkBytes

var fileScenarios = []scenario{filesComeBackWhole, filesHaveRangesAndValidators, cutUploadLeavesNothing}

func randomContent(size int) string {
	content := make([]byte, size)
	_, _ = rand.Read(content)
	return string(content)
}

// filePath also escapes dots, so that no name is taken for a step in the path.
func (p peer) filePath(name string) string {
	return strings.ReplaceAll("/v1/sessions/"+url.PathEscape(p.id)+"/files/"+url.PathEscape(name), ".", "%2E")
}

func (p peer) created() peer {
	p.t.Helper()
	call(p, p.CreateRecord, &v1.CreateRecordRequest{SessionId: p.id, Agent: p.agent})
	return p
}

// tryUpload sends a Content-Length only if the body is a *strings.Reader.
func (p peer) tryUpload(name string, body io.Reader, headers ...string) (status int, text string) {
	p.t.Helper()
	request, err := http.NewRequestWithContext(p.ctx, http.MethodPut, p.node.URL+p.filePath(name), body)
	p.must.NoError(err)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := p.http.Do(request)
	p.must.NoError(err)
	defer response.Body.Close()
	reply, err := io.ReadAll(response.Body)
	p.must.NoError(err)
	return response.StatusCode, string(reply)
}

func unsized(content string) io.Reader { return io.MultiReader(strings.NewReader(content)) }

func (p peer) uploadFrom(name string, body io.Reader, headers ...string) *v1.File {
	p.t.Helper()
	status, text := p.tryUpload(name, body, headers...)
	p.must.Equal(http.StatusOK, status, text)
	file := new(v1.File)
	p.must.NoError(protojson.Unmarshal([]byte(text), file))
	return file
}

func (p peer) upload(name, content string, headers ...string) *v1.File {
	p.t.Helper()
	return p.uploadFrom(name, strings.NewReader(content), headers...)
}

func (p peer) download(name string, headers ...string) (http.Response, string) {
	p.t.Helper()
	return p.send(http.MethodGet, p.node.URL+p.filePath(name), "", headers...)
}

func (p peer) fileIs(name, want string) {
	p.t.Helper()
	response, got := p.download(name)
	p.must.Equal(http.StatusOK, response.StatusCode, "%.200s", got)
	p.must.True(want == got, "%q has %d bytes, and not the %d that were sent", name, len(got), len(want))
}

// reasonIn returns the reason of an error in Connect's JSON.
func (p peer) reasonIn(text string) string {
	p.t.Helper()
	var refusal struct {
		Details []struct{ Debug struct{ Reason string } }
	}
	p.must.NoError(json.Unmarshal([]byte(text), &refusal), "%.200s", text)
	p.must.NotEmpty(refusal.Details, text)
	return refusal.Details[0].Debug.Reason
}

func (p peer) uploadRefused(reason, name string, body io.Reader, headers ...string) {
	p.t.Helper()
	_, text := p.tryUpload(name, body, headers...)
	p.must.Equal(reason, p.reasonIn(text), text)
}

func (p peer) downloadRefused(reason, name string) {
	p.t.Helper()
	_, text := p.download(name)
	p.must.Equal(reason, p.reasonIn(text), text)
}

const rawPut = "PUT %s HTTP/1.1\r\nHost: localhost\r\n%s\r\n\r\n%s"

func TestPhoto(t *testing.T) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, store string) {
		p := alone(t, t.Output(), store).created()
		files := map[string]string{"image/jpeg": randomContent(3_500_000), "application/pdf": randomContent(20_000_000)}
		for kind, content := range files {
			p.upload(kind, content, "Content-Type", kind)
		}
		p.submit("image/jpeg application/pdf")
		for name := range strings.FieldsSeq(call(p, p.NextTurn, &v1.NextTurnRequest{Claim: p.claim()}).GetTurn().GetInput()) {
			response, content := p.download(name)
			require.Equal(t, name, response.Header.Get("Content-Type"))
			require.True(t, files[name] == content, name)
			delete(files, name)
		}
		require.Empty(t, files)
	})
}

func filesComeBackWhole(t *testing.T, a, b peer) {
	a.uploadRefused("SESSION_NOT_FOUND", "a", strings.NewReader("x"))
	a.downloadRefused("SESSION_NOT_FOUND", "a")
	claim, turnID := a.startTurn()
	before := a.record()
	a.downloadRefused("FILE_NOT_FOUND", "a")

	var files []*v1.File
	var total int64
	for i, size := range []int{0, 1, fileChunk, fileChunk + 1} {
		name, content := fmt.Sprint(i), randomContent(size)
		a.uploadFrom(name, unsized(content))
		b.fileIs(name, content)
		content = randomContent(size)
		file := b.upload(name, content, "Content-Type", "text/html")
		a.fileIs(name, content)
		a.same(&v1.File{
			Name: name, ContentType: "text/html", Size: int64(size), Sha256: fmt.Sprintf("%x", sha256.Sum256([]byte(content))), CreatedAt: file.GetCreatedAt(),
		}, file)
		files, total = append(files, file), total+int64(size)
	}
	first := call(a, a.ListFiles, &v1.ListFilesRequest{SessionId: a.id, PageSize: 3})
	a.same(&v1.ListFilesResponse{Files: files[:3], NextPageToken: first.GetNextPageToken()}, first)
	a.same(&v1.ListFilesResponse{Files: files[3:]}, call(b, b.ListFiles, &v1.ListFilesRequest{SessionId: a.id, PageToken: first.GetNextPageToken()}))

	for range 2 {
		call(a, a.DeleteFile, &v1.DeleteFileRequest{SessionId: a.id, Name: "1"})
	}
	b.downloadRefused("FILE_NOT_FOUND", "1")
	after := a.record()
	require.Equal(t, total-1, after.GetFileBytes())
	require.Equal(t, before.GetVersion(), after.GetVersion())
	a.same(before.GetActiveAt(), after.GetActiveAt())
	a.complete(claim, turnID)

	a.delete()
	b.created().downloadRefused("FILE_NOT_FOUND", "2")
	require.Zero(t, b.record().GetFileBytes())
}

func filesHaveRangesAndValidators(t *testing.T, a, b peer) {
	content := randomContent(2*fileChunk + 10)
	etag := `"` + a.created().upload("a", content).GetSha256() + `"`
	for _, c := range []struct {
		headers []string
		status  int
		want    string
	}{
		{[]string{"Range", fmt.Sprintf("bytes=%d-%d", fileChunk-1, 2*fileChunk)}, http.StatusPartialContent, content[fileChunk-1 : 2*fileChunk+1]},
		{[]string{"Range", "bytes=-3", "If-Range", etag}, http.StatusPartialContent, content[len(content)-3:]},
		{[]string{"Range", "bytes=-3", "If-Range", `"another"`}, http.StatusOK, content},
		{[]string{"Range", "bytes=0-0,-1"}, http.StatusOK, content},
		{[]string{"If-None-Match", etag}, http.StatusNotModified, ""},
		{[]string{"If-Match", `"another"`}, http.StatusPreconditionFailed, ""},
	} {
		response, got := b.download("a", c.headers...)
		require.Equal(t, c.status, response.StatusCode, c.headers)
		require.True(t, c.want == got, c.headers)
	}
	response, _ := b.download("a", "Range", fmt.Sprintf("bytes=%d-", len(content)))
	require.Equal(t, http.StatusRequestedRangeNotSatisfiable, response.StatusCode)
	response, _ = b.send(http.MethodHead, b.node.URL+b.filePath("a"), "")
	require.Equal(t, etag, response.Header.Get("ETag"))
	require.EqualValues(t, len(content), response.ContentLength)
}

func cutUploadLeavesNothing(t *testing.T, a, _ peer) {
	a.created().upload("a", "old")
	own, part := a.throughNewGateway(), randomContent(fileChunk+1)
	var written []*recordsv1.WriteUploadRequest
	own.node.tamperInBackground(func(e exchange) error {
		if write, ok := e.request.(*recordsv1.WriteUploadRequest); ok {
			written = append(written, write)
		}
		return e.forward()
	})
	for framing, body := range map[string]string{
		fmt.Sprint("Content-Length: ", len(part)+1): part,
		"Transfer-Encoding: chunked":                fmt.Sprintf("%x\r\n%s\r\n", len(part), part),
	} {
		conn := own.dial(rawPut, a.filePath("a"), framing, body)
		require.NoError(t, conn.CloseWrite())
		_, text := a.replyOn(conn)
		require.Equal(t, "INVALID_FIELD", a.reasonIn(text))
		a.fileIs("a", "old")
	}
	own.node.Stop()
	require.Len(t, written, 2)
	for _, write := range written {
		_, err := recordsv1.NewRecordStoreServiceClient(connect.NewClient(a.node.inner["records"])).ReadChunk(a.ctx, &recordsv1.ReadChunkRequest{Scope: write.GetScope(), ContentId: write.GetContentId()})
		require.ErrorContains(t, err, "replaced or deleted")
	}
}

func TestHostileFile(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory).created()
	const script, opaque = "<script>document.title = 'ran'</script>", "application/octet-stream attachment"
	for kind, want := range map[string]string{
		"text/html": opaque, "image/svg+xml": opaque, "application/xhtml+xml": opaque, "text/xml": opaque, "text/javascript": opaque,
		"multipart/x-mixed-replace; boundary=b": opaque, "unknown/unknown": opaque, "*/*": opaque, "": opaque,
		"IMAGE/JPEG": "image/jpeg inline", "application/pdf": "application/pdf attachment",
		"text/plain;charset=utf-8": "text/plain; charset=utf-8 inline", `text/plain; charset="a\",text/html"`: "text/plain inline",
	} {
		p.upload("a", script, "Content-Type", kind)
		response, _ := p.download("a")
		disposition, _, _ := strings.Cut(response.Header.Get("Content-Disposition"), ";")
		require.Equal(t, want, response.Header.Get("Content-Type")+" "+disposition, kind)
		require.Equal(t, "nosniff", response.Header.Get("X-Content-Type-Options"))
		require.Equal(t, "sandbox; default-src 'none'", response.Header.Get("Content-Security-Policy"))
		require.Equal(t, "private, no-cache", response.Header.Get("Cache-Control"))
	}

	for _, in := range []peer{p, p.on("/").created(), p.on("..").created()} {
		for _, name := range []string{`a"; filename="b/../c.html`, `\'<b>`, "/", "a//b/", ".", "..", "%2F", "?#", " ", "사진 😀.jpg"} {
			require.Equal(t, name, in.upload(name, in.id+name).GetName())
			response, content := in.download(name)
			require.Equal(t, in.id+name, content)
			_, parameters, err := mime.ParseMediaType(response.Header.Get("Content-Disposition"))
			require.NoError(t, err)
			require.Equal(t, map[string]string{"filename": name}, parameters)
		}
	}
}

func TestBadUploadsAreRefused(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory).created()
	for _, name := range []string{"", "a\r\nSet-Cookie: a", "\xff", strings.Repeat("n", 257)} {
		p.uploadRefused("INVALID_FIELD", name, strings.NewReader("x"))
		p.downloadRefused("INVALID_FIELD", name)
	}
	for _, header := range [][]string{
		{"Content-Type", "image/png, text/html"}, {"Content-Type", "jpeg"}, {"Content-Type", "a/" + strings.Repeat("b", 254)},
		{"Content-Encoding", "gzip"}, {"Content-Range", "bytes 1-1/2"}, {"If-None-Match", "*"},
	} {
		p.uploadRefused("INVALID_FIELD", "a", strings.NewReader("x"), header...)
	}
	_, text := p.send(http.MethodPut, p.node.URL+p.filePath("a")+"/b", "x")
	require.Contains(t, text, "one path segment")
	require.Empty(t, call(p, p.ListFiles, &v1.ListFilesRequest{SessionId: p.id}).GetFiles())
}

func TestAReaderGetsOneVersionOrAnError(t *testing.T) {
	t.Parallel()
	p := alone(t, t.Output(), inMemory).created()
	old, current := randomContent(fileChunk+1), randomContent(fileChunk+1)
	// meanwhile runs before the first read of a chunk with that index.
	meanwhile := func(index int32, run func() error) {
		p.upload("a", old)
		p.node.tamperInBackground(func(e exchange) error {
			if read, ok := e.request.(*recordsv1.ReadChunkRequest); ok && read.GetIndex() == index {
				if p.node.background.Store(nil); run() != nil {
					return errDropped
				}
			}
			return e.forward()
		})
	}
	replace := func() error {
		p.upload("a", current)
		return nil
	}
	fail := func() error { return errDropped }

	meanwhile(0, replace)
	p.fileIs("a", current)
	meanwhile(0, fail)
	p.downloadRefused("SERVICE_UNAVAILABLE", "a")
	for _, reader := range []peer{p, p.overHTTP2()} {
		for _, run := range []func() error{replace, fail} {
			meanwhile(1, run)
			response, err := reader.http.Get(p.node.URL + p.filePath("a"))
			require.NoError(t, err)
			got, err := io.ReadAll(response.Body)
			require.Error(t, err)
			require.True(t, bytes.HasPrefix([]byte(old), got))
			require.NoError(t, response.Body.Close())
		}
	}
}
