package kernel

import (
	"cmp"
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"
)

var emulate = flag.Bool("emulate", false, "also test the arm64 kernels, under qemu-user")

// TestNEONUnderEmulation runs this package's tests for arm64. It waits to be asked, because it compiles
// the standard library a second time.
func TestNEONUnderEmulation(t *testing.T) {
	if !*emulate {
		t.Skip("needs -emulate")
	}
	dynamic, _ := exec.LookPath("qemu-aarch64")
	static, _ := exec.LookPath("qemu-aarch64-static")
	if cmp.Or(dynamic, static) == "" {
		t.Fatal("qemu-aarch64 is missing; install qemu-user")
	}
	cmd := exec.Command("go", "test", "-v", "-short", "-vet=off", "-exec", cmp.Or(dynamic, static), ".")
	cmd.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestVariantsMatchPortable/neon") {
		t.Fatalf("%v\n%s", err, out)
	}
}
