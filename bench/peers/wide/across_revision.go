//go:build revision

package main

import (
	"context"
	"errors"
	"io"
)

// The contestant of -against launches nothing, and its revision may have no means to.
func runAcross(context.Context, *settings, io.Writer, io.Writer) error { return errors.ErrUnsupported }
