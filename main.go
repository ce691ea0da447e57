// Command terraform-provider-deadletter is the provider when Terraform or
// OpenTofu starts it, and the deadletter command otherwise.
package main

import (
	"context"
	"log"
	"os"
	"runtime/debug"
	"strings"

	"github.com/deadletter/terraform-provider-deadletter/internal/cli"
	"github.com/deadletter/terraform-provider-deadletter/internal/provider"
)

// version is set at link time, with -X main.version=1.2.3.
var version string

func main() {
	if len(os.Args) == 1 && os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		if err := provider.Serve(buildVersion()); err != nil {
			log.Fatal(err)
		}
		return
	}
	os.Exit(cli.Run(context.Background(), buildVersion(), os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// buildVersion falls back on the module version, which `go install` records.
func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return "dev"
}
