// Package secretfile reads the files that hold keys, secrets and certificates,
// and reads them again when they change, so that rotating one needs no restart.
package secretfile

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"
)

// A File is the parsed content of a file that may change.
type File[T any] struct {
	path  string
	parse func([]byte) (T, error)

	mu sync.Mutex
	// seen is nil while the file is so fresh that it could change again and keep its time and size.
	seen    os.FileInfo
	content []byte
	value   T
	err     error
}

// No file system's clock ticks slower than this.
const timestampGrain = 2 * time.Second

// Open fails unless the file can be read and parsed now.
func Open[T any](path string, parse func(content []byte) (T, error)) (*File[T], error) {
	f := &File[T]{path: path, parse: parse}
	_, err := f.Current()
	return f, err
}

// Current returns the content as it is now. It costs a stat unless the file has just changed.
func (f *File[T]) Current() (value T, err error) {
	info, err := os.Stat(f.path)
	if err != nil {
		return value, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.seen == nil || !os.SameFile(f.seen, info) || !f.seen.ModTime().Equal(info.ModTime()) || f.seen.Size() != info.Size() {
		fresh := time.Since(info.ModTime()).Abs() < timestampGrain
		content, err := os.ReadFile(f.path)
		if err != nil {
			return value, err
		}
		if f.seen = info; fresh {
			f.seen = nil
		}
		if f.content != nil && bytes.Equal(content, f.content) {
			return f.value, f.err
		}
		f.content = content
		if f.value, f.err = f.parse(bytes.TrimPrefix(content, []byte("\ufeff"))); f.err != nil {
			f.err = fmt.Errorf("%s: %w", f.path, f.err)
		}
	}
	return f.value, f.err
}

const minSecretLength = 16

// Secrets is a file with one shared secret a line. The first is the one to use, and all are
// accepted, so that a new one can be brought in while some processes still have the old.
type Secrets = File[[]string]

// OpenSecrets opens such a file.
func OpenSecrets(path string) (*Secrets, error) {
	return Open(path, func(content []byte) ([]string, error) {
		var secrets []string
		for line := range strings.Lines(string(content)) {
			switch secret := strings.TrimSpace(line); {
			case secret == "":
			case len(secret) < minSecretLength:
				return nil, fmt.Errorf("a secret is shorter than %d characters: make one with `openssl rand -hex 32`", minSecretLength)
			default:
				secrets = append(secrets, secret)
			}
		}
		if len(secrets) == 0 {
			return nil, errors.New("the file holds no secret")
		}
		return secrets, nil
	})
}
