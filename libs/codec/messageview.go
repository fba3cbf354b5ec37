package codec

import "encoding/json"

// Role says who a message is from.
type Role string

// The roles of a version 1 message.
const (
	RoleUser      Role = "USER"
	RoleAssistant Role = "ASSISTANT"
	RoleTool      Role = "TOOL"
)

// BlockType says what a [Block] holds.
type BlockType string

// The block types of a version 1 message.
const (
	BlockText     BlockType = "text"
	BlockImage    BlockType = "image"
	BlockDocument BlockType = "document"
)

// ImageSource says where an image's bytes are.
type ImageSource string

// An image is in its block's Data, or at its URL.
const (
	ImageBase64 ImageSource = "base64"
	ImageURL    ImageSource = "url"
)

// MessageView is a message in the version 1 form, taken apart.
type MessageView struct {
	Role        Role         `json:"role"`
	Content     []Block      `json:"content"`
	ToolUses    []ToolUse    `json:"toolUses,omitempty"`
	ToolResults []ToolResult `json:"toolResults,omitempty"`
	Artifacts   []Artifact   `json:"artifacts,omitempty"`
	Unknown     UnknownKeys  `json:",embed"`
}

// Block is one part of a message's content. A text has Text. An image has
// MimeType, Source, and Data or URL. A document has MimeType, Data and perhaps
// FileName.
type Block struct {
	Type     BlockType   `json:"type"`
	Text     string      `json:"text"`
	MimeType string      `json:"mimeType,omitzero"`
	Source   ImageSource `json:"source,omitzero"`
	Data     []byte      `json:"data,omitzero"`
	URL      string      `json:"url,omitzero"`
	FileName string      `json:"fileName,omitzero"`
	Unknown  UnknownKeys `json:",embed"`
}

// ToolUse is a model's call of a tool.
type ToolUse struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Input is a JSON object. An empty Input is written as {}.
	Input   json.RawMessage `json:"input"`
	Unknown UnknownKeys     `json:",embed"`
}

// ToolResult answers a [ToolUse].
type ToolResult struct {
	ToolUseID string      `json:"toolUseId"`
	Content   string      `json:"content"`
	IsError   bool        `json:"isError"`
	Unknown   UnknownKeys `json:",embed"`
}

// Artifact refers to a file that a turn produced.
type Artifact struct {
	Path          string      `json:"path"`
	FileName      string      `json:"fileName"`
	Size          int64       `json:"size"`
	MimeType      string      `json:"mimeType,omitzero"`
	ToolUseID     string      `json:"toolUseId,omitzero"`
	DownloadToken string      `json:"downloadToken,omitzero"`
	Unknown       UnknownKeys `json:",embed"`
}
