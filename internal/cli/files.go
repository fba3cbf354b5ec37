package cli

import (
	"cmp"
	"context"
	"io"
	"mime"
	"os"
	"path/filepath"
	"unicode/utf8"

	"aimon.example/sessiond.git/client"
	sessionv1 "aimon.example/sessiond.git/gen/aimon/session/v1"
	"aimon.example/sessiond.git/internal/contract/size"
)

type filesCommand struct {
	Put    putFileCommand    `cmd:"" help:"Attach a file to a session that exists, in place of any of that name."`
	Get    getFileCommand    `cmd:"" help:"Write out a file's content."`
	List   listFilesCommand  `cmd:"" help:"List a session's files."`
	Delete deleteFileCommand `cmd:"" help:"Erase a file."`
}

type fileArguments struct {
	sessionArgument
	Name string `arg:"" help:"The file's name in the session."`
}

type putFileCommand struct {
	sessionArgument
	File string `arg:"" help:"The file to read, or - for standard input."`
	Name idFlag `placeholder:"NAME" help:"Its name in the session. Default: the last part of its path."`
	Type string `placeholder:"TYPE" help:"Its content type. Default: by the name's extension."`
}

func (c *putFileCommand) Run(ctx context.Context, gateway *client.Client, out *console) (err error) {
	from := os.Stdin
	if c.File != "-" {
		if from, err = os.Open(c.File); err != nil {
			return usagef("%w", err)
		}
		defer from.Close()
	} else if c.Name == "" || isTerminal(from) {
		return usagef("name a file to put, or pipe one in and give it a --name")
	}
	if info, err := from.Stat(); err == nil && info.IsDir() {
		return usagef("%s is a directory", c.File)
	}
	name := cmp.Or(string(c.Name), filepath.Base(c.File))
	contentType := cmp.Or(c.Type, mime.TypeByExtension(filepath.Ext(name)), mime.TypeByExtension(filepath.Ext(c.File)))
	file, err := gateway.PutFile(ctx, c.SessionID, name, contentType, from)
	if err != nil {
		return err
	}
	return out.result(file, "stored "+name+" ("+size.Bytes(file.GetSize()).String()+")")
}

// A getFileCommand never makes a path of the name, which a user has chosen.
type getFileCommand struct {
	fileArguments
	File string `arg:"" optional:"" default:"-" help:"The file to write. If it is - or absent, standard output."`
}

func (c *getFileCommand) Run(ctx context.Context, gateway *client.Client, out *console, exit *exitHooks) error {
	if c.File == "" {
		return usagef("the file to write is empty: name one, or - for standard output")
	}
	content, err := gateway.OpenFile(ctx, c.SessionID, c.Name, client.FileRange{})
	if err != nil {
		return err
	}
	defer content.Close()
	copyTo := func(to io.Writer) error {
		_, err := io.Copy(to, content)
		return err
	}
	switch {
	case c.File != "-":
		return writeWhole(c.File, exit, copyTo)
	case !out.stdout.terminal:
		return copyTo(out.stdout)
	}
	text, err := io.ReadAll(content)
	if err != nil {
		return err
	} else if !utf8.Valid(text) {
		return usagef("the file is not text: name a file to write it to, or redirect the output")
	}
	line := &lineWriter{to: out.stdout}
	return cmp.Or(line.print(string(text)), line.endLine())
}

type listFilesCommand struct {
	sessionArgument
}

func (c *listFilesCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	return printList(out, gateway.ListFiles(ctx, c.SessionID), fileColumns, fileRow)
}

var fileColumns = []string{"FILE", "SIZE", "TYPE", "CREATED"}

func fileRow(file *client.File) []string {
	return []string{file.GetName(), size.Bytes(file.GetSize()).String(), file.GetContentType(), formatTime(file.GetCreatedAt())}
}

type deleteFileCommand struct {
	fileArguments
}

func (c *deleteFileCommand) Run(ctx context.Context, gateway *client.Client, out *console) error {
	if err := gateway.DeleteFile(ctx, c.SessionID, c.Name); err != nil {
		return err
	}
	return out.result(&sessionv1.DeleteFileResponse{}, "the session has no file "+c.Name+" now")
}
