//go:build !unix

package app

import "math"

func fileLimit() int { return math.MaxInt32 }
