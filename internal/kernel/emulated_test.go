package kernel

import (
	"cmp"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestNEONUnderEmulation runs this package's tests for arm64, where qemu-user is installed.
func TestNEONUnderEmulation(t *testing.T) {
	dynamic, _ := exec.LookPath("qemu-aarch64")
	static, _ := exec.LookPath("qemu-aarch64-static")
	if cmp.Or(dynamic, static) == "" || testing.Short() {
		t.Skip("needs qemu-aarch64, and a long run")
	}
	cmd := exec.Command("go", "test", "-v", "-short", "-vet=off", "-exec", cmp.Or(dynamic, static), ".")
	cmd.Env = append(os.Environ(), "GOARCH=arm64", "CGO_ENABLED=0")
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "--- PASS: TestVariantsMatchPortable/neon") {
		t.Fatalf("%v\n%s", err, out)
	}
}
