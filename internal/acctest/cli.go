package acctest

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/go-version"
)

// CLI is a terraform or tofu program.
type CLI struct {
	Name    string // "terraform" or "tofu"
	Path    string
	Version *version.Version
}

// IsTofu reports whether the program is OpenTofu.
func (c CLI) IsTofu() bool { return c.Name == "tofu" }

// Feature is something that only some versions of the CLIs can do.
type Feature struct {
	name            string
	terraform, tofu string // the first version that has it, if any does
}

// The features that tests ask for.
var (
	TestCommand    = Feature{"the test command", "1.6.0", "1.6.0"}
	RemovedBlocks  = Feature{"removed blocks with a lifecycle", "1.7.0", "1.10.0"}
	Functions      = Feature{"provider functions", "1.8.0", "1.7.0"}
	CrossTypeMoves = Feature{"moves between resource types", "1.8.0", "1.10.0"}
	Identity       = Feature{"resource identity", "1.12.0", ""}
	Actions        = Feature{"actions", "1.14.0", ""}
	Query          = Feature{"the query command", "1.14.0", ""}
)

// Supports reports whether the program has all of the features.
func (c CLI) Supports(features ...Feature) bool {
	return !slices.ContainsFunc(features, func(f Feature) bool {
		since := f.terraform
		if c.IsTofu() {
			since = f.tofu
		}
		return since == "" || c.Version.Core().LessThan(version.Must(version.NewVersion(since)))
	})
}

// ForEachCLI runs body as a subtest for each CLI that has the needed features.
// The body may call t.Parallel unless it uses RunCase.
func ForEachCLI(t *testing.T, body func(t *testing.T, cli CLI), needs ...Feature) {
	t.Helper()
	for _, cli := range CLIs(t, needs...) {
		t.Run(cli.Name, func(t *testing.T) { body(t, cli) })
	}
}

// AnyCLI returns one CLI that has the needed features, for a test whose
// subject does not depend on which.
func AnyCLI(t testing.TB, needs ...Feature) CLI {
	t.Helper()
	return CLIs(t, needs...)[0]
}

// CLIs returns the CLIs under test that have the needed features, Terraform
// first. It ends the test rather than return none.
func CLIs(t testing.TB, needs ...Feature) []CLI {
	t.Helper()
	only := strings.ToLower(os.Getenv("DEADLETTER_TEST_CLI"))
	var clis []CLI
	for _, want := range []struct{ name, pkg, key string }{
		{"terraform", "terraform", "TERRAFORM_VERSION"},
		{"tofu", "opentofu", "OPENTOFU_VERSION"},
	} {
		if only != "" && only != want.name {
			continue
		}
		path := cmp.Or(os.Getenv("DEADLETTER_TEST_"+strings.ToUpper(want.name)), findProgram(t, want.pkg, want.key, want.name))
		if path != "" {
			clis = append(clis, newCLI(t, want.name, path))
		} else if inCI() {
			missing(t, want.name)
		}
	}
	if len(clis) == 0 {
		t.Fatalf("found no terraform or tofu (DEADLETTER_TEST_CLI=%q): run 'make test', which installs one", only)
	}

	clis = slices.DeleteFunc(clis, func(c CLI) bool { return !c.Supports(needs...) })
	if len(clis) == 0 {
		var names []string
		for _, feature := range needs {
			names = append(names, feature.name)
		}
		missing(t, "a CLI with "+strings.Join(names, " and "))
	}
	return clis
}

// OldestTerraform returns the oldest Terraform that the provider supports.
func OldestTerraform(t testing.TB) CLI {
	t.Helper()
	path := pinned(t, "terraform", "OLDEST_TERRAFORM_VERSION", "bin/terraform")
	if path == "" {
		missing(t, "the oldest supported Terraform")
	}
	return newCLI(t, "terraform", path)
}

func newCLI(t testing.TB, name, path string) CLI {
	t.Helper()
	var reply struct {
		Version *version.Version `json:"terraform_version"` // OpenTofu keeps the key
	}
	NewProgram(t, path).Run("version", "-json").Want(0).Decode(&reply)
	return CLI{Name: name, Path: path, Version: reply.Version}
}
