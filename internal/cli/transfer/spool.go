package transfer

import (
	"bufio"
	"bytes"
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protodelim"
	"google.golang.org/protobuf/proto"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/limits"
)

const spoolMemoryBytes = 1 << 20

// A body is all of a session that may be large.
type body struct {
	entries spool[*client.TranscriptEntry]
	values  spool[*sessionv1.ExportedValue]
	turns   spool[*sessionv1.ExportedTurn]
	// These three are as in an ImportRecordRequest.
	messageBytes, valueBytes int64
	fileCount                int32
}

func (b *body) addEntry(entry *client.TranscriptEntry) error {
	b.messageBytes += int64(len(entry.GetMessage()))
	return b.entries.add(entry)
}

func (b *body) addValue(value *sessionv1.ExportedValue) error {
	if put := value.GetValue(); put != nil {
		b.valueBytes += limits.ValueBytes(put.GetKey(), int64(len(put.GetValue())))
	} else if value.GetFile() != nil {
		b.fileCount++
	}
	return b.values.add(value)
}

func (b *body) discard() {
	b.entries.discard()
	b.values.discard()
	b.turns.discard()
	*b = body{}
}

// writeTo writes the lines that follow the session's record.
func (b *body) writeTo(w io.Writer, sessionID string) error {
	if err := b.entries.each(func(entry *client.TranscriptEntry) error { return line{SessionID: sessionID, Entry: entry}.writeTo(w) }); err != nil {
		return err
	}
	if err := b.values.each(func(value *sessionv1.ExportedValue) error { return line{SessionID: sessionID, Value: value}.writeTo(w) }); err != nil {
		return err
	}
	return b.turns.each(func(turn *sessionv1.ExportedTurn) error { return turnLine(sessionID, turn).writeTo(w) })
}

// A spool holds a list: the last few items in memory, and the others in a private temporary file.
type spool[T proto.Message] struct {
	count int32

	tail bytes.Buffer
	file *os.File
}

func (s *spool[T]) add(item T) (err error) {
	s.count++
	if _, err := protodelim.MarshalTo(&s.tail, item); err != nil || s.tail.Len() < spoolMemoryBytes {
		return err
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "sessiond-spool-"); err != nil {
			return err
		}
		// Where an open file can lose its name, not even a kill leaves it behind.
		_ = os.Remove(s.file.Name())
	}
	_, err = s.tail.WriteTo(s.file)
	s.tail = bytes.Buffer{} // Many spools wait at once, and each would keep room for its largest item.
	return err
}

// each visits the items in order. Nothing may be added afterwards.
func (s *spool[T]) each(visit func(T) error) error {
	var all protodelim.Reader = bytes.NewReader(s.tail.Bytes())
	if s.file != nil {
		if _, err := s.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		all = bufio.NewReader(io.MultiReader(s.file, all))
	}
	for range s.count {
		var item T
		item = item.ProtoReflect().Type().New().Interface().(T)
		if err := (protodelim.UnmarshalOptions{MaxSize: -1}).UnmarshalFrom(all, item); err != nil {
			return err
		}
		if err := visit(item); err != nil {
			return err
		}
	}
	return nil
}

// discard empties the spool.
func (s *spool[T]) discard() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
	*s = spool[T]{}
}
