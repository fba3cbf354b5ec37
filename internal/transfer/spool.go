package transfer

import (
	"bufio"
	"bytes"
	"io"
	"os"

	"google.golang.org/protobuf/encoding/protodelim"

	"aimon.example/sessiond.git/client"
)

const spoolMemoryBytes = 1 << 20

// A spool holds one session's entries: the last few in memory, and the others in a private temporary file.
type spool struct {
	count        int32
	messageBytes int64

	tail bytes.Buffer
	file *os.File
}

func (s *spool) add(entry *client.TranscriptEntry) (err error) {
	s.count++
	s.messageBytes += int64(len(entry.GetMessage()))
	if _, err := protodelim.MarshalTo(&s.tail, entry); err != nil || s.tail.Len() < spoolMemoryBytes {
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
	return err
}

// each visits the entries in order. Nothing may be added afterwards.
func (s *spool) each(visit func(*client.TranscriptEntry) error) error {
	var all protodelim.Reader = bytes.NewReader(s.tail.Bytes())
	if s.file != nil {
		if _, err := s.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		all = bufio.NewReader(io.MultiReader(s.file, all))
	}
	for range s.count {
		entry := new(client.TranscriptEntry)
		if err := (protodelim.UnmarshalOptions{MaxSize: -1}).UnmarshalFrom(all, entry); err != nil {
			return err
		}
		if err := visit(entry); err != nil {
			return err
		}
	}
	return nil
}

// discard empties the spool.
func (s *spool) discard() {
	if s.file != nil {
		_, _ = s.file.Close(), os.Remove(s.file.Name())
	}
	*s = spool{}
}
