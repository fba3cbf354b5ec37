package check

import (
	"cmp"
	"crypto/sha256"
	"encoding"
	"encoding/hex"
	"math"

	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/fault"
	"aimon.example/sessiond.git/internal/contract/limits"
	"aimon.example/sessiond.git/internal/contract/size"
)

func importedConversation(record *sessionv1.SessionRecord, valueCount int32) error {
	summary, compacted := record.GetSummaryCount(), record.GetCompactedCount()
	return cmp.Or(
		OptionalID("record.owner", record.GetOwner()),
		Title("record.title", record.GetTitle()),
		Time("record.activeAt", record.GetActiveAt()),
		That(summary >= 0 && summary <= min(record.GetMessageCount(), valueCount, limits.SummaryMessages),
			"record.summaryCount must be from 0 to %d, and within both the messageCount and the valueCount", limits.SummaryMessages),
		That(compacted >= 0 && int64(compacted)+int64(record.GetMessageCount()) <= math.MaxInt32, "record.compactedCount is out of range"),
		That((summary == 0) == (compacted == 0), "record.summaryCount and record.compactedCount go together"),
		Count("record.fileBytes", record.GetFileBytes()),
		That(record.GetFileBytes() == 0 || valueCount > 0, "record.fileBytes must be 0, since the session has no values"),
	)
}

func importedFile(field string, file *sessionv1.File) error {
	return cmp.Or(
		ID(field+".name", file.GetName()),
		ContentType(field+".contentType", file.GetContentType()),
		That(file.GetSize() >= 0 && file.GetSize() <= limits.FileBytes, "%s.size must be from 0 to %s", field, size.Bytes(limits.FileBytes)),
		That(len(file.GetSha256()) == 2*sha256.Size, "%s.sha256 must be %d hexadecimal digits", field, 2*sha256.Size),
		That(file.GetCreatedAt() != nil, "%s.createdAt is required", field),
		Time(field+".createdAt", file.GetCreatedAt()),
	)
}

// Contents checks that the values of an import agree with each other and with its record.
// It is stored with an unfinished import, so its keys are frozen.
type Contents struct {
	// These two are what the record has yet to get.
	SummaryLeft   int32 `json:"summaryLeft,omitzero"`
	FileBytesLeft int64 `json:"fileBytesLeft,omitzero"`

	SummarySeq   int32 `json:"summarySeq,omitzero"`
	SummaryBytes int   `json:"summaryBytes,omitzero"`
	// The order of keys and names shows that none comes twice.
	LastKey  string `json:"lastKey,omitzero"`
	LastFile string `json:"lastFile,omitzero"`

	// These three are of the last file, while it lacks content. Hash is the state of its sum so far.
	ContentLeft int64  `json:"contentLeft,omitzero"`
	SHA256      string `json:"sha256,omitzero"`
	Hash        []byte `json:"hash,omitzero"`
}

// ContentsOf returns the check for a record's values.
func ContentsOf(record *sessionv1.SessionRecord) Contents {
	return Contents{SummaryLeft: record.GetSummaryCount(), FileBytesLeft: record.GetFileBytes()}
}

// Add takes the next value, which has passed ImportedValue.
func (c *Contents) Add(value *sessionv1.ExportedValue) error {
	if content, ok := value.GetKind().(*sessionv1.ExportedValue_FileContent); ok {
		return cmp.Or(That(c.ContentLeft > 0, "a fileContent follows no file that lacks content"), c.addContent(content.FileContent))
	}
	if entry := value.GetSummary(); entry != nil {
		c.SummaryLeft, c.SummarySeq, c.SummaryBytes = c.SummaryLeft-1, c.SummarySeq+1, c.SummaryBytes+len(entry.GetMessage())
		return cmp.Or(
			That(c.SummaryLeft >= 0, "the summary has more messages than the record's summaryCount"),
			That(entry.GetSeq() == c.SummarySeq, "summary.seq is %d where %d must come", entry.GetSeq(), c.SummarySeq),
			That(c.SummaryBytes <= limits.SummaryBytes, "the summary is over the limit of %s", size.Bytes(limits.SummaryBytes)),
		)
	}
	if err := c.atBoundary(); err != nil {
		return err
	}
	switch kind := value.GetKind().(type) {
	case *sessionv1.ExportedValue_Value:
		return follow(&c.LastKey, kind.Value.GetKey(), "value")
	case *sessionv1.ExportedValue_File:
		return c.addFile(kind.File)
	}
	return nil
}

// End follows the last value.
func (c *Contents) End() error {
	return cmp.Or(c.atBoundary(), That(c.FileBytesLeft == 0, "the files lack %d of the record's fileBytes", c.FileBytesLeft))
}

func (c *Contents) atBoundary() error {
	return cmp.Or(
		That(c.SummaryLeft == 0, "the summary, which comes before all other values, lacks %d of its messages", c.SummaryLeft),
		That(c.ContentLeft == 0, "file %q lacks %d bytes of its content", c.LastFile, c.ContentLeft),
	)
}

func follow(last *string, next, kind string) error {
	err := That(next > *last, "%s %q must not come after %q", kind, next, *last)
	*last = next
	return err
}

func (c *Contents) addFile(file *sessionv1.File) error {
	c.FileBytesLeft, c.ContentLeft, c.SHA256 = c.FileBytesLeft-file.GetSize(), file.GetSize(), file.GetSha256()
	err := cmp.Or(follow(&c.LastFile, file.GetName(), "file"), That(c.FileBytesLeft >= 0, "the files are larger than the record's fileBytes"))
	if err != nil || file.GetSize() > 0 {
		return err
	}
	return c.addContent(nil)
}

func (c *Contents) addContent(content []byte) (err error) {
	if want := min(c.ContentLeft, limits.FileChunkBytes); int64(len(content)) != want {
		return fault.InvalidField.Errorf("a fileContent of file %q has %d bytes where %d must come", c.LastFile, len(content), want)
	}
	hash := sha256.New()
	if len(c.Hash) > 0 {
		if err := hash.(encoding.BinaryUnmarshaler).UnmarshalBinary(c.Hash); err != nil {
			return err
		}
	}
	hash.Write(content)
	if c.ContentLeft -= int64(len(content)); c.ContentLeft > 0 {
		c.Hash, err = hash.(encoding.BinaryMarshaler).MarshalBinary()
		return err
	}
	err = That(hex.EncodeToString(hash.Sum(nil)) == c.SHA256, "the content of file %q does not have its sha256", c.LastFile)
	c.SHA256, c.Hash = "", nil
	return err
}
