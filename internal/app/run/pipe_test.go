//go:build unix

package run

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

func TestDeadlineCoversLoading(t *testing.T) {
	j := caseJob("no_relu/model.onnx", "")
	j.Property, j.Timeout = filepath.Join(t.TempDir(), "endless.vnnlib"), time.Millisecond
	if err := unix.Mkfifo(j.Property, 0o600); err != nil {
		t.Fatal(err)
	}
	silent, err := os.OpenFile(j.Property, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	if out := j.Run(t.Context()); out.Word() != "timeout" || out.Interrupted {
		t.Errorf("%s, error %v", out.Word(), out.Err)
	}
	ctx, cancel := j.Limit(t.Context())
	defer cancel()
	if _, _, err := j.Load(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the reader itself ends with %v", err)
	}
}
