package acctest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"testing"
)

// Root returns the top folder of the repository.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// GoogleProviderMirror returns a filesystem mirror that holds the pinned
// registry.terraform.io/hashicorp/google.
func GoogleProviderMirror(t testing.TB) string {
	t.Helper()
	mirror := pinned(t, "terraform-provider-google", "GOOGLE_PROVIDER_VERSION", "plugins")
	if mirror == "" {
		missing(t, "the hashicorp/google provider")
	}
	return mirror
}

// pinned returns a file of the package that .toolchain/versions pins under
// key, or "" if the package is not installed.
func pinned(t testing.TB, pkg, key, file string) string {
	t.Helper()
	versions, err := os.ReadFile(filepath.Join(Root(), ".toolchain", "versions"))
	must(t, err)
	match := regexp.MustCompile(`(?m)^` + key + `=(\S+)`).FindSubmatch(versions)
	if match == nil {
		t.Fatalf(".toolchain/versions does not set %s", key)
	}
	path := filepath.Join(Root(), ".tools", pkg+"-"+string(match[1]), file)
	if _, err := os.Stat(path); err != nil {
		return ""
	}
	return path
}

// findProgram returns the pinned program, or else PATH's, or else "".
func findProgram(t testing.TB, pkg, key, name string) string {
	t.Helper()
	if path := pinned(t, pkg, key, filepath.Join("bin", name)); path != "" {
		return path
	}
	path, _ := exec.LookPath(name)
	return path
}

func inCI() bool { return os.Getenv("CI") == "true" }

// missing ends a test that lacks a program: it skips, except in CI.
func missing(t testing.TB, what string) {
	t.Helper()
	end := t.Skipf
	if inCI() {
		end = t.Fatalf
	}
	end("this test needs %s: run 'make tools'", what)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
