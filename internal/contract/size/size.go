// Package size is the type of flags that take a number of bytes.
package size

import (
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Bytes is a positive size, written like 1000, 64MiB or 2 gb.
type Bytes int64

// UnmarshalText makes Bytes usable as a flag.
func (b *Bytes) UnmarshalText(text []byte) error {
	parsed, err := humanize.ParseBytes(strings.TrimSpace(string(text)))
	if err != nil || parsed == 0 || parsed > math.MaxInt64 {
		return fmt.Errorf("%q is not a positive size such as 64MiB", text)
	}
	*b = Bytes(parsed)
	return nil
}

func (b Bytes) String() string { return humanize.IBytes(uint64(b)) }
