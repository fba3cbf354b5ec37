package client

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"google.golang.org/protobuf/encoding/protojson"

	"aimon.example/sessiond.git/internal/contract/fault"
)

// PutFile streams the rest of content into a file of up to 32 MiB, which replaces any of that name. The session must
// exist: see [Client.CreateRecord]. An upload that fails leaves nothing. An empty contentType means application/octet-stream.
//
// It is retried if content can be read again, as an [*os.File] or a [*bytes.Reader] can, and otherwise
// only until its first byte is asked for. content is not closed, and a failed call may leave a Read of it under way.
func (c *Client) PutFile(ctx context.Context, sessionID, name, contentType string, content io.Reader) (*File, error) {
	return c.putFile(ctx, c.retryWindow, sessionID, name, contentType, content)
}

// PutFile is [Client.PutFile] for the turn's session. The file stays, whatever becomes of the turn.
func (t *RunningTurn) PutFile(ctx context.Context, name, contentType string, content io.Reader) (*File, error) {
	if err := context.Cause(t.active); err != nil {
		return nil, err
	}
	putting := newScopeUntil(ctx, t.active)
	defer putting.cancel(nil)
	return t.session.worker.client.putFile(putting, fixedWindow(forever), t.SessionID, name, contentType, content)
}

func (c *Client) putFile(ctx context.Context, window windowFunc, sessionID, name, contentType string, content io.Reader) (file *File, _ error) {
	target, err := fileURL(sessionID, name)
	if err != nil {
		return nil, err
	}
	if strings.ContainsFunc(contentType, unicode.IsControl) { // net/http would refuse it, which looks like a broken connection.
		return nil, refusal(fault.InvalidField, "the content type %q has a control character", contentType)
	}
	whole := sectionOf(content)
	var final error // after which no attempt can succeed
	err = retry(ctx, "PutFile", window, func() (err error) {
		body := &uploadBody{content: content}
		if whole != nil {
			body.size = whole.Size()
			body.content = io.NewSectionReader(whole, 0, body.size)
		}
		file, err = c.upload(ctx, target, contentType, body)
		begun := body.state.Swap(bodyOver) == bodyBegun
		switch failure := body.failure.Load(); {
		case err == nil || ctx.Err() != nil:
			return err
		case failure != nil:
			final = fmt.Errorf("read the file's content: %w", *failure)
		case begun && whole == nil:
			final = err
		default:
			return err
		}
		return nil
	})
	return file, cmp.Or(final, err)
}

// sectionOf takes the rest of content, if that can be read many times and at once: a failed attempt may still be reading.
// It returns nil for a size of 0 too, which a device or a file in /proc gives whatever it holds.
func sectionOf(content io.Reader) *io.SectionReader {
	seeker, ok := content.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	start, err := seeker.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := seeker.Seek(0, io.SeekEnd)
	if err != nil || end <= start {
		return nil
	}
	return io.NewSectionReader(seeker, start, end-start)
}

func (c *Client) upload(ctx context.Context, target, contentType string, body *uploadBody) (*File, error) {
	sending := newScope(ctx)
	defer sending.cancel(nil)
	body.ctx, body.stall = sending, c.watchForStall(sending)
	defer body.stall.pause()

	request, err := http.NewRequestWithContext(sending, http.MethodPut, target, body)
	if err != nil {
		return nil, err
	}
	request.ContentLength = body.size
	request.Header.Set("Content-Type", cmp.Or(contentType, "application/octet-stream"))
	request.Header.Set("Expect", "100-continue") // A refusal then comes before any content is read.

	// Over HTTP/1, a cancelled request does not return until its body's Read does, which may be never.
	var file *File
	ended := make(chan error, 1)
	go func() {
		var err error
		file, err = c.sendUpload(request)
		ended <- err
	}()
	select {
	case err := <-ended:
		return file, err
	case <-sending.Done():
		return nil, cutError(context.Cause(sending))
	}
}

func (c *Client) sendUpload(request *http.Request) (*File, error) {
	response, err := c.sendFileRequest(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	reply, err := io.ReadAll(io.LimitReader(response.Body, maxFileReplyBytes))
	if err != nil {
		return nil, cutError(err)
	}
	file := new(File)
	if err := (protojson.UnmarshalOptions{DiscardUnknown: true}).Unmarshal(reply, file); err != nil || file.GetSha256() == "" {
		return nil, errNoFileRoute
	}
	return file, nil
}

// The states of an uploadBody.
const (
	bodyFresh int32 = iota
	bodyBegun
	bodyOver
)

// An uploadBody is the content for one attempt. net/http may read it after the attempt has ended.
type uploadBody struct {
	ctx     context.Context
	content io.Reader
	size    int64 // 0 if it is not known
	read    int64
	stall   stallTimer
	state   atomic.Int32
	failure atomic.Pointer[error]
}

func (b *uploadBody) Read(p []byte) (int, error) {
	if b.state.CompareAndSwap(bodyFresh, bodyBegun); b.state.Load() == bodyOver {
		return 0, io.ErrClosedPipe
	}
	b.stall.pause()
	defer b.stall.restart()
	n, err := b.content.Read(p)
	if b.ctx.Err() != nil {
		return 0, b.ctx.Err() // What has cancelled the call may have ended the content early too.
	}
	if b.read += int64(n); errors.Is(err, io.EOF) && b.read < b.size {
		err = io.ErrUnexpectedEOF // It has shrunk. net/http's error would look like a broken connection.
	}
	if err != nil && !errors.Is(err, io.EOF) {
		b.failure.Store(&err)
	}
	return n, err
}

var errStalled = errors.New("the gateway has stopped answering")

// A stallTimer ends an attempt whose gateway is silent. A file as a whole may take any time.
type stallTimer struct {
	timer    *time.Timer
	patience time.Duration
}

func (c *Client) watchForStall(attempt *scope) stallTimer {
	patience := 2 * c.callTimeout
	return stallTimer{time.AfterFunc(patience, func() { attempt.cancel(errStalled) }), patience}
}

func (s stallTimer) pause() { s.timer.Stop() }

func (s stallTimer) restart() { s.timer.Reset(s.patience) }
